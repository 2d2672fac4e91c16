"""Random first-order sentences, with definitions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import NamedTuple, Self

from starfree.fuzz.inputs import logic
from starfree.fuzz.inputs.sample import (
    CONNECTIVES,
    SIGNATURES,
    Letters,
    Names,
    SampleInput,
    Term,
    simpler,
    spliced,
)


class _Predicate(NamedTuple):
    """A named formula, which later ones may call."""

    name: str
    parameters: Sequence[str]
    body: Term


@dataclass(frozen=True)
class SampleFormula(SampleInput):
    """A first-order sentence."""

    kind = "fo"
    definitions: tuple[_Predicate, ...]
    sentence: Term

    def __str__(self) -> str:
        lines = [f"def {n}({', '.join(ps)}) := {logic.text(b)};" for n, ps, b in self.definitions]
        return "\n".join([*self.headers(), *lines, logic.text(self.sentence)])

    def accepts(self, word: Letters) -> bool:
        definitions = {definition.name: definition for definition in self.definitions}

        @cache
        def named(name: str, *positions: int) -> bool:
            if name in definitions:
                _, parameters, body = definitions[name]
                at = dict(zip(parameters, positions, strict=True))
                return bool(logic.truth(body, at, named, len(word)))
            (position,) = positions
            if name in ("first", "last"):
                return position == (1 if name == "first" else len(word))
            return name == f"Q_{word[position - 1][0]}" or name in word[position - 1][1]

        return bool(logic.truth(self.sentence, {}, named, len(word)))

    def rewritten(self, rng: Random) -> Self:
        definitions = tuple(d._replace(body=_rewritten(rng, d.body)) for d in self.definitions)
        return replace(self, definitions=definitions, sentence=_rewritten(rng, self.sentence))

    def mutated(self, rng: Random) -> Self:
        return replace(self, sentence=logic.mutated_term(rng, self.sentence))

    def trapped(self, rng: Random, factor: Letters) -> Self:
        trap = [_Predicate("t0", "x", logic.has_letter(factor[0], "x"))]
        for letter in factor[1:]:
            before = ("exists", "y", ("&", ("plus", "x", "y", 1), ("name", trap[-1].name, "y")))
            trap.append(
                _Predicate(f"t{len(trap)}", "x", ("&", logic.has_letter(letter, "x"), before))
            )
        sentence = (rng.choice("^^|"), self.sentence, ("exists", "x", ("name", trap[-1].name, "x")))
        return replace(self, definitions=(*self.definitions, *trap), sentence=sentence)

    def smaller(self) -> Iterator[Self]:
        for less in simpler(self.sentence, logic.places):
            if not _free(less):
                yield replace(self, sentence=less)
        for k, old in reversed(list(enumerate(self.definitions))):
            users = [self.sentence, *(later.body for later in self.definitions[k:])]
            if not any(old.name in logic.names(user) for user in users):
                yield replace(self, definitions=spliced(self.definitions, k))
            for less in simpler(old.body, logic.places):
                if _free(less).issubset(old.parameters):
                    new = old._replace(body=less)
                    yield replace(self, definitions=spliced(self.definitions, k, new))


def random_formula(rng: Random, signature: Names | None = None) -> SampleFormula:
    symbols, props = signature or rng.choice(SIGNATURES)
    arities = dict.fromkeys([*(f"Q_{s}" for s in symbols), *props, "first", "last"], 1)

    def atom(scope: list[str]) -> Term:
        x, y, roll = rng.choice(scope), rng.choice(scope), rng.random()
        if roll < 0.3:
            return ("order", rng.choice(list(logic.ORDERS)), x, y)
        if roll < 0.4:
            return ("plus", x, y, rng.randint(0, 2)) if roll < 0.36 else logic.residue(rng, x)
        name = rng.choice(list(arities))
        return ("name", name, *rng.choices(scope, k=arities[name]))

    def nearest(scope: list[str]) -> Term:
        """The shape of attention, with signs that may or may not make it one."""
        x, signs = rng.choice(scope), rng.choice([("<", "<="), (">", ">=")])
        near, bound = rng.choice(signs), rng.choice(signs)
        gap = rng.choice([signs[0]] * 3 + list(logic.ORDERS))
        between = ("&", ("order", gap, "u", "v"), ("order", bound, "v", x))
        blocked = ("exists", "v", ("&", between, formula(["v", "v", x], 0)))
        found = ("&", ("order", near, "u", x), formula(["u", "u", x], 0))
        return ("exists", "u", ("&", found, ("!", blocked)))

    def formula(scope: list[str], depth: int) -> Term:
        def leaf() -> Term:
            if scope and (depth == 0 or rng.random() < 0.45):
                return atom(scope)
            if scope and rng.random() < 0.25:
                return nearest(scope)
            variable = rng.choice("xyz")
            binder = rng.choice(["exists", "forall"])
            return (binder, variable, formula([*scope, variable], depth - 1))

        return logic.boolean(rng, leaf, 2 if scope else 1)

    definitions = []
    for k in range(rng.randint(0, 2)):
        parameters = rng.sample("xyz", rng.randint(0, 3))
        definitions.append(_Predicate(f"d{k}", parameters, formula(parameters, 1)))
        arities[f"d{k}"] = len(parameters)
    return SampleFormula(symbols, props, tuple(definitions), formula([], rng.randint(1, 3)))


def _free(term: Term) -> set[str]:
    match term:
        case ("exists" | "forall", variable, body):
            return _free(body) - {variable}
        case ("name" | "order", _, *variables):
            return set(variables)
        case ("mod" | "plus", *parts):
            return {part for part in parts if isinstance(part, str)}
    return {variable for k in logic.places(term) for variable in _free(term[k])}


def _rewritten(rng: Random, term: Term) -> Term:
    match term:
        case ("exists" | "forall" as binder, variable, body):
            dual = "forall" if binder == "exists" else "exists"
            return ("!", (dual, variable, ("!", _rewritten(rng, body))))
        case ("order", "<", x, y):
            return ("exists", "s", ("&", ("plus", "s", x, 1), ("order", "<=", "s", y)))
        case ("name", "last", x):
            return ("forall", "s", ("order", "<=", "s", x))
        case ("!", inner):
            return ("->", _rewritten(rng, inner), False)
        case (sign, left, right) if sign in CONNECTIVES:
            left, right = _rewritten(rng, left), _rewritten(rng, right)
            if rng.random() < 0.2:
                return logic.choice(left, (sign, True, right), (sign, False, right))
            return (sign, left, right)
    return term
