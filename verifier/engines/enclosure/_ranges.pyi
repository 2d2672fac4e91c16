from collections.abc import Callable, Sequence
from enum import IntEnum

from starfree.models.graph import Array

OFFSETS: int
LEAST_DEVIATION: float

class Code(IntEnum):
    AFFINE = 0
    NAMING_AFFINE = 1
    ACTIVATE = 2
    MULTIPLY = 3
    LAYER_NORM = 4
    RMS_NORM = 5

class Machine:
    def __init__(self, steps: Sequence[object], width: int, inputs: int, limit: float) -> None: ...
    def tops(
        self,
        boxes: Array,
        cuts: Array,
        outputs: Array,
        directions: Array,
        goals: Array,
        tolerances: Array,
        most: int,
        strict: bool,
        poll: Callable[[], None],
        period: int,
    ) -> tuple[Array, Array]: ...
