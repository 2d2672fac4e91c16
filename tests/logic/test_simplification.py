"""Shortening a Boolean term keeps its value on every letter that can occur."""

from itertools import product

from helpers import seeded

from starfree.languages.terms import TRUTH, Terms
from starfree.logic.simplification import shortened
from starfree.runtime.budget import Budget

ATOMS = [("symbol", "a"), ("symbol", "b"), ("prop", "p"), ("prop", "q")]


def random_term(rng, terms, depth):
    if not depth:
        return terms.atom(*rng.choice(ATOMS))
    return terms.combine(
        rng.choice(list(TRUTH)), [random_term(rng, terms, depth - 1) for _ in "12"]
    )


def value(terms, term, true):
    op, operands, label, _ = terms.nodes[term]
    below = [value(terms, k, true) for k in operands]
    if op in TRUTH:
        return bool(TRUTH[op][2 * below[0] + below[1]])
    return not below[0] if op == "not" else op == "true" or label in true


def literals(terms, term):
    node = terms.nodes[term]
    return sum(literals(terms, k) for k in node.operands) + (node.label is not None)


@seeded(40)
def test_the_result_is_equal_where_it_matters_and_no_longer(rng):
    terms = Terms()
    root, unless = random_term(rng, terms, 3), random_term(rng, terms, 1)
    short = shortened(terms, root, "abc", Budget(), unless)
    assert literals(terms, short) <= literals(terms, root)
    letters = [k for k in product("abc", "p-", "q-") if not value(terms, unless, k)]
    assert [value(terms, short, k) for k in letters] == [value(terms, root, k) for k in letters]


def test_two_symbols_exclude_each_other():
    terms = Terms()
    a, b = (terms.atom("symbol", symbol) for symbol in "ab")
    assert shortened(terms, terms.all([a, terms.negate(b)]), "ab", Budget()) in (a, terms.negate(b))
