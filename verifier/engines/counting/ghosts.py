"""Registers that a machine does not need, and with which its invariants become linear."""

from __future__ import annotations

from collections.abc import Iterable

from starfree.languages.terms import TRUE
from starfree.logic.counting.machine import Machine

_MOST_LETTERS = 16  # that each get a count


def delays_of(machine: Machine, nodes: Iterable[int]) -> dict[int, int]:
    """For each `previous` among the nodes, its place in a chain of them."""
    delays: dict[int, int] = {}
    for term in nodes:
        if machine.nodes[term].op == "previous":
            delays[term] = 1 + delays.get(machine.nodes[term].operands[0], 0)
    return delays


def add_clock(machine: Machine, nodes: Iterable[int]) -> list[int]:
    """Registers that say "there was a position so far back", as far as any window looks."""
    clock = [TRUE]
    for _ in range(max(delays_of(machine, nodes).values(), default=0)):
        clock.append(machine.add("previous", clock[-1:]))
    return clock[1:]


def add_periods(machine: Machine, nodes: Iterable[int]) -> list[int]:
    """If a modulus or a DFA may count round: the length, each letter, and each modulus's rounds.

    Congruences are stated of these, or become equalities: the length is twice the rounds of 2.
    """
    cyclic = [machine.nodes[k] for k in nodes if machine.nodes[k].op in ("mod", "accepts")]
    if not cyclic:
        return []
    no, yes = (machine.add("sum", (), (gain, ())) for gain in (0, 1))
    letters = range(machine.letters if machine.letters <= _MOST_LETTERS else 0)
    gains = [machine.add("switch", [yes if k == own else no for k in letters]) for own in letters]
    for modulus in {node.label[0] for node in cyclic if node.op == "mod"}:
        ends = machine.add("mod", (), (modulus, modulus - 1))
        gains.append(machine.add("sum", [ends], (0, (1,))))
    return [machine.add("total", [gain]) for gain in (yes, *gains)]
