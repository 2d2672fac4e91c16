"""IC3, or property-directed reachability (Bradley 2011; Eén, Mishchenko and Brayton 2011).

It is complete, and works on the one-way form of a circuit. A state of the frames from which the
output can become true is *blocked*: shown to be out of reach, and generalised to a small cube. When
two frames become equal they are an invariant, which is then checked again.
"""

from __future__ import annotations

import logging
from heapq import heappop, heappush
from itertools import count

from starfree.circuit.graph import TRUE, Circuit
from starfree.circuit.one_way import one_way
from starfree.core.words import Word
from starfree.engines.evidence import Invariant
from starfree.engines.induction.frames import Frames, Obligation, States, includes_start
from starfree.engines.induction.recheck import require_valid

_log = logging.getLogger(__name__)


def reaching_word(circuit: Circuit, literal: int) -> Word | Invariant:
    """Some word at whose last position the literal holds, or a proof that there is none.

    The word is read from whichever end leaves fewer lookups to be guessed.
    """
    cone = circuit.cone([literal])
    latches, before, after = (len(circuit.having(cone, op)) for op in ("latch", "before", "after"))
    mirror = not latches and after > before
    _log.debug("IC3 starts on %d nodes, from the %s", len(cone), "right" if mirror else "left")
    if mirror:
        circuit, (first,) = circuit.copied([circuit.at_end(literal)], mirror=True)
        literal = circuit.disjoin(first, circuit.nearest("before", first, TRUE))
    system = one_way(circuit, literal)
    frames = Frames(system)
    while True:
        while (target := frames.bad_states()) is not None:
            if (start := _block(frames, target)) is not None:
                return circuit.signature.word(start.letters()[:: -1 if mirror else 1])
        if (cubes := frames.extend()) is not None:
            invariant = Invariant(system, tuple(tuple(sorted(cube)) for cube in cubes), mirror)
            require_valid(invariant)
            return invariant


def _block(frames: Frames, target: Obligation) -> Obligation | None:
    """Rule the target out up to the top frame, or give a way to it from the start."""
    order = count()
    queue = [(frames.top, next(order), target)]
    while queue:
        level, _, obligation = queue[0]
        if includes_start(obligation.cube):
            return obligation
        if frames.excludes(obligation.cube, level):
            heappop(queue)
        elif (core := frames.consecution(obligation.cube, level - 1)) is None:
            heappush(queue, (level - 1, -next(order), frames.predecessor(obligation)))
        else:
            heappop(queue)
            level = frames.add(_generalised(frames, core, level - 1), level)
            if level < frames.top:
                heappush(queue, (level + 1, -next(order), obligation))
    return None


def _generalised(frames: Frames, cube: States, level: int) -> States:
    """Drop literals for as long as no step from that frame enters the cube."""
    failures = 0
    for literal in frames.by_activity(cube):
        if failures >= frames.settings.failed_drops:
            break
        if literal in cube and not includes_start(smaller := cube - {literal}):
            core = frames.consecution(smaller, level)
            cube, failures = (cube, failures + 1) if core is None else (core, 0)
    return cube
