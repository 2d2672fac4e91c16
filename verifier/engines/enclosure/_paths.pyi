from starfree.models.graph import Array

def connect(
    source: Array,
    target: Array,
    position: Array,
    nodes: int,
    cells: Array,
    ends: Array,
    usable: Array,
) -> None: ...
def greatest_means(
    source: Array,
    target: Array,
    position: Array,
    slot: Array,
    nodes: int,
    usable: Array,
    seen: Array,
    low: Array,
    high: Array,
    values: Array,
    depth: int,
) -> tuple[Array, Array]: ...
def extreme_sums(
    source: Array,
    target: Array,
    position: Array,
    slot: Array,
    nodes: int,
    usable: Array,
    values: Array,
) -> tuple[Array, Array]: ...
def on_gaining_paths(
    source: Array,
    target: Array,
    position: Array,
    slot: Array,
    nodes: int,
    usable: Array,
    values: Array,
) -> Array: ...
