"""Random LTL formulas, in each dialect. Their meaning derives no operator from another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Self

from starfree.fuzz.inputs.sample import (
    CONNECTIVES,
    SIGNATURES,
    Letters,
    Names,
    SampleInput,
    Term,
    mutant,
    simpler,
)

FUTURE = ("X[!]", "WX", "F", "G", "U", "W", "R", "M", "until", "last")
PAST = ("Y", "WY", "O", "H", "S", "T", "since", "first")
_TENSES = {"future": FUTURE, "past": PAST, "mixed": FUTURE + PAST}
_ARITY = {"first": 0, "last": 0, "!": 1} | dict.fromkeys(FUTURE[:4] + PAST[:4], 1)
_PAIRS = [("X[!]", "WX"), ("Y", "WY"), *map(tuple, ("FG", "OH", "UR", "WM", "ST", "&|"))]
_DUALS = {pair[k]: pair[1 - k] for pair in _PAIRS for k in (0, 1)}


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


# The operators that each source has, and how it spells them.
SPELLINGS = {
    None: _same(" ".join((*FUTURE, *PAST, "!", *CONNECTIVES))),
    "spot": _same("X[!] F G U W R M ! & | ^ -> <->") | {"WX": "X"},
    "ltlf2dfa": _same("WX F G U R Y WY O H S last ! & | -> <->")
    | {"X[!]": "X", "T": "P", "first": "start"},
    "black": _same("F G U W M Y O H S T")
    | {"X[!]": "X", "WX": "wX", "WY": "Z", "R": "V"}
    | {"!": "NOT", "&": "AND", "|": "OR", "->": "THEN", "<->": "IFF"},
    "paper": _same("Y ! & | -> <->") | {"X[!]": "X", "until": "U", "since": "S"},
}


@dataclass(frozen=True)
class SampleLtl(SampleInput):
    """An LTL formula, read `at` the first or the last position."""

    kind = "ltl"
    at: str
    term: Term
    tense: str = "mixed"
    dialect: str | None = None

    @property
    def judges_empty(self) -> bool:
        return False

    def __str__(self) -> str:
        dialect = [f"dialect {self.dialect}"] * bool(self.dialect)
        lines = [*self.headers(), *dialect, f"at {self.at}", written(self.term, self.dialect)]
        return "\n".join(lines)

    def accepts(self, word: Letters) -> bool:
        return holds(self.term, word, 0 if self.at == "first" else len(word) - 1)

    def rewritten(self, rng: Random) -> Self:
        allowed = set(_operators(self.tense, self.dialect))

        def changed(term: Term) -> Term:
            if not isinstance(term, tuple):
                return term
            forms = [f for f in _equals(term[0], "a", "b") if allowed.issuperset(_signs(f))]
            operands = [changed(operand) for operand in term[1:]]
            if forms and rng.random() < 0.5:
                return _filled(rng.choice(forms), dict(zip("ab", operands, strict=False)))
            return (term[0], *operands)

        return replace(self, term=changed(self.term))

    def mutated(self, rng: Random) -> Self:
        atoms, operators = self.symbols + self.props, _operators(self.tense, self.dialect)
        new = _random_term(rng, atoms, operators, rng.randint(0, 2))
        return replace(self, term=mutant(rng, self.term, _places, new))

    def trapped(self, rng: Random, factor: Letters) -> Self:
        way, step, some = (-1, "X[!]", "F") if self.at == "first" else (1, "Y", "O")
        trap: Term = None
        for symbol, props in factor[::way]:
            trap = True if trap is None else (step, trap)
            for atom in (*symbol, *props):
                trap = ("&", atom, trap)
        if some in SPELLINGS[self.dialect]:
            trap = (some, trap)
        return replace(self, term=("<->", self.term, ("!", trap)))

    def smaller(self) -> Iterator[Self]:
        return (replace(self, term=less) for less in simpler(self.term, _places))


def written(term: Term, dialect: str | None = None) -> str:
    """The term with all its brackets."""
    if isinstance(term, bool | str):
        return str(term)
    sign, operands = SPELLINGS[dialect][term[0]], [f"({written(t, dialect)})" for t in term[1:]]
    return f" {sign} ".join(operands) if len(operands) == 2 else "".join([sign, *operands])


def holds(term: Term, word: Letters, position: int) -> bool:
    @cache
    def at(term: Term, i: int) -> bool:
        if isinstance(term, bool):
            return term
        if isinstance(term, str):
            return term == word[i][0] or term in word[i][1]
        op, *operands = term
        way = range(i, len(word)) if op in FUTURE else range(i, -1, -1)
        if op in ("first", "last"):
            return len(way) == 1
        a, b = operands[0], operands[-1]
        if op in ("until", "since"):
            way = way[1:]
        match op:
            case "!":
                return not at(a, i)
            case "X[!]" | "Y" | "WX" | "WY":
                return at(a, way[1]) if len(way) > 1 else op in ("WX", "WY")
            case "F" | "O":
                return any(at(a, j) for j in way)
            case "G" | "H":
                return all(at(a, j) for j in way)
            case "U" | "S" | "until" | "since" | "W":
                reached = any(
                    at(b, j) and all(at(a, k) for k in way[:n]) for n, j in enumerate(way)
                )
                return reached or (op == "W" and all(at(a, j) for j in way))
            case "R" | "T" | "M":
                kept = all(at(b, j) or any(at(a, k) for k in way[:n]) for n, j in enumerate(way))
                return kept and (op != "M" or any(at(a, j) for j in way))
        return CONNECTIVES[op](at(a, i), at(b, i))

    return at(term, position)


def random_ltl(
    rng: Random, signature: Names | None = None, tense: str = "mixed", dialect: str | None = None
) -> SampleLtl:
    """A formula that has only the operators of that tense and that dialect."""
    symbols, props = signature or rng.choice(SIGNATURES)
    at = {"future": "first", "past": "last"}.get(tense) or rng.choice(["first", "last"])
    term = _random_term(rng, symbols + props, _operators(tense, dialect), rng.randint(2, 4))
    return SampleLtl(symbols, props, at, term, tense, dialect)


def _random_term(rng: Random, atoms: str, operators: Sequence[str], depth: int) -> Term:
    if depth == 0 or rng.random() < 0.1:
        return rng.random() < 0.5 if rng.random() < 0.06 else rng.choice(atoms)
    op = rng.choice(operators)
    return (op, *(_random_term(rng, atoms, operators, depth - 1) for _ in range(_ARITY.get(op, 2))))


def _operators(tense: str, dialect: str | None) -> list[str]:
    return [op for op in (*_TENSES[tense], "!", "&", "|", *CONNECTIVES) if op in SPELLINGS[dialect]]


def _places(term: Term) -> range:
    return range(1, len(term) if isinstance(term, tuple) else 0)


def _signs(term: Term) -> list[str]:
    inner = [sign for k in _places(term) for sign in _signs(term[k])]
    return [term[0], *inner] if isinstance(term, tuple) else []


def _filled(form: Term, operands: dict[str, Term]) -> Term:
    if not isinstance(form, tuple):
        return operands.get(form, form)
    return (form[0], *(_filled(part, operands) for part in form[1:]))


def _equals(op: str, a: Term, b: Term) -> Iterator[Term]:
    """Other ways to say this operator."""
    step, span, strict = ("X[!]", "U", "until") if op in FUTURE else ("Y", "S", "since")
    if op in _DUALS:
        yield ("!", (_DUALS[op], *[("!", a), ("!", b)][: _ARITY.get(op, 2)]))
    if op == span:
        yield ("|", b, ("&", a, (step, (op, a, b))))
        yield (op, a, (op, a, b))
    elif op == strict:
        yield ("&", (op, True, b), (op, a, b))
        yield (step, (span, a, b))
    elif op == step:
        yield (strict, False, a)
    elif op in ("F", "O"):
        yield (span, ("!", a), a)
    elif op == "W":
        yield ("|", ("U", a, b), ("G", a))
    elif op in ("first", "last"):
        yield ("!", (step, True))
