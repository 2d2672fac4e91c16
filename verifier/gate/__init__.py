"""Many checks from one manifest, for CI.

`manifest` reads the checks, and `runner` hands each to a `pool`. Here or on a `cluster`,
`isolation` starts a `worker` process, which does the `task` under hard limits; or else `remote`
asks a server. `report` judges the result, and `summary`, `junit` and `github` write it out.
"""
