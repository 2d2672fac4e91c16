"""Many checks from one manifest, for CI.

`manifest` reads the checks, and `runner` hands each to an executor: threads here, or `cluster`.
Either way `isolation` starts a `worker` process, which does the `task` under hard limits. `report`
judges the result, and `summary`, `junit` and `github` write the reports out.
"""
