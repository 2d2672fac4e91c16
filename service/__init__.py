"""The checker over gRPC.

`server` listens, and `access` guards it. `calls` passes each request to `handlers`, which
makes `jobs` of it for the `pool` of worker processes. `client` is the other end, on a `channel`.
Both ends share the translations between the library's values and messages: `requests`, `replies`,
`traces`, `descriptions` and `statuses`.
"""
