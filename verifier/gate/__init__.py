"""Many checks from one manifest, for CI.

`manifest` reads the checks, and `runner` hands each to a `pool` as a `task`. Here or on a `cluster`
a worker process does it under hard limits; `remote` asks a server. `report` judges the result, and
`summary`, `junit` and `github` write it out.
"""
