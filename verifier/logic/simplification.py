"""Shorter Boolean terms, found by truth table where a term has few inputs.

A table is an integer with one bit for each assignment. Covers are Minato and Morreale's irredundant
sums of products. Assignments that cannot occur, such as two symbols at once, may go either way.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from starfree.languages.bitsets import connect
from starfree.languages.terms import FALSE, TRUE, TRUTH, Terms
from starfree.runtime.budget import Budget

_Cube = tuple[tuple[int, bool], ...]  # inputs, each with its value


def shortened(
    terms: Terms, root: int, alphabet: Collection[str], budget: Budget, unless: int = FALSE
) -> int:
    """A term that equals `root` wherever `unless` is false, and has no more literals.

    If the alphabet is not empty, each position has one of its symbols.
    """
    budget.tick()
    cone = _cone(terms, [root, unless], budget)
    if cone is None:
        return root
    inputs, gates = cone
    read = {terms.nodes[k].label for k in inputs if terms.nodes[k].op == "symbol"}
    if len(alphabet) == len(read) + 1 > 2:  # the one other symbol may say it best
        inputs += [terms.atom("symbol", symbol) for symbol in alphabet if symbol not in read]
    columns, full = _columns(len(inputs)), (1 << 2 ** len(inputs)) - 1
    tables = {FALSE: 0, TRUE: full, **dict(zip(inputs, columns, strict=True))}
    literals = {FALSE: 0, TRUE: 0, **dict.fromkeys(inputs, 1)}
    for gate in gates:
        op, operands, _, _ = terms.nodes[gate]
        left, right = tables[operands[0]], tables[operands[-1]]
        tables[gate] = left ^ full if op == "not" else connect(op, left, right, full)
        literals[gate] = sum(literals[k] for k in operands)
    symbols = [tables[k] for k in inputs if terms.nodes[k].op == "symbol"]
    some = several = 0
    for column in symbols:
        some, several = some | column, several | some & column
    free = tables[unless] | several | (some ^ full if 0 < len(alphabet) == len(symbols) else 0)

    def literal(index: int, value: bool) -> int:
        return inputs[index] if value else terms.negate(inputs[index])

    best, fewest = root, literals[root]
    for table, is_sum in ((tables[root], True), (tables[root] ^ full, False)):
        cubes, _ = _cover(table & ~free, table | free, columns, full)
        if (count := sum(map(len, cubes))) < fewest or not count:
            inner, outer = (terms.all, terms.any) if is_sum else (terms.any, terms.all)
            best = outer(inner(literal(k, on == is_sum) for k, on in cube) for cube in cubes)
            fewest = count
    return best


def _cone(terms: Terms, roots: list[int], budget: Budget) -> tuple[list[int], list[int]] | None:
    """The inputs of these terms and their Boolean operators, operands first, if they are few."""
    inputs, gates, settings = set[int](), set[int](), budget.configuration.formulas
    while roots:
        term = roots.pop()
        op, operands, _, _ = terms.nodes[term]
        if op != "not" and op not in TRUTH:
            inputs.update([term] * (term > TRUE))
        elif term not in gates:
            gates.add(term)
            roots += operands
        if len(inputs) > settings.table_inputs or len(gates) > settings.table_gates:
            return None
    return sorted(inputs), sorted(gates)


@cache
def _columns(count: int) -> tuple[int, ...]:
    return tuple(sum(1 << row for row in range(2**count) if row >> k & 1) for k in range(count))


def _cover(lower: int, upper: int, columns: Sequence[int], full: int) -> tuple[list[_Cube], int]:
    """Cubes whose sum lies between two tables, and that sum. This nests once for each input."""
    if not lower:
        return [], 0
    if upper == full:
        return [()], full
    *rest, column = columns
    shift = 1 << len(rest)

    def cofactors(table: int) -> tuple[int, int]:
        off, on = table & ~column, table & column
        return off | off << shift, on | on >> shift

    (lower_off, lower_on), (upper_off, upper_on) = cofactors(lower), cofactors(upper)
    offs, off = _cover(lower_off & ~upper_on, upper_off, rest, full)
    ons, on = _cover(lower_on & ~upper_off, upper_on, rest, full)
    others, both = _cover(lower_off & ~off | lower_on & ~on, upper_off & upper_on, rest, full)
    cubes = [(*c, (len(rest), value)) for value, half in ((True, ons), (False, offs)) for c in half]
    return others + cubes, off & ~column | on & column | both
