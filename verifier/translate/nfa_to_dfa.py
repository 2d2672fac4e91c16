"""An NFA to its minimal DFA: the subset construction, run by the kernel's progression.

Each state of the NFA gets a track, which stands for "the rest of the word is accepted from here".
A subset is the disjunction of its states' tracks, and letters are never listed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from starfree.automata.bdds import NO, YES, Bdds
from starfree.automata.graphs import strong_components
from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton, progression
from starfree.automata.tracks import Tracks
from starfree.languages.dfa.nfa import Edge, Nfa
from starfree.runtime.budget import Budget


def nfa_to_dfa(nfa: Nfa, tracks: Tracks, budget: Budget, backward: bool = False) -> Automaton:
    """It rejects the empty word. With `backward` it reads words from the end."""
    edges, initial, final = nfa.edges, frozenset([nfa.initial]), nfa.final
    if backward:
        edges, initial, final = _reversed(edges, budget), final, initial
    bdds, goes_on = Bdds(budget), FIRST_LETTER_TRACK + len(tracks.order)
    guards, states = _guards(nfa, tracks, bdds, budget), range(len(edges))

    def union(functions: Iterable[int]) -> int:
        result = NO
        for function in functions:
            budget.tick()
            result = bdds.choose(function, YES, result)
        return result

    def empty_steps(state: int) -> list[int]:
        return [target for guard, target in edges[state] if guard is None]

    def owed(state: int) -> int:
        """What a run that has come to this state needs, if it takes no empty step from there."""
        reads = any(edge.guard is not None for edge in edges[state])
        rest = bdds.variable(goes_on + 1 + state) if reads else NO
        return bdds.choose(bdds.variable(goes_on), rest, YES if state in final else NO)

    arrival: dict[int, int] = {}  # as `owed`, with empty steps allowed
    for component in reversed(strong_components(states, empty_steps, budget)):
        beyond = (arrival.get(target, NO) for state in component for target in empty_steps(state))
        arrival |= dict.fromkeys(component, union([*beyond, *map(owed, reversed(component))]))
    expansions = {
        goes_on + 1 + state: union(
            bdds.choose(guards[guard], arrival[target], NO)
            for guard, target in edges[state]
            if guard is not None
        )
        for state in states
    }
    starts, seen = list(initial), set(initial)
    for state in starts:
        starts += (fresh := set(empty_steps(state)) - seen)
        seen |= fresh
    start = union(expansions[goes_on + 1 + state] for state in sorted(starts, reverse=True))
    return progression(bdds.diagrams, start, goes_on, expansions)


def _guards(nfa: Nfa, tracks: Tracks, bdds: Bdds, budget: Budget) -> list[int]:
    """Each of the NFA's terms as a function of the letter's tracks."""
    made = [NO, YES]
    for op, operands, name, _ in nfa.terms.nodes[2:]:
        budget.tick()
        if op == "symbol" and name not in tracks.signature.index:  # the alphabet was narrowed
            made.append(NO)
        elif op == "class":
            made.append(NO)
            for symbol in filter(name.has, tracks.signature.symbols):
                made[-1] = bdds.choose(bdds.cube(tracks.of_atom("symbol", symbol)), YES, made[-1])
        elif not operands:
            made.append(bdds.cube(tracks.of_atom(op, name)))
        else:
            left, right = made[operands[0]], made[operands[-1]]
            cases = {"not": (NO, YES), "and": (right, NO), "or": (YES, right)}
            made.append(bdds.choose(left, *cases[op]))
    return made


def _reversed(edges: Sequence[Sequence[Edge]], budget: Budget) -> tuple[list[Edge], ...]:
    turned: tuple[list[Edge], ...] = tuple([] for _ in edges)
    for state, leaving in enumerate(edges):
        budget.tick()
        for guard, target in leaving:
            turned[target].append(Edge(guard, state))
    return turned
