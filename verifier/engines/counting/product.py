"""A problem as one counter machine, in which each input that is no counting program is a DFA."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from starfree.automata.explicit import ExplicitDfa, Letter, letters_of
from starfree.core.words import Word
from starfree.engines.interface import EngineResult, Problem
from starfree.languages.crasp.program import CountingProgram
from starfree.logic.counting.machine import Machine
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_machine import CraspLowering

ENGINE = "counting"


class ProductMachine(NamedTuple):
    machine: Machine
    letters: list[Letter]  # for each of the machine's, in order, the least that it stands for
    fails: int  # the node that holds at the end of a counterexample
    left: int  # the one that holds where the left side accepts

    def counterexample(self, letters: Iterable[int], least: bool = True) -> EngineResult:
        """The word that these letters spell, with the side that accepts it."""
        machine, chosen = self.machine, []
        nodes = machine.terms.below([self.left], machine.budget)
        values, registers = [0] * len(machine.nodes), dict.fromkeys(nodes, 0)
        for letter in letters:
            machine.budget.tick()
            machine.advance(nodes, letter, values, registers)
            chosen.append(self.letters[letter])
        word = Word.of_letters(chosen)
        safe_depth = len(word) - 1 if least else 0
        return EngineResult(ENGINE, safe_depth, None, word, bool(values[self.left]), least)


def product_of(problem: Problem, budget: Budget) -> ProductMachine:
    letters, inputs = letters_of(problem.signature, budget), dict.fromkeys(problem.inputs)
    programs = [spec for spec in inputs if isinstance(spec, CountingProgram)]
    dfas = {spec: problem.automaton(spec, budget) for spec in inputs if spec not in programs}
    mentioned = {n.label for p in programs for n in p.terms.nodes if n.op == "symbol"}
    classes: dict[object, int] = {}  # of letters that no input tells apart, and the least of each
    for k, (symbol, _) in enumerate(letters):
        budget.tick()
        targets = (row[k] for dfa in dfas.values() for row in dfa.rows)
        classes.setdefault((symbol in mentioned and symbol, *targets), k)
    least, machine = list(classes.values()), Machine(len(classes), budget)
    lowering = CraspLowering(machine, [letters[k].symbol for k in least])
    verdicts = {spec: [1] * len(least) for spec in (None, *inputs)}  # no assumption is `true`
    for program in programs:
        verdicts[program] = lowering.verdict(program)
    for spec, dfa in dfas.items():
        rows = [[row[k] for k in least] for row in dfa.rows]
        verdicts[spec] = [machine.accepts(ExplicitDfa(rows, dfa.final, dfa.viable))] * len(least)

    def fails(left: int, right: int, assumed: int) -> int:
        table = problem.fails
        if left == right:
            return machine.add("and", [machine.choose(left, table[3], table[0]), assumed])
        rejected, accepted = (machine.choose(right, table[k + 1], table[k]) for k in (0, 2))
        return machine.add("and", [machine.choose(left, accepted, rejected), assumed])

    left, right = verdicts[problem.sides[0]], verdicts[problem.sides[-1]]
    failing = list(map(fails, left, right, verdicts[problem.assumption]))
    return ProductMachine(
        machine,
        [letters[k] for k in least],
        machine.add("switch", failing),
        machine.add("switch", left),
    )
