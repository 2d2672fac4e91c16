"""The automaton of a counting program: whole if it has finite configurations, or to a length."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

from starfree.automata.explicit import ExplicitDfa, Letter
from starfree.automata.graphs import numbered
from starfree.core.errors import Undecided
from starfree.core.words import NO_SYMBOL
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.dfa.table import TransitionTable
from starfree.logic.counting.configurations import Configuration, Configurations
from starfree.logic.counting.machine import Machine
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_machine import CraspLowering

State: TypeAlias = tuple[Configuration, int]  # with the verdict on the words that lead there


class LazyAutomaton:
    """The program's states over these symbols, which are made as they are reached."""

    def __init__(self, program: CountingProgram, symbols: Sequence[str], budget: Budget) -> None:
        mentioned = {node.label for node in program.terms.nodes if node.op == "symbol"}
        classes: dict[str, int] = {}  # the symbols that are not mentioned are one letter
        self.letters = [
            classes.setdefault(s if s in mentioned else NO_SYMBOL, len(classes)) for s in symbols
        ]
        machine = Machine(len(classes), budget)
        verdict = machine.add("switch", CraspLowering(machine, list(classes)).verdict(program))
        self.configurations = Configurations(machine, [verdict])
        self.start: State = self.configurations.start, 0
        self._known: dict[Configuration, list[State]] = {}

    def successors(self, state: State) -> list[State]:
        """By symbol."""
        configurations, (source, _) = self.configurations, state
        if source not in self._known:
            steps = (configurations.step(source, k) for k in range(configurations.machine.letters))
            targets = [(configurations.reduced(target), verdict) for (verdict,), target in steps]
            self._known[source] = [targets[k] for k in self.letters]
        return self._known[source]


def finite_dfa(program: CountingProgram, symbols: Sequence[str], budget: Budget) -> ExplicitDfa:
    """A DFA with a column for each of these symbols, or `Undecided` if none is found."""
    automaton = LazyAutomaton(program, symbols, budget)
    steps = automaton.configurations.finite(budget.configuration.counting.most_configurations)
    if steps is None:
        raise Undecided(
            f"the language of {program.name} is not shown to be regular:"
            " its counts reach too many configurations, perhaps infinitely many"
        )

    def onward(state: tuple[int, int]) -> list[tuple[int, int]]:
        budget.tick()
        edges = (steps[state[0]][k] for k in automaton.letters)
        return [(target, verdict) for (verdict,), target in edges]

    states, rows = numbered((0, 0), onward)
    return ExplicitDfa.from_rows(rows, [k for k, (_, yes) in enumerate(states) if yes], budget)


def as_table(program: CountingProgram, symbols: Sequence[str], budget: Budget) -> TransitionTable:
    """The program as an input of the kind `dfa`, or `Undecided`. It rejects the empty word."""
    symbols = symbols or (NO_SYMBOL,)
    dfa = finite_dfa(program, symbols, budget)
    rows = tuple(dict(zip(symbols, row, strict=True)) for row in dfa.rows)
    return TransitionTable(
        program.vocabulary, tuple(map(str, range(len(rows)))), rows, 0, dfa.final
    )


def unrolled(
    program: CountingProgram, letters: Sequence[Letter], length: int, budget: Budget
) -> ExplicitDfa:
    """An automaton for just the accepted words of up to that length.

    A state belongs to one length, but for the last, which rejects everything. Going back from the
    end, the configurations of a length are merged where they have the same future.
    """
    automaton = LazyAutomaton(program, [letter.symbol for letter in letters], budget)
    layers = [[automaton.start]]
    for _ in range(length):
        budget.check()
        layers.append([*dict.fromkeys(chain.from_iterable(map(automaton.successors, layers[-1])))])
    # States are numbered from the end here, so 0 is the one that rejects everything.
    dead = (0,) * len(letters)
    futures: list[tuple[tuple[int, ...], int]] = [(dead, 0)]  # each state's row, and its verdict
    later: dict[State, int] = {}
    while layers:
        merged, here = {futures[0]: 0}, {}
        for state in layers.pop():
            budget.tick()
            row = tuple(later[target] for target in automaton.successors(state)) if later else dead
            here[state] = merged.setdefault((row, state[1]), len(futures))
            if here[state] == len(futures):
                futures.append((row, state[1]))
        later = here
    last = len(futures) - 1
    rows = [[last - target for target in row] for row, _ in reversed(futures)]
    final = [last - number for number, (_, verdict) in enumerate(futures) if verdict]
    return ExplicitDfa.from_rows(rows, final, budget)
