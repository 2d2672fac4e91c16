"""Spot and MONA come to the same answers on LTL, from texts that none of our code has written."""

from itertools import count

from helpers import needs, seeded, tool

import starfree
from starfree.fuzz.inputs.temporal import FUTURE, random_ltl, written
from starfree.fuzz.peers import mona_shortest, spot_shortest


def shortest(result):
    assert result.verdict != "unknown"
    return result.counterexample.length if result.counterexample else None


def in_mona(term, position):
    """A formula of MONA's m2l-str, in which each atom is the set of positions where it holds."""
    fresh = (f"x{k}" for k in count())

    def at(term, i):
        if isinstance(term, bool):
            return str(term).lower()
        if isinstance(term, str):
            return f"{i} in {term.upper()}"
        op, j, k = term[0], next(fresh), next(fresh)
        a, b = (term[1], term[-1]) if term[1:] else (None, None)
        far, near = ("<", "<=") if op in FUTURE else (">", ">=")
        if op in ("until", "since"):
            near = far
        step = f"{j} = {i} + 1" if op in FUTURE else f"{i} = {j} + 1"
        between = f"{i} {near} {k} & {k} {far} {j}"

        def some(body):
            return f"(ex1 {j}: {i} {near} {j} & {body})"

        def every(body):
            return f"(all1 {j}: {i} {near} {j} => {body})"

        match op:
            case "first" | "last":
                return f"(~ex1 {j}: {i} {far} {j})"
            case "!":
                return f"(~({at(a, i)}))"
            case "X[!]" | "Y":
                return f"(ex1 {j}: {step} & {at(a, j)})"
            case "WX" | "WY":
                return f"(all1 {j}: {step} => {at(a, j)})"
            case "F" | "O" | "G" | "H":
                return (some if op in "FO" else every)(at(a, j))
            case "U" | "S" | "until" | "since" | "W":
                reached = some(f"{at(b, j)} & (all1 {k}: {between} => {at(a, k)})")
                return f"({reached} | {every(at(a, j))})" if op == "W" else reached
            case "R" | "T" | "M":
                kept = every(f"({at(b, j)} | (ex1 {k}: {between} & {at(a, k)}))")
                return f"({kept} & {some(at(a, j))})" if op == "M" else kept
            case "^":
                return f"(~({at(a, i)} <=> {at(b, i)}))"
        return f"({at(a, i)} {op.replace('-', '=')} {at(b, i)})"

    return at(term, position)


@needs("ltlf2dfa")
@seeded(10)
def test_future_formulas_agree_with_spot(rng):
    lefts = [random_ltl(rng, ("", "pqr"), "future", "spot") for _ in range(20)]
    rights = [left.mutated(rng) for left in lefts]
    pairs = [[written(f.term, "spot") for f in pair] for pair in zip(lefts, rights, strict=True)]
    said = tool("ltlf2dfa", "-F-", input="".join(f"({a}) xor ({b})\n" for a, b in pairs)).stdout
    theirs = [spot_shortest(hoa) for hoa in said.split("--END--")[:-1]]
    ours = [shortest(starfree.equivalent(f"ltl:{a}", f"ltl:{b}", dialect="spot")) for a, b in pairs]
    assert ours == theirs


@needs("ltlfilt")
@seeded(4)
def test_spots_text_is_grouped_as_spot_groups_it(rng):
    prefixes = ["", "", "", "!", "F", "G", "X", "X[!]", "GF", "<>", "X[2]", "F[1:2!]", "G[1:]"]
    signs = ["&", "|", "xor", "->", "<->", "U", "R", "W", "M", "V", "/\\", "+", "=>"]

    def operand():
        return rng.choice(prefixes) + rng.choice(["p", "q1", "Ya", "q1=0"])

    texts = [
        operand() + "".join(f" {rng.choice(signs)} {operand()}" for _ in range(3))
        for _ in range(20)
    ]
    bracketed = tool("ltlfilt", "-p", "-F-", input="\n".join(texts)).stdout.splitlines()
    for text, theirs in zip(texts, bracketed, strict=True):
        assert starfree.equivalent(f"ltl:{text}", f"ltl:{theirs}", dialect="spot"), text


@needs("mona")
@seeded(120)
def test_past_and_mixed_formulas_agree_with_mona(rng, tmp_path):
    tense = rng.choice(["past", "mixed"])
    left = random_ltl(rng, ("", "pq"), tense)
    right = left.mutated(rng)
    end = "i <= k" if left.at == "first" else "k <= i"
    claim = f"all1 i: (all1 k: {end}) => ({in_mona(left.term, 'i')} <=> {in_mona(right.term, 'i')})"
    (tmp_path / "claim.mona").write_text(f"m2l-str; var2 P, Q; {claim};")
    theirs = mona_shortest(tool("mona", "-q", tmp_path / "claim.mona").stdout)
    assert shortest(starfree.equivalent(f"ltl:{left}", f"ltl:{right}")) == theirs
