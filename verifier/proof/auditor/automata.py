"""Checks a certificate's DFAs, each against the ones that it was made from.

The tracks from 0 up are nodes of the circuit: its inputs, then those that the certificate names.
A DFA is *right* if it gives the right verdict whenever these tracks hold the nodes' true values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain

from starfree.languages.dfa.nfa import Nfa
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.terms import TRUTH
from starfree.proof.auditor.certificate import StoredDfa, read_dfa, require
from starfree.proof.auditor.circuit import Circuit
from starfree.proof.auditor.diagrams import NO, YES, Dfa, Diagrams, Nodes, agrees_with_nfa, together
from starfree.proof.auditor.formulas import Formula, Use

STORED = ("product", "exists", "cat", "star", "nfa")  # the formulas whose DFAs a certificate has
_SINK = ("no", "yes")


class Automata(Diagrams):
    """`dfas` has the DFA of each formula, once it has been checked."""

    def __init__(self, circuit: Circuit, tracks: Sequence[int]) -> None:
        super().__init__(circuit.budget)
        self.circuit, self.dfas = circuit, list[Dfa]()
        self.tracks = [*(literal >> 1 for literal in circuit.inputs), *tracks]
        known = all(len(circuit.inputs) < node < len(circuit.nodes) for node in tracks)
        require(known and len(set(tracks)) == len(tracks), "the tracks are not distinct gates")
        self._functions = {node: self.node(track) for track, node in enumerate(self.tracks)}
        self._functions[0] = NO

    def function(self, literal: int) -> int:
        """The literal as a function of the tracks at its own position."""
        for node in self.circuit.cone([literal], self._functions):
            op, a, b = self.circuit.nodes[node]
            if node not in self._functions:
                require(op == "and", f"node {node} is read, and has no track")
                self._functions[node] = self.choose(self.function(a), self.function(b), NO)
        positive = self._functions[literal >> 1]
        return self.choose(positive, NO, YES) if literal & 1 else positive

    def definition(self, node: int, backward: bool) -> Dfa:
        """It accepts every word on which the node's track agrees with what the node reads."""
        require(node in self.tracks[len(self.circuit.inputs) :], f"node {node} has no track")
        op, a, b = self.circuit.nodes[node]
        require(not (backward and op == "latch"), "a latch cannot be read from the end")
        tests = [self.function(literal) for literal in (2 * node, a, b)]

        def step(state: int, own: bool, hit: bool, value: bool) -> int | str:
            if op == "and":
                return 0 if own == (hit and value) else "no"
            if (op == "after") == backward:  # the state is what the node must be here
                return int(value if hit else own) if own == state else "no"
            # The state is 0 at first. Then it is 1 plus what the node was one letter ago.
            return 1 + own if state in (0, 1 + (value if hit else own)) else "no"

        return self.dfa(tests, step, lambda state: state != 2)

    def verdict(self, verdict: int | Use, backward: bool) -> Dfa:
        """That of a sentence, or one that accepts if a literal holds at the last position."""
        if isinstance(verdict, Use):
            return self.dfas[verdict.number]
        step = (lambda _, holds: _SINK[holds]) if backward else (lambda _, holds: int(holds))
        return self.dfa([self.function(verdict)], step, bool)

    def own(self, formula: Formula) -> Dfa:
        """The DFA of a formula that is not stored. Its operand has one already."""
        op, label, operands, _ = formula
        x, y = self.node(-1), self.node(-2)
        if op == "not":
            nodes, roots, accepts = self.dfas[operands[0].number]
            return Dfa(nodes, roots, [not each for each in accepts])
        if op == "table":
            return self._table(label)
        if op in ("holds", "letter"):
            y = self.function(label)

        def onward(count: int) -> int:
            return (count + 1) % int(label[0])

        steps: dict[str, tuple[list[int], Callable[..., int | str]]] = {
            "constant": ([], lambda _: 0),
            "epsilon": ([], lambda _: "no"),
            "letter": ([y], lambda read, fits: 1 if fits and not read else "no"),
            "holds": ([x, y], lambda _, here, holds: _SINK[holds] if here else 0),
            "first": ([x], lambda _, here: _SINK[here]),
            "last": ([x], lambda passed, here: "no" if passed else int(here)),
            "mod": ([x], lambda n, here: _SINK[onward(n) == label[1]] if here else onward(n)),
            "order": ([x, y], lambda _, u, v: _SINK[label[1 - u + v]] if u or v else 0),
            "offset": ([y, x] if op == "offset" and label > 0 else [x, y], partial(_apart, label)),
        }
        final = {"constant": 0 if label else None, "epsilon": 0, "letter": 1, "last": 1}.get(op)
        return self.dfa(*steps[op], lambda state: state == final)

    def _table(self, table: TransitionTable) -> Dfa:
        """State 0 is a copy of the initial one, and state 1 rejects."""
        roots = []
        for row in table.transitions:
            root = ~1
            for symbol, target in row.items():
                read = self.function(self.circuit.letter("symbol", symbol))
                root = self.choose(read, ~(2 + target), root)
            roots.append(root)
        accepts = [state in table.final for state in range(len(roots))]
        first = table.initial
        return Dfa(self.nodes, [roots[first], ~1, *roots], [accepts[first], False, *accepts])

    def check(self, formulas: Sequence[Formula], stored: Sequence[StoredDfa]) -> None:
        count = sum(formula.op in STORED for formula in formulas)
        require(len(stored) == count, f"the inputs need {count} automata, and it has {len(stored)}")
        rest = iter(enumerate(stored))
        for formula in formulas:
            self.budget.check()
            if formula.op not in STORED:
                self.dfas.append(self.own(formula))
                continue
            number, given = next(rest)
            dfa = read_dfa(given, range(-formula.arity, len(self.tracks)), f"automaton {number}")
            require(self._follows(dfa, formula), f"automaton {number} is a wrong `{formula.op}`")
            self.dfas.append(dfa)

    def _renamed(self, use: Use) -> Dfa:
        nodes, roots, accepts = self.dfas[use.number]
        moved, stack = Nodes(), list(roots)
        while stack:
            self.budget.tick()
            if (ref := stack.pop()) >= 0 and ref not in moved:
                track, low, high = nodes[ref]
                moved[ref] = (track if track >= 0 else -1 - use.variables[-1 - track]), low, high
                stack += (low, high)
        return Dfa(moved, roots, accepts)

    def _follows(self, dfa: Dfa, formula: Formula) -> bool:
        op, label, operands, arity = formula
        if op == "nfa":
            return self._is_nfa(dfa, label)
        parts = [self._renamed(operand) for operand in operands]
        a, b = parts[0], parts[-1]
        if op == "product":
            verdicts = (each for _, each in together([dfa, a, b], self.budget))
            on_empty = [[dfa.accepts[0], a.accepts[0], b.accepts[0]]]
            return all(own == label[2 * x + y] for own, x, y in chain(on_empty, verdicts))
        # An NFA with two sets of states: those of `a`, and from `size` on those of `b`.
        size, nodes = len(a.roots), Nodes()
        first, second = _copy(a, nodes, 0), _copy(b, nodes, size)

        def placed(ref: int, here: bool) -> int:
            """The diagram, for a letter where the bound variable is or is not."""
            return nodes[ref][1 + here] if nodes[ref][0] == -1 - arity else ref

        def moves(state: int) -> list[int]:
            if op == "exists":  # the second set is for after the variable has been placed
                own = placed(second[state % size], state < size)
                return [own] if state >= size else [own, placed(first[state], False)]
            if op == "cat" and state < size:
                return [first[state], *[second[0]] * a.accepts[state]]
            again = op == "star" and b.accepts[state - size]
            return [second[state - size], *[second[0]] * again]

        def accepts(state: int) -> bool:
            if state >= size:
                return b.accepts[state - size]
            return op == "cat" and a.accepts[state] and b.accepts[0]

        right_on_empty = op == "exists" or dfa.accepts[0] == (op == "star" or accepts(0))
        start = size if op == "star" else 0
        return right_on_empty and agrees_with_nfa(dfa, nodes, start, moves, accepts, self.budget)

    def _is_nfa(self, dfa: Dfa, nfa: Nfa) -> bool:
        guards, dead = [NO, YES], len(nfa.edges)
        for op, operands, name, _ in nfa.terms.nodes[2:]:
            if operands:
                left, right = guards[operands[0]], guards[operands[-1]]
                table = (1, 1, 0, 0) if op == "not" else TRUTH[op]
                low, high = (self.choose(right, ~table[k + 1], ~table[k]) for k in (0, 2))
                guards.append(self.choose(left, high, low))
            elif op == "class":
                members = (at for symbol, at in self.circuit.symbols.items() if name.has(symbol))
                guards.append(self.function(self.circuit.any(members)))
            else:
                guards.append(self.function(self.circuit.letter(op, name)))

        @cache
        def closure(state: int) -> set[int]:
            return set() if state == dead else nfa.closure([state], self.budget)

        @cache
        def moves(state: int) -> list[int]:
            edges = (edge for source in closure(state) for edge in nfa.edges[source])
            return [self.choose(guards[on], ~to, ~dead) for on, to in edges if on is not None]

        def accepts(state: int) -> bool:
            return not nfa.final.isdisjoint(closure(state))

        return agrees_with_nfa(dfa, self.nodes, nfa.initial, moves, accepts, self.budget)


def _apart(distance: int, passed: int, earlier: bool, later: bool) -> int | str:
    """A step towards "they are so far apart". `passed` counts the letters since the earlier one."""
    if not (passed or earlier):
        return "no" if later else 0
    due = passed == abs(distance)
    return _SINK[later and due] if later or due else passed + 1


def _copy(dfa: Dfa, nodes: Nodes, first_state: int) -> list[int]:
    """Add the diagrams to `nodes`, with the states numbered from `first_state`. Gives the roots."""
    first_node = max(nodes, default=0) + 1

    def moved(ref: int) -> int:
        return ref + first_node if ref >= 0 else ref - first_state

    for ref, (track, low, high) in dfa.nodes.items():
        if ref >= 0:
            nodes[moved(ref)] = track, moved(low), moved(high)
    return list(map(moved, dfa.roots))
