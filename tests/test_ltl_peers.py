"""Spot and MONA come to the same answers on LTL, from texts that none of our code has written."""

import re

from answers import mona_shortest
from helpers import needs, seeded, tool
from ltl_generators import in_mona, nearby, operators_of, random_ltl, written

import starfree


def shortest(result):
    assert result.verdict != "unknown"
    return result.counterexample.length if result.counterexample else None


def spot_shortest(hoa):
    """The length of a shortest word whose last edge is marked, which is how Spot accepts."""
    edges = {
        state: re.findall(r"\] (\d+)( \{0\})?", body)
        for state, body in re.findall(r"State: (\d+)\n((?:\[.*\n)*)", hoa)
    }
    reached = {re.search(r"Start: (\d+)", hoa)[1]}
    for length in range(1, len(edges) + 1):
        if any(mark for state in reached for _, mark in edges[state]):
            return length
        reached = {target for state in reached for target, _ in edges[state]}
    return None


@needs("ltlf2dfa")
@seeded(10)
def test_future_formulas_agree_with_spot(rng):
    lefts = [random_ltl(rng, ("", "pqr"), "future", "spot") for _ in range(20)]
    rights = [nearby(rng, left, operators_of("future", "spot")) for left in lefts]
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
    right = nearby(rng, left, operators_of(tense))
    end = "i <= k" if left.at == "first" else "k <= i"
    claim = f"all1 i: (all1 k: {end}) => ({in_mona(left.term, 'i')} <=> {in_mona(right.term, 'i')})"
    (tmp_path / "claim.mona").write_text(f"m2l-str; var2 P, Q; {claim};")
    theirs = mona_shortest(tool("mona", "-q", tmp_path / "claim.mona").stdout)
    assert shortest(starfree.equivalent(f"ltl:{left}", f"ltl:{right}")) == theirs
