"""Decides a problem in linear arithmetic, where the counts inside other counts are finite.

An *outer* count is one that no count or window reads. The rest of the machine is then a finite
automaton, the control, and an outer count depends only on how often each of its edges is taken. The
numbers that a word can give are those of a connected flow (Parikh's theorem). With no nested count
and no DFA, the control has one state, and the flow is the number of each symbol.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from starfree.core.errors import Undecided
from starfree.engines.counting.encoding import computed
from starfree.engines.counting.evidence import NoFlow
from starfree.engines.counting.product import ENGINE, ProductMachine
from starfree.engines.interface import EngineResult
from starfree.logic.counting.configurations import Configurations
from starfree.logic.counting.machine import Machine
from starfree.smt.integers import IntegerSolver, integer, joined

_LONGEST = 1_000_000  # letters of a counterexample that is spelled out


class _Edge(NamedTuple):
    source: int
    letter: int
    target: int
    values: dict[int, int]  # of the control's nodes that the outer part reads


class _Prefix(NamedTuple):
    """Where a word has got to. `totals` has each outer count."""

    state: int
    length: int
    totals: dict[int, int]


def findings(product: ProductMachine, max_length: int | None) -> Iterator[EngineResult]:
    """There are none if the control is too large, or infinite."""
    machine = product.machine
    outer, read = _outer_part(machine, product.fails)
    most = machine.budget.configuration.counting.most_control_states
    if (rows := Configurations(machine, read).finite(most)) is None:
        return
    edges = [
        _Edge(source, letter, target, dict(zip(read, values, strict=True)))
        for source, row in enumerate(rows)
        for letter, (values, target) in enumerate(row)
    ]
    with closing(_Flows(product, outer, read, edges)) as flows:
        if (length := flows.shortest(max_length)) is None:
            yield EngineResult(ENGINE, proof=NoFlow(len(rows)))
            return
        yield EngineResult(ENGINE, length - 1)
        if length > _LONGEST:
            raise Undecided(f"the shortest counterexample has {length:,} symbols, too many to run")
        yield product.counterexample(flows.least(length))


def _outer_part(machine: Machine, root: int) -> tuple[list[int], list[int]]:
    """The nodes that depend on an outer count or on the length, and the others that they read."""
    nodes, budget = machine.nodes, machine.budget
    cone = machine.terms.below([root], budget)
    counted = (nodes[k].operands[0] for k in cone if nodes[k].op in ("total", "previous"))
    inner, outer = set(machine.terms.below(counted, budget)), set[int]()
    for term in cone:
        is_free = nodes[term].op in ("total", "mod") and term not in inner
        if is_free or not outer.isdisjoint(nodes[term].operands):
            outer.add(term)
    read = {root, *(k for term in outer for k in nodes[term].operands)} - outer
    return sorted(outer), sorted(read)


class _Flows:
    """The ways to go on from a prefix to a counterexample, by at least one letter.

    Edge 3 is taken `x3` times, and `last` is the number of the edge at the end.
    """

    def __init__(
        self, product: ProductMachine, outer: list[int], read: list[int], edges: list[_Edge]
    ) -> None:
        machine = self._machine = product.machine
        self._edges, self._states = edges, len(edges) // machine.letters
        self._gains = {k: machine.nodes[k].operands[0] for k in outer if _is(machine, k, "total")}
        self._start = _Prefix(0, 0, dict.fromkeys(self._gains, 0))
        names = ["first", "last", "letter", "before", "length", *(f"r{k}" for k in self._gains)]
        names += [f"x{k}" for k in range(len(edges))] + [f"d{k}" for k in range(self._states)]
        sorts = dict.fromkeys(names, "Int")
        sorts |= {f"v{k}": "Int" if machine.is_integer[k] else "Bool" for k in read}
        self._solver = IntegerSolver(sorts, machine.budget)
        self._solver.require(joined("and", [*self._path(), *self._last_position()]))
        given = {k: f"v{k}" for k in read}
        for term, gain in self._gains.items():
            parts = (f"(* {integer(e.values[gain])} x{k})" for k, e in enumerate(edges))
            given[term] = joined("+", [f"r{term}", *parts])
        for term in (k for k in outer if _is(machine, k, "mod")):
            given[term] = "(= (mod (- length 1) {}) {})".format(*machine.nodes[term].label)
        self._solver.require(computed(machine, [*read, *outer], given, f"n{product.fails}"))

    def close(self) -> None:
        self._solver.close()

    def _path(self) -> Iterator[str]:
        """The edges that are taken form a path, from the state `first` to the edge `last`."""
        edges = list(enumerate(self._edges))
        yield from (f"(>= x{k} 0)" for k, _ in edges)
        yield f"(= length (+ before {' '.join(f'x{k}' for k, _ in edges)}))"
        for state in range(self._states):
            self._machine.budget.check()
            leaving = [f"x{k}" for k, edge in edges if edge.source == state]
            entering = [(k, edge.source) for k, edge in edges if edge.target == state]
            ends = joined("or", (f"(= last {k})" for k, _ in entering))
            inflow = joined("+", [f"(ite (= first {state}) 1 0)", *(f"x{k}" for k, _ in entering)])
            yield f"(= {inflow} {joined('+', [f'(ite {ends} 1 0)', *leaving])})"
            # No cycle stands apart: a state that is left was entered from one with a lower rank,
            # and not only by the edge at the end.
            ways = (
                f"(and (> x{k} (ite (= last {k}) 1 0)) (< d{source} d{state}))"
                for k, source in entering
                if source != state
            )
            yield joined("or", [f"(= first {state})", f"(= {joined('+', leaving)} 0)", *ways])

    def _last_position(self) -> Iterator[str]:
        yield f"(<= 0 last {len(self._edges) - 1})"
        for k, edge in enumerate(self._edges):
            facts = [f"(> x{k} 0)", f"(= letter {edge.letter})"]
            for term, value in edge.values.items():
                truth = ("false", "true")[value > 0]
                facts.append(
                    f"(= v{term} {integer(value) if self._machine.is_integer[term] else truth})"
                )
            yield f"(=> (= last {k}) {joined('and', facts)})"

    def _length(self, prefix: _Prefix, condition: str) -> int | None:
        """That of some counterexample which extends the prefix, and meets the condition."""
        facts = [condition, f"(= first {prefix.state})", f"(= before {prefix.length})"]
        facts += (f"(= r{term} {integer(value)})" for term, value in prefix.totals.items())
        found = self._solver.example(joined("and", facts), ["length"])
        return found[0] if found else None

    def shortest(self, limit: int | None) -> int | None:
        within = "true" if limit is None else f"(<= length {limit})"
        safe, known = 0, self._length(self._start, within)
        while known is not None and known > safe + 1:
            middle = (safe + known) // 2
            shorter = self._length(self._start, f"(<= length {middle})")
            safe, known = (middle, known) if shorter is None else (safe, shorter)
        return known

    def least(self, length: int) -> list[int]:
        """Run by run: the least letter that can come next, as often as it can."""
        prefix, word, exact = self._start, list[int](), f"(= length {length})"
        letters = range(self._machine.letters)
        while len(word) < length - 1:
            before = len(word)
            for letter in letters:
                stride = 1
                while stride:
                    longer = self._extended(prefix, letter, min(stride, length - len(word)))
                    if longer.length < length and self._length(longer, exact):
                        prefix, word, stride = longer, word + [letter] * stride, 2 * stride
                    else:
                        stride //= 2
                    if len(word) > before and letter and self._states > 1:
                        break  # in another state, a lesser letter may be possible again
                if len(word) > before:
                    break
        ends = (k for k in letters if self._length(prefix, f"(and {exact} (= letter {k}))"))
        return [*word, next(ends)]

    def _extended(self, prefix: _Prefix, letter: int, times: int) -> _Prefix:
        state, totals = prefix.state, dict(prefix.totals)
        for _ in range(times):
            self._machine.budget.tick()
            edge = self._edges[state * self._machine.letters + letter]
            state = edge.target
            for term, gain in self._gains.items():
                totals[term] += edge.values[gain]
        return _Prefix(state, prefix.length + times, totals)


def _is(machine: Machine, term: int, op: str) -> bool:
    return machine.nodes[term].op == op
