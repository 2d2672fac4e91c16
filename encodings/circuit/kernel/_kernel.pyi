from collections.abc import Container, Iterable, Iterator, Sequence
from typing import final

from starfree.circuit.graph import Circuit, Cube, End, Lookup
from starfree.circuit.simulation import Sample
from starfree.core.words import Signature
from starfree.runtime.budget import Budget

FALSE: int
TRUE: int

def negate(literal: int, when: bool = True) -> int: ...
def is_negated(literal: int) -> bool: ...
def node_of(literal: int) -> int: ...

@final
class NodeMap:
    """A map from nodes to literals, in which a negated key has the negated value; or a set."""

    def __init__(self, graph: Graph, nodes: Iterable[int] | None = None) -> None: ...
    def __len__(self) -> int: ...
    def __contains__(self, literal: object) -> bool: ...
    def __getitem__(self, literal: int) -> int: ...
    def __setitem__(self, literal: int, value: int) -> None: ...

class Graph:
    """Whatever asks about a node takes either of its literals."""

    @property
    def signature(self) -> Signature: ...
    @property
    def budget(self) -> Budget: ...
    def conjoin(self, a: int, b: int) -> int: ...
    def disjoin(self, a: int, b: int) -> int: ...
    def choose(self, test: int, then: int, otherwise: int) -> int: ...
    def apply(self, table: Sequence[int], a: int, b: int) -> int:
        """The operator whose values on 00, 01, 10 and 11 are `table`."""
    def nearest(self, side: str, hit: int, value: int) -> int:
        """A `before` or an `after` node."""
    def latch(self) -> int:
        """It stays false until it is fed."""
    def feed(self, latch: int, literal: int) -> None: ...
    def __len__(self) -> int: ...
    def nodes(self) -> range: ...
    def op(self, literal: int) -> str: ...
    def name(self, literal: int) -> str: ...
    def operands(self, literal: int) -> tuple[int, ...]:
        """Those of an `and`, or a lookup's hit and value. Other nodes have none."""
    def reads(self, literal: int) -> tuple[int, ...]:
        """The operands, or what feeds a latch."""
    def next(self, latch: int) -> int:
        """The literal that says whether this literal of a latch holds at the next position."""
    def is_vector(self, literal: int) -> bool: ...
    def cone(self, roots: Iterable[int], stops: NodeMap | None = None) -> list[int]:
        """The nodes that these literals depend on, in order, but none below a stop."""
    def support(self, root: int) -> list[int]:
        """The inputs, lookups and latches that a literal reads through gates alone, in order."""
    def composed(self, source: Graph, root: int, image: NodeMap) -> int:
        """A literal's gates, made again in this graph over the images of what they read.

        Within one graph, a node without an image stands for itself. The new gates join the map.
        """
    def having(self, nodes: Iterable[int], *ops: str) -> list[int]: ...
    def lookup_depth(self) -> int:
        """The longest chain of lookups."""
    def _input(self, op: str, name: str) -> int: ...
    def _mark_vector(self, literal: int) -> int: ...
    def _copy(
        self,
        source: Graph,
        roots: Sequence[int],
        lemmas: Lemmas | None,
        mirror: bool,
        lookup: Lookup | None,
    ) -> tuple[NodeMap, list[int]]: ...
    def _saved(self) -> tuple[list[str], list[int]]: ...
    def _restore(self, names: list[str], cells: list[int]) -> None: ...

@final
class Simulation:
    def __init__(
        self, circuit: Circuit, samples: Iterable[Sample], cone: Sequence[int]
    ) -> None: ...
    @property
    def samples(self) -> list[Sample]: ...
    def plain(self, node: int) -> int:
        """The node's literal that is false at the first position. Equal nodes agree on this."""
    def digest(self, literal: int) -> int:
        """A hash of the literal's values."""
    def verdicts(self, literal: int) -> list[bool]:
        """Its value at the last position of each sample."""
    def positions(self, literal: int) -> list[int]:
        """Where it holds, counted through all the samples."""

@final
class Partition:
    def __init__(self, known: Simulation, cone: Sequence[int]) -> None: ...
    def __len__(self) -> int:
        """The number of nodes that agree with an earlier one."""
    def refine(self, batch: Simulation) -> list[Sample]: ...

@final
class StepSolver:
    def __init__(self, circuit: Circuit, roots: Iterable[int]) -> None: ...
    def variable(self) -> int:
        """A new one."""
    def exclude(self, literals: Iterable[int]) -> None:
        """From now on they do not all hold."""
    def solve(self, assumptions: Iterable[int]) -> bool: ...
    def core(self, literals: Iterable[int]) -> list[int]:
        """Those of these assumptions on which the last answer, False, rests."""
    def model(self, nodes: Iterable[int]) -> list[int]:
        """The literal of each node that the last model has."""

class TooManyConflicts(Exception): ...

def interpolant(graph: Circuit, a: int, b: int, conflicts: int) -> int | None:
    """A literal that `a` implies and `b` excludes, and that reads only what both do.

    None if they can hold together. The graph has only gates, and latches that are never fed.
    """

