from starfree.models.graph import Array

def connect(source: Array, target: Array, nodes: int, cells: Array, usable: Array) -> None: ...
def greatest_means(
    source: Array,
    target: Array,
    nodes: int,
    usable: Array,
    low: Array,
    high: Array,
    values: Array,
    inclusive: bool,
    depth: int,
) -> tuple[Array, Array]: ...
