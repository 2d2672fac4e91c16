"""Random B-RASP programs with categorical vectors, fixed distances and several outputs.

A categorical vector is named C and a number. The first output is Boolean, so that every query
applies.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from random import Random
from typing import Self

from starfree.fuzz.inputs import logic
from starfree.fuzz.inputs.programs import MASKS, OTHER_TIE, SampleOperation, SampleProgram
from starfree.fuzz.inputs.sample import SIGNATURES, Letters, Names, Term

_CONSTANTS = ("a", "b", "none")  # some are symbols too


@dataclass(frozen=True)
class CategoricalProgram(SampleProgram):
    """Its last vector decides, and the categorical ones are further outputs."""

    @property
    def values(self) -> list[str]:
        return sorted({*self.symbols, *self.markers, *_CONSTANTS})

    @property
    def needs_alphabet(self) -> bool:
        return any(f'"{value}"' in str(self) for value in _CONSTANTS if value not in self.symbols)

    def __str__(self) -> str:
        others = [name for name in self.vectors if _is_categorical(name)]
        return f"{super().__str__()}\noutput {', '.join([self.operations[-1].name, *others])}"

    def one_hot(self) -> SampleProgram:
        """The Boolean program in which `C0_a` says that C0 is "a". Other vectors are unchanged."""
        operations = tuple(new for old in self.operations for new in self._encoded(old))
        return SampleProgram(self.symbols, self.props, self.markers, self.at, operations)

    def _encoded(self, operation: SampleOperation) -> list[SampleOperation]:
        shifts: dict[str, SampleOperation] = {}

        def holds(term: Term, value: str | None) -> Term:
            match term:
                case ("value", constant):
                    return constant == value
                case ("name", "token", variable):
                    is_token = value in (*self.symbols, *self.markers)
                    return is_token and ("name", f"Q_{value}", variable)
                case ("name", name, variable) if value:
                    return ("name", f"{name}_{value}", variable)
                case ("if", test, then, otherwise):
                    return logic.choice(
                        holds(test, None), holds(then, value), holds(otherwise, value)
                    )
                case ("=" | "!=" as sign, left, right):
                    both = [("&", holds(left, each), holds(right, each)) for each in self.values]
                    return ("^", reduce(lambda a, b: ("|", a, b), both[1:], both[0]), sign == "!=")
                case ("shift", name, variable, distance):
                    step = ("leftmost", "i<j") if distance > 0 else ("rightmost", "j<i")
                    for _ in range(abs(distance)):
                        there, name = ("name", name, "j"), f"S{step[0][0]}{name}"
                        shifts[name] = SampleOperation(name, there, *step, True, False)
                    return ("name", name, variable)
            inner = logic.places(term)
            return (
                tuple(holds(part, None) if k in inner else part for k, part in enumerate(term))
                if inner
                else term
            )

        name, value, tie, mask, score, default = operation
        encoded = [
            SampleOperation(
                f"{name}_{each}" if each else name,
                holds(value, each),
                tie,
                mask,
                holds(score, None),
                holds(default, each),
            )
            for each in (self.values if _is_categorical(name) else [None])
        ]
        return [*shifts.values(), *encoded]

    def rewritten(self, rng: Random) -> Self:
        """The one-hot program, rewritten, with each categorical vector put together again."""
        *inner, last = self.one_hot().rewritten(rng).operations
        for name in (name for name in self.vectors if _is_categorical(name)):
            first, *rest = rng.sample(self.values, len(self.values))
            chain: Term = ("value", first)
            for value in rest:
                chain = ("if", ("name", f"{name}_{value}", "i"), ("value", value), chain)
            inner.append(SampleOperation(name, chain))
        return replace(self, operations=(*inner, last))

    def mutated(self, rng: Random) -> Self:
        mutant = super().mutated(rng)
        return mutant if mutant._is_well_formed() else self.mutated(rng)

    def trapped(self, rng: Random, factor: Letters) -> Self:
        mutant = super().trapped(rng, factor)
        return mutant if mutant._is_well_formed() else self.trapped(rng, factor)

    def _is_well_formed(self) -> bool:
        return (
            super()._is_well_formed()
            and not _is_categorical(self.operations[-1].name)
            and all(
                _has_type(term, _is_categorical(operation.name) and part != "score")
                for operation in self.operations
                for part, term in operation.terms().items()
            )
        )


def _has_type(term: Term, categorical: bool) -> bool:
    match term:
        case ("value", _):
            return categorical
        case ("name", name, _):
            return categorical == (name == "token" or _is_categorical(name))
        case ("if", test, then, otherwise):
            return _has_type(test, False) and all(
                _has_type(k, categorical) for k in (then, otherwise)
            )
    inner = (_has_type(term[k], term[0] in ("=", "!=")) for k in logic.places(term))
    return not categorical and all(inner)


def _is_categorical(name: str) -> bool:
    return name.startswith("C") and name[1:].isdigit()


def random_categorical_program(
    rng: Random, signature: Names | None = None, size: int | None = None
) -> CategoricalProgram:
    symbols, props = signature or rng.choice(SIGNATURES)
    markers = rng.choice([(), (), ("BOS",), ("EOS",), ("BOS", "EOS")])
    booleans = [*(f"Q_{s}" for s in (*symbols, *markers)), *props]
    categoricals = ["token"] * bool(symbols)

    def categorical(variables: str, depth: int = 1) -> Term:
        roll = rng.random()
        if roll < 0.2 and depth:
            return ("if", boolean(variables, 0), *(categorical(variables, depth - 1) for _ in "ab"))
        if roll < 0.4 or not categoricals:
            return ("value", rng.choice(_CONSTANTS))
        return ("name", rng.choice(categoricals[-3:]), rng.choice(variables))

    def boolean(variables: str, depth: int) -> Term:
        def atom() -> Term:
            roll, name, variable = rng.random(), rng.choice(booleans[-4:]), rng.choice(variables)
            if roll < 0.5:
                return (
                    rng.choice(["=", "=", "!="]),
                    categorical(variable, depth),
                    categorical(variables, 0),
                )
            if roll < 0.55:
                return logic.residue(rng, variable)
            if roll < 0.6 and depth:
                return ("if", *(boolean(variables, 0) for _ in "abc"))
            return (
                ("shift", name, variable, rng.choice([-2, -1, 1, 2]))
                if roll < 0.75
                else ("name", name, variable)
            )

        return logic.boolean(rng, atom, depth)

    operations, count = list[SampleOperation](), size or rng.randint(2, 4)
    for k in range(count):
        has_values = k < count - 1 and rng.random() < 0.7
        name, term = (f"C{k}", categorical) if has_values else (f"V{k}", boolean)
        if rng.random() < 0.25:
            operations.append(SampleOperation(name, term("i", 2)))
        else:
            default = None if "EOS" in markers and rng.random() < 0.4 else term("i", 0)
            tie, mask = rng.choice(list(OTHER_TIE)), rng.choice(list(MASKS))
            score = boolean(rng.choice(["ij", "ij", "j"]), rng.randint(0, 1))
            operations.append(SampleOperation(name, term("ijj", 1), tie, mask, score, default))
        (categoricals if has_values else booleans).append(name)
    at = rng.choice(["last", "last", "first"])
    return CategoricalProgram(symbols, props, markers, at, tuple(operations))
