"""A regular expression to the circuit, as its position automaton and without determinising.

A term is given a literal that says where a match may start, and gives one that says where a
non-empty match ends. Complement and intersection are gates where only the first position starts a
match. Elsewhere they must tell matches apart, so that term becomes a DFA with many runs at once.
"""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.dfa import Dfa
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.circuit.graph import FALSE, TRUE, Circuit, negate
from starfree.languages.re.expression import Expression, SymbolClass, is_nullable
from starfree.runtime.trampoline import Steps, finish
from starfree.translate.re_to_dfa import ExpressionCompiler, TooManyStates


def from_re(expression: Expression, circuit: Circuit) -> int | None:
    """The literal for acceptance at the last position, or None if the circuit would be huge."""
    lowering = _Lowering(expression, circuit)
    try:
        return finish(lowering.ends(expression.root, lowering.first), circuit.budget)
    except TooManyStates:
        return None


class _Lowering:
    def __init__(self, expression: Expression, circuit: Circuit) -> None:
        self.circuit = circuit
        self.limits = circuit.budget.configuration.circuit
        self.nodes = expression.nodes(circuit.budget)
        self.nullable: dict[int, bool] = {}
        for term, node in self.nodes.items():
            self.nullable[term] = is_nullable(node, [self.nullable[k] for k in node.operands])
        self.first = negate(self.previous(TRUE))
        self.tracks = Tracks(circuit.signature)
        self.compiler = ExpressionCompiler(self.tracks, circuit.budget, self.limits.max_states)
        self.automata: dict[int, Automaton] = {}
        self.known: dict[tuple[int, int], int] = {}
        self.copies = 0

    def previous(self, literal: int) -> int:
        return self.circuit.nearest("before", TRUE, literal)

    def count(self, copies: int) -> None:
        self.copies += copies
        if self.copies > self.limits.max_copies:
            raise TooManyStates

    def ends(self, term: int, start: int) -> Steps[int]:
        self.count(1)
        if start == FALSE:
            return FALSE
        if (term, start) in self.known:
            return self.known[term, start]
        circuit, node = self.circuit, self.nodes[term]
        match node.op:
            case "class":
                made = circuit.conjoin(start, self.holds(node.label))
            case "true":
                made = self.run(start, TRUE)
            case "cat":
                made = yield self.sequence(node.operands, len(node.operands), start)
            case "repeat":
                made = yield self.repeat(node.operands[0], start, *node.label)
            case "not" | "and" if start != self.first:
                made = self.runs(self.dfa(term), start)
            case "not":
                made = negate((yield self.ends(node.operands[0], start)))
            case _:  # without operands, this is the empty language or the empty word
                parts = []
                for operand in node.operands:
                    parts.append((yield self.ends(operand, start)))
                made = circuit.all(parts) if node.op == "and" else circuit.any(parts)
        self.known[term, start] = made
        return made

    def holds(self, label: SymbolClass) -> int:
        listed = label.listed(self.circuit.signature.index)
        return negate(self.circuit.any(map(self.circuit.symbol, listed)), label.negated)

    def run(self, start: int, inside: int) -> int:
        """`inside` has held ever since some start."""
        circuit = self.circuit
        earlier = circuit.nearest("before", circuit.disjoin(start, negate(inside)), inside)
        return circuit.conjoin(inside, circuit.disjoin(start, earlier))

    def sequence(self, factors: tuple[int, ...], least: int, start: int) -> Steps[int]:
        """The first `least` factors, or more of them."""
        circuit, here, made = self.circuit, FALSE, FALSE
        for done, factor in enumerate(factors, 1):
            end = yield self.ends(factor, start)
            skips = self.nullable[factor]
            here = circuit.disjoin(end, here if skips else FALSE)
            start = circuit.disjoin(self.previous(end), start if skips else FALSE)
            made = circuit.disjoin(made, here if done >= least else FALSE)
        return made

    def repeat(self, body: int, start: int, least: int, most: int | None) -> Steps[int]:
        if most is not None:
            return (yield self.sequence((body,) * most, least, start))
        if least > 1 and not self.nullable[body]:
            start = self.previous((yield self.sequence((body,) * (least - 1), least - 1, start)))
        if self.nodes[body].op == "class":
            return self.run(start, self.holds(self.nodes[body].label))
        again = self.circuit.latch()
        self.circuit.feed(again, (yield self.ends(body, self.circuit.disjoin(start, again))))
        return self.circuit.next(again)

    def dfa(self, term: int) -> Dfa:
        return Dfa(finish(self.automaton(term), self.circuit.budget), self.tracks)

    def automaton(self, term: int) -> Steps[Automaton]:
        if term not in self.automata:
            operands = []
            for operand in self.nodes[term].operands:
                operands.append((yield self.automaton(operand)))
            self.automata[term] = self.compiler.build(self.nodes[term], operands)
            self.count(self.automata[term].states)
        return self.automata[term]

    def runs(self, dfa: Dfa, start: int) -> int:
        """A latch for each state says that some run is there."""
        self.count(dfa.states * max(len(self.circuit.signature.symbols), 1))
        circuit = self.circuit
        latches = [circuit.latch() for _ in range(dfa.states)]
        entries: dict[int, list[int]] = defaultdict(list)
        for state, latch in enumerate(latches):
            active = circuit.disjoin(latch, FALSE if state else start)
            for symbol, leaf in dfa.successors(state).items():
                read = circuit.symbol(symbol) if symbol else TRUE
                entries[~leaf].append(circuit.conjoin(active, read))
        for state, latch in enumerate(latches):
            circuit.feed(latch, circuit.any(entries[state]))
        return circuit.any(circuit.next(latches[state]) for state in dfa.accepting)
