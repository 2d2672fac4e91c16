"""The one description of a model, as a graph of operations, and the one forward pass over it.

A graph is generic in how it holds a map `weight @ x + bias`: as float64 arrays (`Affine`), as
sparse integers (`domains/exact.py`) or as a PyTorch module. A `Domain` says what the operations
mean for one kind of value, such as balls, case splits or SMT terms, and refuses the others.
`format/wiring.py` makes the graph of a weight file.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from starfree.core.errors import Undecided

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from starfree.models.format.layout import HeadLayout

Array: TypeAlias = "NDArray[Any]"
Map = TypeVar("Map")
Value = TypeVar("Value")


class Affine(NamedTuple):
    """`weight @ x + bias` in float64. A norm's weight is a vector, which multiplies entrywise."""

    weight: Array  # out × in
    bias: Array  # zeros if the file has none


class Tokens(NamedTuple):
    """What stands at each of some positions. The arrays are numpy's or PyTorch's."""

    row: Any  # of the embedding
    place: Any  # in the sequence, from 0, with the markers counted
    props: Any  # by position and proposition: whether it holds


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """Computes one vector at each position. Its name is the prefix of its tensors' names."""

    name: str
    inputs: tuple[Operation, ...]


class PositionTable(NamedTuple, Generic[Map]):
    """The place p of a sequence gets the row `(p + shift) % period`."""

    rows: Map
    shift: int
    period: int


@dataclass(frozen=True, eq=False, repr=False)
class Lookup(Operation, Generic[Map]):
    """The sum of an embedding row, a row of each position table, and one for each true prop."""

    embedding: Map
    positions: tuple[PositionTable[Map], ...]
    props: Map | None

    def choices(self, tokens: Tokens) -> Iterator[tuple[Map, Any]]:
        """For each summand: a table, and which row each position takes, or -1 for none."""
        yield self.embedding, tokens.row
        for rows, shift, period in self.positions:
            yield rows, (tokens.place + shift) % period
        if self.props is not None:
            for k in range(tokens.props.shape[-1]):
                yield self.props, tokens.props[..., k] * (k + 1) - 1

    def summands(self: Lookup[Any], tokens: Tokens) -> list[Any]:
        """The chosen rows themselves, of tables that have a dense `weight`."""
        return [table.weight[k] * (k >= 0)[..., None] for table, k in self.choices(tokens)]


@dataclass(frozen=True, eq=False, repr=False)
class Project(Operation, Generic[Map]):
    """`linear(x)`."""

    linear: Map


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Operation, Generic[Map]):
    """`skip * stream + maps[0](parts[0]) + ...`, for the inputs `stream, *parts`.

    This is one operation because float32 may add up all its products in any order.
    """

    maps: tuple[Map, ...]
    skip: int = 1  # more only where the stream is rescaled to stay whole: see `domains/exact.py`

    def terms(self: Sum[Affine]) -> int:
        """How many numbers are added up in one entry of the result."""
        return 1 + sum(linear.weight.shape[1] + 1 for linear in self.maps)


class Multiply(Operation):
    """The product of two vectors, entry by entry."""


@dataclass(frozen=True, eq=False, repr=False)
class Activate(Operation):
    activation: str  # a key of `activations.ACTIVATIONS`


@dataclass(frozen=True, eq=False, repr=False)
class Normalise(Operation, Generic[Map]):
    """`gain(c / sqrt(mean(c²) + eps))`. For the kind "layer" c is x - mean(x); for "rms", x."""

    kind: str
    eps: float
    gain: Map
    only_projected: bool = False  # whether nothing but `Project` reads the result


@dataclass(frozen=True, eq=False, repr=False)
class Rotate(Operation):
    """Rotary positions. With n frequencies, the coordinates k < n and k + n span a plane, which
    is turned by the k-th frequency times the place in the sequence."""

    frequencies: tuple[float, ...]

    def planes(self, width: int) -> tuple[list[float], list[int]]:
        """A signed frequency f and a partner for each coordinate. At the place p, the result is
        `x * cos(p * f) + x[partner] * sin(p * f)`."""
        count = len(self.frequencies)
        rest = range(2 * count, width)
        signed = [*(-f for f in self.frequencies), *self.frequencies, *(0.0 for _ in rest)]
        return signed, [*range(count, 2 * count), *range(count), *rest]


@dataclass(frozen=True, eq=False, repr=False)
class Attend(Operation):
    """The value that each position fetches, for the inputs `queries, keys, values`.

    It is 0 where the mask leaves no position. A mean over all positions is a softmax of scale 0.
    """

    rule: HeadLayout  # the mask, and the tie or the softmax


