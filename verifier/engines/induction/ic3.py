"""IC3, or property-directed reachability (Bradley 2011; Eén, Mishchenko and Brayton 2011).

It is complete, and works on the one-way form of a circuit. A state of the frames from which the
output can become true is *blocked*: shown to be out of reach, and generalised to a small cube. When
two frames become equal they are an invariant, which is then checked again.
"""

from __future__ import annotations

import logging
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from starfree.circuit.case_splitting import split_cases
from starfree.circuit.graph import Circuit, Cube
from starfree.circuit.kernel._kernel import Frames, is_negated
from starfree.circuit.one_way import OneWay, from_either_end, mirrorings
from starfree.core.words import Word
from starfree.engines.induction.evidence import Invariant
from starfree.engines.induction.recheck import checked_invariant
from starfree.runtime.progress import pace

_log = logging.getLogger(__name__)


def reaching_word(circuit: Circuit, literal: int) -> Word | Invariant:
    """Some word at whose last position the literal holds, or a proof that there is none.

    The word is read from whichever end leaves fewer lookups to be guessed.
    """
    circuit, literal = split_cases(circuit, circuit.if_last(literal))
    literal = circuit.if_last(literal)  # retiming leaves steps ahead, which find nothing there
    mirror = mirrorings(circuit, literal)[0]
    _log.debug("IC3 starts on %d nodes, from the %s", len(circuit), "right" if mirror else "left")
    system = from_either_end(circuit, literal, mirror)
    frames = Frames(system.circuit, system.output, system.broken, system.checks)
    while True:
        pace(1 + frames.top / 4)  # it is taken to need a few more frames
        while (states := frames.bad_states()) is not None:
            if (start := _block(frames, system, states)) is not None:
                return circuit.signature.word(start.letters()[:: -1 if mirror else 1])
        if (cubes := frames.extend()) is not None:
            _log.debug("IC3 ends with %d cubes, after %d calls", len(cubes), frames.calls)
            return checked_invariant(system, cubes, mirror)


class _Obligation(NamedTuple):
    """From each state of the cube, this letter leads to the next one, or makes the output true."""

    cube: Cube
    letter: list[int]
    next: _Obligation | None

    def letters(self) -> list[list[bool]]:
        steps = [self]
        while (following := steps[-1].next) is not None:
            steps.append(following)
        return [[not is_negated(k) for k in step.letter] for step in steps]


def _block(frames: Frames, system: OneWay, states: Cube) -> _Obligation | None:
    """Rule the bad states out up to the top frame, or give a way to them from the start."""
    order = count()
    queue = [(frames.top, next(order), _Obligation(states, frames.model(system.letter), None))]
    while queue:
        level, _, obligation = queue[0]
        if all(map(is_negated, obligation.cube)):  # all latches start false
            return obligation
        if (blocked := frames.block(obligation.cube, level)) is None:
            cube, letter = frames.predecessor(obligation.cube), frames.model(system.letter)
            heappush(queue, (level - 1, -next(order), _Obligation(cube, letter, obligation)))
        else:
            heappop(queue)
            if blocked < frames.top:
                heappush(queue, (blocked + 1, -next(order), obligation))
    return None
