from starfree.models.graph import Array

def connect(bundles: Array, points: int, usable: Array) -> None: ...
def lower_means(
    bundles: Array,
    points: int,
    usable: Array,
    slot: Array,
    light: Array,
    heavy: Array,
    values: Array,
    tolerances: Array,
    bounds: Array,
    paths: Array,
) -> None: ...