class Mixing(NamedTuple):
    """Heads that read the same stream. Between two mixings, each position is computed alone."""

    stream: Operation  # all that the heads and `result` need of the operations before them
    heads: tuple[Attend, ...]
    result: Operation  # all that later operations need of the stream and the heads


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Generic[Map]):
    operations: tuple[Operation, ...]  # each after its inputs
    mixings: tuple[Mixing, ...]
    embedding: Lookup[Map]
    logits: Project[Map]  # the read-out, as the model's owner computes it
    # The rows that `Layout.output_rows` names: the logits, with a difference for two classes.
    result: Project[Map]

    def run(self, domain: Domain[Map, Value]) -> Value:
        return run([self.result], domain)[0]


class NoRule(Undecided):
    """A domain has met an operation that it cannot interpret."""


class Domain(Generic[Map, Value]):
    """A `Value` stands for one vector at each position. A missing rule is a refusal."""

    description = "this arithmetic"

    def apply(self, op: Operation, inputs: Sequence[Value]) -> Value:
        match op:
            case Lookup():
                return self.lookup(op)
            case Project():
                return self.project(op, inputs[0])
            case Sum():
                return self.sum(op, inputs[0], inputs[1:])
            case Multiply():
                return self.multiply(op, *inputs)
            case Activate():
                return self.activate(op, *inputs)
            case Normalise():
                return self.normalise(op, *inputs)
            case Rotate():
                return self.rotate(op, *inputs)
            case Attend():
                return self.attend(op, *inputs)
        raise self.refusal(op)

    def refusal(self, op: Operation) -> NoRule:
        what = op.activation if isinstance(op, Activate) else type(op).__name__.lower()
        return NoRule(f"{self.description} has no rule for the step {op.name} ({what})")

    def lookup(self, op: Lookup[Map]) -> Value:
        raise self.refusal(op)

    def project(self, op: Project[Map], x: Value) -> Value:
        raise self.refusal(op)

    def sum(self, op: Sum[Map], stream: Value, parts: Sequence[Value]) -> Value:
        raise self.refusal(op)

    def multiply(self, op: Multiply, left: Value, right: Value) -> Value:
        raise self.refusal(op)

    def activate(self, op: Activate, x: Value) -> Value:
        raise self.refusal(op)

    def normalise(self, op: Normalise[Map], x: Value) -> Value:
        raise self.refusal(op)

    def rotate(self, op: Rotate, x: Value) -> Value:
        raise self.refusal(op)

    def attend(self, op: Attend, queries: Value, keys: Value, values: Value) -> Value:
        raise self.refusal(op)


class TermwiseDomain(Domain[Map, Value]):
    """A domain in which the order of a sum does not matter, so that `Sum` is maps and an `add`."""

    def project(self, op: Project[Map], x: Value) -> Value:
        return self.affine(op.linear, x)

    def sum(self, op: Sum[Map], stream: Value, parts: Sequence[Value]) -> Value:
        return self.add(op.skip, stream, list(map(self.affine, op.maps, parts)))

    def affine(self, linear: Map, x: Value) -> Value:
        raise NotImplementedError

    def add(self, skip: int, x: Value, parts: Sequence[Value]) -> Value:
        """`skip * x` plus the parts."""
        raise NotImplementedError


def run(
    wanted: Sequence[Operation],
    domain: Domain[Any, Value],
    known: Mapping[Operation, Value] | None = None,
) -> list[Value]:
    """The forward pass: the wanted values, from the `known` ones or else from the embedding."""
    values = dict(known or {})
    order = _needed(wanted, values)
    readers = Counter([*wanted, *(each for op in order for each in op.inputs)])
    for op in order:
        values[op] = domain.apply(op, [values[each] for each in op.inputs])
        for each in op.inputs:
            readers[each] -= 1
            if not readers[each]:
                del values[each]
    return [values[op] for op in wanted]


def _needed(wanted: Sequence[Operation], known: Mapping[Operation, object]) -> list[Operation]:
    """The operations between the known and the wanted ones, each after its inputs."""
    order: dict[Operation, None] = {}
    stack = [(op, False) for op in reversed(wanted)]
    while stack:
        op, ready = stack.pop()
        if ready:
            order[op] = None
        elif op not in order and op not in known:
            stack += [(op, True), *((each, False) for each in reversed(op.inputs))]
    return list(order)
