"""Random two-way programs over a, b and c, and rewrites of them."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

_SYMBOLS = "abc"
_OUTPUTS = 6  # the verdict is the parity of so many last vectors,
_STRETCH = 333  # and of one in every so many, since a constant vector can cut off all before it
_OTHER = {"leftmost": "rightmost", "rightmost": "leftmost"}
_STEP = {"j<i": "rightmost [j<i, 1]", "i<j": "leftmost [i<j, 1]"}


class Operation(NamedTuple):
    """The value is `(test & then) | (!test & otherwise)`, and the score is `score & gate`.

    `gate`, `test` and `default` read only i. The others read only j.
    """

    name: str
    tie: str
    mask: str
    score: str
    gate: str
    test: str
    then: str
    otherwise: str
    default: str

    def line(self, suffix: str = "", value: str = "", default: str = "") -> str:
        value = value or _choice(self.test, self.then, self.otherwise)
        score = self.score if self.gate == "1" else f"{self.score} & {self.gate}"
        attention = f"{self.tie} [{self.mask}, {score}]"
        return f"{self.name}{suffix}(i) := {attention} {value} : {default or self.default}"


def _choice(test: str, then: str, otherwise: str) -> str:
    return f"(({test}) & ({then})) | (!({test}) & ({otherwise}))"


def _at_i(term: str) -> str:
    return term.replace("(j)", "(i)")


def random_operations(size: int, seed: int) -> list[Operation]:
    rng, operations = random.Random(f"{size} {seed}"), list[Operation]()

    def literal(variable: str, symbols: float = 0.2) -> str:
        recent = [operation.name for operation in operations[-5:]]
        inputs = not recent or rng.random() < symbols
        name = f"Q_{rng.choice(_SYMBOLS)}" if inputs else rng.choice(recent)
        return f"{rng.choice(['', '!'])}{name}({variable})"

    for k in range(size):
        near = [("rightmost", "j<i"), ("leftmost", "i<j"), ("rightmost", "j<=i")]
        far = [("leftmost", "j<i"), ("rightmost", "i<j"), ("leftmost", "j<=i")]
        whole = [("leftmost", "1"), ("rightmost", "1"), ("rightmost", "i<=j")]
        tie, mask = rng.choice([*near * 3, *[("leftmost", "i<=j")] * 3, *far, *whole])
        score = " & ".join(literal("j", 0.5) for _ in range(rng.choice((0, 1, 1, 2)))) or "1"
        gate = literal("i") if rng.random() < 0.15 else "1"
        test = f"Q_{rng.choice(_SYMBOLS)}(i)" if rng.random() < 0.7 else literal("i")
        otherwise = f"{literal('j')} {rng.choice('&|^')} {literal('j')}"
        default = rng.choice(["0", "1", literal("i")])
        operations.append(
            Operation(f"V{k}", tie, mask, score, gate, test, literal("j"), otherwise, default)
        )
    return operations


def _text(operations: Sequence[Operation], lines: Iterable[str]) -> str:
    read = [*operations[_STRETCH:-_OUTPUTS:_STRETCH], *operations[-_OUTPUTS:]]
    parity = " ^ ".join(f"{operation.name}(i)" for operation in read)
    return "\n".join([*(f"Q_{s}(i)" for s in _SYMBOLS), *lines, f"Y(i) := {parity}", ""])


def plain_text(operations: Sequence[Operation]) -> str:
    return _text(operations, (operation.line() for operation in operations))


def refactored_text(operations: Sequence[Operation], seed: int) -> str:
    rng = random.Random(seed)
    return _text(operations, (line for op in operations for line in _refactored(op, rng)))


def _refactored(op: Operation, rng: random.Random) -> Iterator[str]:
    value = _choice(op.test, op.then, op.otherwise)
    if (op.tie, op.mask) in (("rightmost", "j<=i"), ("leftmost", "i<=j")):
        yield op._replace(mask=op.mask.replace("=", "")).line("s")
        joined = _choice(f"{_at_i(op.score)} & {op.gate}", _at_i(value), f"{op.name}s(i)")
    elif rng.random() < 0.5:
        yield op.line("n", f"!({value})", f"!({op.default})")
        joined = f"!{op.name}n(i)"
    else:
        yield op._replace(tie=_OTHER[op.tie]).line("f", "1", "0")
        yield op.line("v", default="1")
        joined = _choice(f"{op.name}f(i)", f"{op.name}v(i)", op.default)
    yield f"{op.name}(i) := {joined}"


def moved_text(operations: Sequence[Operation]) -> str:
    return _text(operations, (line for op in operations for line in _moved(op)))


def _moved(op: Operation) -> Iterator[str]:
    """Three lookups that read only j, each made at another position than the one that asks."""
    for part, value in (("f", "1"), ("t", op.then), ("o", op.otherwise)):
        name, side = op.name + part, op.mask.replace("=", "")
        nearest = (op.tie == "rightmost") == (side == "j<i")
        if op.mask == "1":  # made at the end of the word that the tie prefers, and sent from there
            mask = "j<=i" if op.tie == "rightmost" else "i<=j"
            yield f"{name}m(i) := {op.tie} [{mask}, {op.score}] {value} : 0"
            yield f"{name}(i) := {op.tie} [1, 1] {name}m(j) : 0"
        elif not nearest and part != "f":  # the farthest hit of all, which counts if it is in reach
            yield f"{name}(i) := {op.tie} [1, {op.score}] {value} : 0"
        else:  # a one-step shift of the lookup that includes the position itself
            tie = "rightmost" if side == "j<i" else "leftmost"
            yield f"{name}m(i) := {tie} [{side.replace('<', '<=')}, {op.score}] {value} : 0"
            yield f"{name}(i) := {_STEP[side]} {name}m(j) : 0"
            if side != op.mask:
                yield f"{name}(i) := {_choice(_at_i(op.score), _at_i(value), f'{name}(i)')}"
    value = _choice(op.test, f"{op.name}t(i)", f"{op.name}o(i)")
    yield f"{op.name}(i) := {_choice(f'{op.name}f(i) & {op.gate}', value, op.default)}"


def mutant(operations: Sequence[Operation], seed: int) -> tuple[list[Operation], int]:
    """A change to one operation, and the length at which it shows, found by trying all words."""
    import starfree

    rng, original = random.Random(seed), starfree.parse(plain_text(operations), "brasp")
    words = ["".join(word) for n in range(1, 5) for word in product(_SYMBOLS, repeat=n)]
    verdicts = [original.accepts(word) for word in words]
    while True:
        changed = list(operations)
        old = changed[k := rng.randrange(len(changed))]
        changed[k] = old._replace(tie=_OTHER[old.tie])
        program = starfree.parse(plain_text(changed), "brasp")
        differing = (w for w, v in zip(words, verdicts, strict=True) if program.accepts(w) != v)
        if word := next(differing, None):
            return changed, len(word)
