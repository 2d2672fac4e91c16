"""The automaton of a counting program: whole if it has finite configurations, or to a length."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from starfree.automata.explicit import ExplicitDfa, Letter
from starfree.automata.graphs import numbered
from starfree.core.errors import Undecided
from starfree.core.words import NO_SYMBOL
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.dfa.table import TransitionTable
from starfree.logic.counting.configurations import Configuration, Configurations
from starfree.logic.counting.machine import Machine
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_machine import Lowering


def _configurations(
    program: CountingProgram, symbols: Sequence[str], budget: Budget
) -> tuple[Configurations, list[int]]:
    """Also the machine's letter for each symbol. Those that are not mentioned share one."""
    mentioned = {node.label for node in program.terms.nodes if node.op == "symbol"}
    classes: dict[str, int] = {}
    letters = [
        classes.setdefault(s if s in mentioned else NO_SYMBOL, len(classes)) for s in symbols
    ]
    machine = Machine(len(classes), budget)
    verdict = machine.add("switch", Lowering(machine, list(classes)).verdict(program))
    return Configurations(machine, [verdict]), letters


def finite_dfa(program: CountingProgram, symbols: Sequence[str], budget: Budget) -> ExplicitDfa:
    """A DFA with a column for each of these symbols, or `Undecided` if none is found."""
    configurations, letters = _configurations(program, symbols, budget)
    steps = configurations.finite(budget.configuration.counting.most_configurations)
    if steps is None:
        raise Undecided(
            f"the language of {program.name} is not shown to be regular:"
            " its counts reach too many configurations, perhaps infinitely many"
        )

    def onward(state: tuple[int, int]) -> list[tuple[int, int]]:
        budget.tick()
        return [(steps[state[0]][k][1], steps[state[0]][k][0][0]) for k in letters]

    states, rows = numbered((0, 0), onward)  # a configuration, and the verdict on the way into it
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
    configurations, columns = _configurations(program, [c.symbol for c in letters], budget)

    @cache
    def onward(source: Configuration) -> list[tuple[Configuration, int]]:
        steps = [configurations.step(source, k) for k in range(configurations.machine.letters)]
        return [(configurations.reduced(target), verdict) for (verdict,), target in steps]

    layers = [{(configurations.start, 0): None}]
    for _ in range(length):
        budget.check()
        layers.append({step: None for source, _ in layers[-1] for step in onward(source)})
    # States are numbered from the end here, so 0 is the one that rejects everything.
    dead = (0,) * configurations.machine.letters
    futures: list[tuple[tuple[int, ...], int]] = [(dead, 0)]  # each state's row, and its verdict
    later: dict[tuple[Configuration, int], int] = {}
    while layers:
        merged, here = {futures[0]: 0}, {}
        for source, verdict in layers.pop():
            budget.tick()
            future = (tuple(later[step] for step in onward(source)) if later else dead, verdict)
            if future not in merged:
                merged[future] = len(futures)
                futures.append(future)
            here[source, verdict] = merged[future]
        later = here
    last = len(futures) - 1
    rows = [[last - row[k] for k in columns] for row, _ in reversed(futures)]
    final = [last - state for state, (_, verdict) in enumerate(futures) if verdict]
    return ExplicitDfa.from_rows(rows, final, budget)
