"""The checker over gRPC.

`server` listens, and `access` guards it. `calls` passes each request to `handlers`, which
makes `jobs` of it for the `pool` of worker processes. `client` is the other end, on a `channel`.
Both ends share `requests`, `replies` and `statuses`, between the library's values and messages.
"""

from importlib import import_module

from starfree.core.errors import InputError


def require_extra(*modules: str) -> None:
    """The stubs, and these modules besides, can be imported."""
    try:
        for module in ("starfree.v1.verifier_pb2_grpc", "google.rpc.status_pb2", *modules):
            import_module(module)
    except Exception as error:  # the stubs refuse an old runtime, each in its own way
        hint = "install starfree with its extra, starfree[service]"
        raise InputError(f"the service cannot be used: {error}", hint) from None
