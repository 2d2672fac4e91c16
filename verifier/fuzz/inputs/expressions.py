"""Random regular expressions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import Self

from starfree.fuzz.inputs.sample import Letters, SampleInput, Term, mutant, simpler, spliced

_POSTFIX = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_EPSILON, _NOTHING = ("epsilon",), ("class", "", False)
ANYTHING = ("not", _NOTHING)


@dataclass(frozen=True)
class SampleExpression(SampleInput):
    """A regular expression, as nested tuples."""

    kind = "re"
    tree: Term

    def __str__(self) -> str:
        return "\n".join([*self.headers(), tree_text(self.tree)])

    def accepts(self, word: Letters) -> bool:
        return matches(self.tree, "".join(symbol for symbol, _ in word))

    def rewritten(self, rng: Random) -> Self:
        def changed(tree: Term) -> Term:
            for k in _places(tree):
                tree = spliced(tree, k, changed(tree[k]))
            return _equal(tree, self.symbols) if rng.random() < 0.4 else tree

        return replace(self, tree=changed(self.tree))

    def mutated(self, rng: Random) -> Self:
        new = random_tree(rng, self.symbols, rng.randint(0, 1))
        return replace(self, tree=mutant(rng, self.tree, _places, new))

    def trapped(self, rng: Random, factor: Letters) -> Self:
        trap = ("cat", ANYTHING, *(("class", symbol, False) for symbol, _ in factor), ANYTHING)
        trees = [("or", self.tree, trap), ("and", self.tree, ("not", trap))]
        return replace(self, tree=rng.choice(trees))

    def smaller(self) -> Iterator[Self]:
        trees = simpler(self.tree, _places, (_EPSILON, _NOTHING))
        return (replace(self, tree=tree) for tree in trees)


def random_expression(
    rng: Random, symbols: str = "ab", depth: int = 4, stars: bool = True, boolean: bool = True
) -> SampleExpression:
    return SampleExpression(symbols, "", random_tree(rng, symbols, depth, stars, boolean))


def random_tree(
    rng: Random, symbols: str = "ab", depth: int = 4, stars: bool = True, boolean: bool = True
) -> Term:
    """Without `boolean` it has no complement or intersection."""
    if depth == 0 or rng.random() < 0.1:
        roll = rng.random()
        if roll < 0.65:
            return ("class", rng.choice(symbols), False)
        if roll < 0.85:
            members = rng.sample(list(symbols), rng.randint(0, len(symbols) - 1))
            return ("class", "".join(members), rng.random() < 0.6)
        return rng.choice([_EPSILON, ANYTHING][: 1 + boolean])
    op = rng.choice(
        ["cat"] * 4 + ["or", "or", "repeat", "repeat"] + ["not", "not", "and"] * boolean
    )
    count = 1 if op in ("not", "repeat") else rng.choice([2, 2, 3])
    operands = [random_tree(rng, symbols, depth - 1, stars, boolean) for _ in range(count)]
    if op != "repeat":
        return (op, *operands)
    least = rng.choice([0, 0, 1, 2, 3])
    counts = [(0, 1), (least, least), (least, least + rng.randint(1, 4))]
    return (op, *operands, *rng.choice([*counts, *[(0, None), (0, None), (least, None)] * stars]))


def tree_text(tree: Term, around: int = 0) -> str:
    """The text, with no more brackets than the precedences need."""
    op, *parts = tree
    binding = {"or": 0, "and": 1, "cat": 2, "not": 3, "repeat": 4}.get(op, 5)
    if op == "epsilon":
        text = "()"
    elif op == "class":
        text = f"[{'^' * parts[1]}{parts[0]}]"
        text = "." if text == "[^]" else parts[0] if len(text) == 3 else text
    elif op == "not":
        text = "!" + tree_text(parts[0], 3)
    elif op == "repeat":
        body, least, most = parts
        count = f"{{{least}}}" if least == most else f"{{{least},{'' if most is None else most}}}"
        signs = [sign for sign, counts in _POSTFIX.items() if counts == (least, most)]
        text = tree_text(body, 5) + (signs[0] if signs else count)
    else:
        text = {"or": "|", "and": "&", "cat": ""}[op].join(tree_text(p, binding) for p in parts)
    return text if binding >= around else f"({text})"


@lru_cache(maxsize=2**14)
def matches(tree: Term, word: str) -> bool:
    def splits(head: Term, tail: Term, shortest: int) -> bool:
        cuts = range(shortest, len(word) + 1)
        return any(matches(head, word[:k]) and matches(tail, word[k:]) for k in cuts)

    match tree:
        case ("class", members, negated):
            return len(word) == 1 and (word in members) is not negated
        case ("not", inner):
            return not matches(inner, word)
        case ("or" | "and" as op, *parts):
            return (any if op == "or" else all)(matches(part, word) for part in parts)
        case ("cat", head, *tail):
            return splits(head, ("cat", *tail), 0)
        case ("repeat", body, least, most) if word:
            rest = ("repeat", body, max(least - 1, 0), most and most - 1)
            return most != 0 and splits(body, rest, 1)
        case ("repeat", body, least, _):
            return least == 0 or matches(body, "")
    return not word


def _places(tree: Term) -> list[int]:
    return [k for k, part in enumerate(tree) if isinstance(part, tuple)]


def _equal(tree: Term, symbols: str) -> Term:
    match tree:
        case ("class", members, negated):
            return ("class", "".join(s for s in symbols if s not in members), not negated)
        case ("or" | "and" as op, *parts):
            return ("not", ("and" if op == "or" else "or", *(("not", part) for part in parts)))
        case ("cat", ("or", *heads), *tail):
            return ("or", *(("cat", head, *tail) for head in heads))
        case ("cat", head, second, *tail) if tail:
            return ("cat", head, ("cat", second, *tail))
        case ("repeat", body, least, most) if most != 0:
            more = ("cat", body, ("repeat", body, max(least - 1, 0), most and most - 1))
            return more if least else ("or", _EPSILON, more)
    return ("and", tree, ("repeat", ("class", "", True), 0, None))