@final
class Frames:
    """The arguments are as in `OneWay`. All cubes are of latches, and take `broken` to be false."""

    def __init__(self, circuit: Circuit, bad: int, broken: int, checks: dict[int, int]) -> None: ...
    @property
    def top(self) -> int: ...
    @property
    def calls(self) -> int:
        """To the solver, so far."""
    def bad_states(self) -> Cube | None:
        """States that meet the top frame, and in which the last model's inputs make `bad` true."""
    def block(self, literals: Cube, level: int) -> int | None:
        """Block a cube in this frame at least, and give the highest. None if a step enters it."""
    def predecessor(self, literals: Cube) -> Cube:
        """After `block` has failed: the states from which the last model's inputs lead there."""
    def model(self, nodes: Iterable[int]) -> list[int]: ...
    def extend(self) -> list[Cube] | None:
        """Add a frame and push cubes forward. Gives an invariant if two frames become equal."""

@final
class Lemma:
    def __init__(self, cubes: Iterable[Cube], start: End | None) -> None: ...
    @property
    def cubes(self) -> tuple[Cube, ...]: ...
    @property
    def start(self) -> End | None:
        """The end of the word at which its induction starts, or None if it needs none."""

def differences(a: int, b: int) -> tuple[Cube, ...]:
    """The cubes that say that two literals differ."""

@final
class Lemmas:
    def __init__(self, circuit: Circuit, cone: Sequence[int]) -> None: ...
    @property
    def circuit(self) -> Circuit: ...
    @property
    def merges(self) -> int: ...
    def __len__(self) -> int: ...
    def proved(self) -> tuple[Lemma, ...]: ...
    def equalities(self) -> list[tuple[int, int]]:
        """The pairs of literals that were merged, in order."""
    def representative(self, literal: int) -> int:
        """The lowest literal that is known to equal this one."""
    def are_equal(self, a: int, b: int) -> bool: ...
    def merge(self, a: int, b: int) -> None:
        """Treat two literals as one. Recorded lemmas must have shown that they are equal."""
    def highest_below(self, root: int, border: int) -> int:
        """The highest representative before the border that the root reads through few nodes."""
    def apart(self, a: int, b: int, within: NodeMap | None, most: int) -> list[int]:
        """The two nodes and at most so many below them, down to what both read."""

# Assumptions: there is a right position; the left one is the word's first; it is the word's last.
STEP: int
FIRST: int
LAST: int

@final
class TwoFrameSolver:
    def __init__(self, lemmas: Lemmas, by_class: bool = False) -> None:
        """With `by_class`, `take_in_gates` and `reasons` go on from a gate's representative."""
    @property
    def inside(self) -> NodeMap: ...
    def take_in(self, nodes: Iterable[int]) -> None: ...
    def take_in_gates(self, roots: Iterable[int]) -> None:
        """All that the roots compute at their own position."""
    def catch_up(self, count: int) -> None:
        """Take in the lemmas after the first so many, as far as they are about nodes in here."""
    def supposition(self, cube: Cube, position: int) -> int:
        """An assumption under which the cube does not hold at this position."""
    def solve(self, given: Iterable[int], cube: Cube, position: int, conflicts: int) -> bool | None:
        """Can the cube hold there, under the given assumptions? None after so many conflicts."""
    def holds(self, literal: int, position: int) -> bool:
        """In the last model."""
    def core(self, cube: Sequence[int], position: int) -> list[int]:
        """The literals of the cube on which the last answer, False, rests."""
    def state(self, position: int) -> Cube:
        """The last model at one position, but for the gates that follow from it."""
    def reasons(self, cube: Cube, position: int, across: bool) -> Cube:
        """The free literals of the last model that make the cube true.

        With `across`, they are those at the other position, from which lookups take their values.
        """
    def sharing_hits(self, reasons: Cube) -> list[list[int]]: ...
    def contradiction(self, cube: Sequence[int], conflicts: int) -> list[int] | None: ...
    def learn(self, cubes: Sequence[Cube], start: End | None, goal: Container[Cube] = ()) -> None:
        """Record a lemma. Later proofs are offered its cubes, but for those of the goal."""

def unseen_part(
    solver: TwoFrameSolver, reasons: Cube, state: Cube, sampled: Simulation, reached: dict[int, int]
) -> Cube:
    """A minimal part of the state that no sample has, nor any reached state; or () if none is.

    `reached` has, for each literal, one bit for each state in which it holds. The part prefers the
    reasons, then lookups to gates and gates to free nodes, then rare literals.
    """

@final
class Regions:
    def __init__(
        self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int
    ) -> None: ...
    @property
    def noisy(self) -> Simulation: ...
    def pair(self, vector: int, twin: int) -> None: ...
    def is_paired(self, vector: int) -> bool: ...
    def candidates(self, vector: int) -> list[int]:
        """The vectors with this one's value that read most nearly what it reads."""
    def agreeing(self, vector: int, twin: int) -> Iterator[tuple[NodeMap, list[tuple[int, int]]]]:
        """The regions in which the two agree, the narrowest first, as `noisy` then shows.

        For each, its gates, and pairs of literals that agree in it and were not proposed before.
        """
