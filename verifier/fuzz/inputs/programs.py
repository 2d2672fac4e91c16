"""Random B-RASP programs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple, Self

from starfree.fuzz.inputs import logic
from starfree.fuzz.inputs.sample import (
    SIGNATURES,
    Letters,
    Names,
    SampleInput,
    Term,
    simpler,
    spliced,
)

MASKS: dict[str, Callable[[int, int], bool]] = {
    "1": lambda i, j: True,
    "j<i": operator.gt,
    "j<=i": operator.ge,
    "i<j": operator.lt,
    "i<=j": operator.le,
}
OTHER_TIE = {"leftmost": "rightmost", "rightmost": "leftmost"}


class SampleOperation(NamedTuple):
    """One line of a program."""

    name: str
    value: Term
    tie: str | None = None  # None for a position-wise operation
    mask: str = "1"
    score: Term = True
    default: Term = None

    def terms(self) -> dict[str, Term]:
        parts = {"value": self.value, "score": self.score, "default": self.default}
        return {part: term for part, term in parts.items() if term is not None}


@dataclass(frozen=True)
class SampleProgram(SampleInput):
    """A program, with an evaluator of its own. Its last vector decides."""

    kind = "brasp"
    markers: tuple[str, ...]
    at: str
    operations: tuple[SampleOperation, ...]

    @property
    def judges_empty(self) -> bool:
        return bool(self.markers)

    @property
    def vectors(self) -> list[str]:
        return sorted({operation.name for operation in self.operations})

    def __str__(self) -> str:
        lines = [*self.headers(), f"at {self.at}", *(f"Q_{marker}(i)" for marker in self.markers)]
        for name, value, tie, mask, score, default in self.operations:
            look = f"{tie} [{mask}, {logic.text(score)}] " if tie else ""
            fallback = "" if default is None else f" : {logic.text(default)}"
            lines.append(f"{name}(i) := {look}{logic.text(value)}{fallback}")
        return "\n".join(lines)

    def trace(self, word: Letters) -> dict[str, list[Any]]:
        letters = dict(enumerate([("BOS", ()), *word, ("EOS", ())]))
        positions = range("BOS" not in self.markers, len(word) + 1 + ("EOS" in self.markers))
        vectors: dict[str, dict[int, Any]] = {}

        def named(name: str, position: int) -> Any:
            if position not in positions:
                return False
            if name == "token":
                return letters[position][0]
            if name in vectors:
                return vectors[name][position]
            return name == f"Q_{letters[position][0]}" or name in letters[position][1]

        def compute(operation: SampleOperation, i: int) -> Any:
            def holds(term: Term, j: int = i) -> Any:
                return logic.truth(term, {"i": i, "j": j}, named)

            if operation.tie is None:
                return holds(operation.value)
            unmasked = [j for j in positions if MASKS[operation.mask](i, j)]
            hits = [j for j in unmasked if holds(operation.score, j)]
            if not hits and operation.default is not None:
                return holds(operation.default)
            choose = min if operation.tie == "leftmost" else max
            return holds(operation.value, choose(hits or unmasked or [len(word) + 1]))

        for operation in self.operations:
            vectors[operation.name] = {i: compute(operation, i) for i in positions}
        return {name: list(values.values()) for name, values in vectors.items()}

    def accepts(self, word: Letters) -> bool:
        return bool(self.trace(word)[self.operations[-1].name][0 if self.at == "first" else -1])

    def rewritten(self, rng: Random) -> Self:
        operations = (new for old in self.operations for new in _rewritten(rng, old))
        return replace(self, operations=tuple(operations))

    def mutated(self, rng: Random) -> Self:
        old = self.operations[k := rng.randrange(len(self.operations))]
        changes: list[dict[str, Any]] = [{"value": logic.mutated_term(rng, old.value)}]
        if old.tie:
            changes += [{"tie": OTHER_TIE[old.tie]}, {"mask": rng.choice(list(MASKS))}]
            changes.append({"score": logic.mutated_term(rng, old.score)})
        return self._with(k, old._replace(**rng.choice(changes)))

    def trapped(self, rng: Random, factor: Letters) -> Self:
        way, step = rng.choice([(1, ("rightmost", "j<i")), (-1, ("leftmost", "i<j"))])
        trap: list[SampleOperation] = []
        for letter in factor[::way]:
            value = logic.has_letter(letter, "i")
            if trap:
                value = ("&", value, ("name", trap[-1].name, "j"))
            trap.append(SampleOperation(f"T{len(trap)}", value, *step, True, False))
        if rng.random() < 0.7:
            sprung = ("name", trap[-1].name, "j")
            trap.append(
                SampleOperation("T", True, "leftmost", rng.choice(list(MASKS)), sprung, False)
            )
        old = self.operations[k := rng.randrange(len(self.operations))]
        part = rng.choice(["value", "score"]) if old.tie else "value"
        flip = ("name", trap[-1].name, rng.choice("ij") if old.tie else "i")
        change: dict[str, Any] = {part: (rng.choice("^^|"), old.terms()[part], flip)}
        return self._with(k, *trap, old._replace(**change))

    def smaller(self) -> Iterator[Self]:
        return (program for program in self._smaller() if program._is_well_formed())

    def _smaller(self) -> Iterator[Self]:
        yield from (
            replace(self, operations=self.operations[:k]) for k in range(len(self.operations))
        )
        yield from (
            replace(self, markers=spliced(self.markers, k)) for k in range(len(self.markers))
        )
        for k, old in reversed(list(enumerate(self.operations))):
            yield self._with(k)
            if old.tie:
                yield self._with(k, SampleOperation(old.name, _at_i(old.value)))
            for part, term in old.terms().items():
                for less in simpler(term, logic.places):
                    yield self._with(k, old._replace(**{part: less}))

    def _with(self, k: int, *new: SampleOperation) -> Self:
        return replace(self, operations=spliced(self.operations, k, *new))

    def _is_well_formed(self) -> bool:
        known = {*(f"Q_{symbol}" for symbol in (*self.symbols, *self.markers)), *self.props}
        known.update(["token"] * bool(self.symbols))
        for operation in self.operations:
            read = {name for term in operation.terms().values() for name in logic.names(term)}
            if not read <= known or (
                operation.tie and operation.default is None and "EOS" not in self.markers
            ):
                return False
            known.add(operation.name)
        return bool(self.operations)


def random_program(
    rng: Random, signature: Names | None = None, size: int | None = None
) -> SampleProgram:
    symbols, props = signature or rng.choice(SIGNATURES)
    markers = rng.choice([(), (), ("BOS",), ("EOS",), ("BOS", "EOS")])
    inputs, operations = (
        [*(f"Q_{s}" for s in (*symbols, *markers)), *props],
        list[SampleOperation](),
    )

    def term(variables: str, depth: int) -> Term:
        def atom() -> Term:
            if rng.random() < 0.06:
                return logic.residue(rng, rng.choice(variables))
            recent = [operation.name for operation in operations[-3:]]
            names = recent if recent and rng.random() < 0.6 else inputs
            return ("name", rng.choice(names), rng.choice(variables))

        return logic.boolean(rng, atom, depth)

    for k in range(size or rng.randint(1, 5)):
        name = f"V{k if rng.random() < 0.9 else rng.randint(0, k)}"
        if rng.random() < 0.15:
            operations.append(SampleOperation(name, term("i", 2)))
            continue
        default = None if "EOS" in markers and rng.random() < 0.4 else term("i", 1)
        tie, mask = rng.choice(list(OTHER_TIE)), rng.choice(list(MASKS))
        read = rng.choice(["ijj", "ijj", "j"])
        operations.append(SampleOperation(name, term(read, 2), tie, mask, term(read, 2), default))
    at = rng.choice(["last", "last", "first"])
    return SampleProgram(symbols, props, markers, at, tuple(operations))


def _at_i(term: Term) -> Term:
    if not isinstance(term, tuple):
        return term
    return tuple("i" if part == "j" else _at_i(part) for part in term)


def _at_j(term: Term) -> Term:
    if not isinstance(term, tuple):
        return term
    return tuple("j" if part == "i" else _at_j(part) for part in term)


def _moved(operation: SampleOperation) -> list[SampleOperation]:
    """An attention that reads only j, by way of lookups that are made at other positions."""
    name, _, tie, mask, score, default = operation
    found = SampleOperation(f"{name}_f", True, tie, mask, score, False)
    helper, there = operation._replace(name=f"{name}_h", default=False), ("name", f"{name}_h", "j")
    if (tie, mask) in (("rightmost", "j<i"), ("leftmost", "i<j")):
        shifted = SampleOperation(helper.name, there, tie, mask, True, False)
        steps = [helper._replace(mask=mask.replace("<", "<=")), shifted]
    elif mask == "1":
        to_end = helper._replace(mask="j<=i" if tie == "rightmost" else "i<=j")
        steps = [to_end, SampleOperation(helper.name, there, tie, "1", True, False)]
    elif (tie, mask) in (("rightmost", "j<=i"), ("leftmost", "i<=j")):
        steps = [helper]
    else:  # the farthest hit of all counts if any is in reach
        steps = [helper._replace(mask="1")]
    joined = logic.choice(("name", found.name, "i"), ("name", helper.name, "i"), default)
    return [found, *steps, SampleOperation(name, joined)]


def _rewritten(rng: Random, operation: SampleOperation) -> list[SampleOperation]:
    name, value, tie, mask, score, default = operation
    helper = operation._replace(name=f"{name}_h")
    helped = ("name", helper.name, "i")
    if tie is None:
        return [operation._replace(value=("^", ("!", value), True))]
    if default is None:  # the fall-back on a zero score, spelled out
        return [helper._replace(score=True), operation._replace(default=helped)]
    if _at_j((score, value)) == (score, value) and rng.random() < 0.7:
        return _moved(operation)
    if (tie, mask) in (("rightmost", "j<=i"), ("leftmost", "i<=j")):
        here = logic.choice(_at_i(score), _at_i(value), helped)
        return [helper._replace(mask=mask.replace("=", "")), SampleOperation(name, here)]
    if rng.random() < 0.5:
        negated = helper._replace(value=("!", value), default=("!", default))
        return [negated, SampleOperation(name, ("!", helped))]
    found = SampleOperation(f"{name}_f", True, OTHER_TIE[tie], mask, score, False)
    joined = logic.choice(("name", found.name, "i"), helped, default)
    return [found, helper._replace(default=True), SampleOperation(name, joined)]
