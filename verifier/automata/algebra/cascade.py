"""A Krohn-Rhodes cascade of identity-reset automata for one component of a DFA, with no monoid.

While a run is in the component, each position carries a *set* that holds its state, at first all
that are possible. A *step* is a set, a letter and a set that can follow each other. It is *onto* if
the letter takes the first set to all of the second. Each level refines the *orbits*: the strongly
connected components of onto steps that no other onto step enters.

Within an orbit the steps give each set a bijection to one of them, the root. If two paths disagree,
a word permutes the root, and that is a counter. Any other step into the orbit reaches a proper
subset. The maximal such subsets, carried to the root, are the *tiles*. The level holds the number
of a tile: a step into the orbit writes it, and a step within the orbit keeps it. The tiles are the
sets of the next level, until each is one state.

With a modulus, each set also has a *phase*, the length so far. Only words whose length is a
multiple of the modulus can then be counters.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from starfree.automata.graphs import reachable, shortest_path, strong_components
from starfree.runtime.budget import Budget

OUTSIDE = -1


class StateSet(NamedTuple):
    """The states that a run may be in, and the length that it has read, by the modulus."""

    phase: int
    states: frozenset[int]


class Step(NamedTuple):
    """A letter can take a run from the set `source` to the set `target`."""

    source: int  # the number of a set, or OUTSIDE
    letter: int  # the number of a class of letters or, from OUTSIDE, the state that is entered
    target: int


@dataclass
class Level:
    """How the sets of one level are cut into those of the next."""

    steps: Sequence[Step]
    tiles: dict[int, int] = field(default_factory=dict)  # a set of an orbit -> how many it has
    writes: dict[Step, int] = field(default_factory=dict)  # the other steps into an orbit keep
    refined: dict[tuple[int, int], int] = field(default_factory=dict)  # set, tile -> the next set


class Permutation(NamedTuple):
    """A word, as numbers of classes, that takes each of two or more states to the next."""

    word: list[int]
    cycle: list[int]


class Cascade:
    """The decomposition of one component, which `levels` carries out.

    `maps` says where each class of letters takes the states that it keeps in the component.
    `arrivals` are the (state, phase) pairs at which a run can enter.
    """

    def __init__(
        self,
        maps: Sequence[Mapping[int, int]],
        arrivals: Collection[tuple[int, int]],
        modulus: int,
        budget: Budget,
    ) -> None:
        self.modulus = modulus
        self.counter: Permutation | None = None
        self._maps = maps
        self._budget = budget

        def onward(pair: tuple[int, int]) -> list[tuple[int, int]]:
            return [*{(row[pair[0]], (pair[1] + 1) % modulus) for row in maps if pair[0] in row}]

        possible = defaultdict[int, set[int]](set)
        for state, phase in reachable(arrivals, onward, budget):
            possible[phase].add(state)
        self.sets = [StateSet(phase, frozenset(possible[phase])) for phase in range(modulus)]
        self._steps = [Step(OUTSIDE, state, phase) for state, phase in sorted(arrivals)]
        for phase, letter in ((p, a) for p in range(modulus) for a in range(len(maps))):
            if self._image(possible[phase], letter):
                self._steps.append(Step(phase, letter, (phase + 1) % modulus))

    def levels(self) -> Iterator[Level]:
        """Refine `sets` until each is one state, or else there is a `counter`."""
        while any(len(states) > 1 for _, states in self.sets):
            level = Level(self._steps)
            onto, inward = self._sorted_steps()
            tiles: dict[int, list[frozenset[int]]] = {}
            for orbit in self._orbits(onto):
                places = self._aligned(orbit, onto)
                if places is None:
                    return
                tiles |= self._tiled(places, inward, level)
            level.tiles = {number: len(parts) for number, parts in tiles.items()}
            self._refine(level, tiles)
            yield level

    def _image(self, states: Collection[int], letter: int) -> frozenset[int]:
        self._budget.tick()
        row = self._maps[letter]
        return frozenset([row[state] for state in states if state in row])

    def _sorted_steps(
        self,
    ) -> tuple[dict[int, list[Step]], dict[int, list[tuple[Step, frozenset[int]]]]]:
        """The onto steps by source, and the others by target, each with what it reaches."""
        onto: dict[int, list[Step]] = {k: [] for k, s in enumerate(self.sets) if len(s.states) > 1}
        inward = defaultdict(list)
        for step in self._steps:
            if step.target not in onto:
                continue
            if step.source == OUTSIDE:
                image = frozenset([step.letter])
            else:
                image = self._image(self.sets[step.source].states, step.letter)
            if len(image) == len(self.sets[step.target].states):
                onto[step.source].append(step)
            else:
                inward[step.target].append((step, image))
        return onto, inward

    def _orbits(self, onto: Mapping[int, list[Step]]) -> Iterator[list[int]]:
        entered: set[int] = set()
        for found in strong_components(onto, lambda k: (s.target for s in onto[k]), self._budget):
            if entered.isdisjoint(found):
                yield found
            entered.update(step.target for number in found for step in onto[number])

    def _aligned(
        self, orbit: list[int], onto: Mapping[int, list[Step]]
    ) -> dict[int, list[int]] | None:
        """Each set's states, in the order of their partners in the root."""
        members, root = set(orbit), orbit[0]
        places, queue = {root: sorted(self.sets[root].states)}, [root]
        arrived_by: dict[int, Step] = {}

        def from_root(number: int) -> list[int]:
            word = []
            while number != root:
                number, letter, _ = arrived_by[number]
                word.append(letter)
            return word[::-1]

        for source in queue:
            for step in (step for step in onto[source] if step.target in members):
                self._budget.tick()
                moved = [self._maps[step.letter][state] for state in places[source]]
                if step.target not in places:
                    places[step.target], arrived_by[step.target] = moved, step
                    queue.append(step.target)
                elif places[step.target] != moved:
                    back = shortest_path(
                        step.target,
                        lambda k: ((s.target, s.letter) for s in onto[k]),
                        lambda k: k == root,
                        self._budget,
                    )
                    assert back is not None
                    ways = (from_root(step.target), [*from_root(source), step.letter])
                    self.counter = self._permutation(places[root], (way + back for way in ways))
                    return None
        return places

    def _permutation(self, states: list[int], words: Iterable[list[int]]) -> Permutation:
        """The first cycle of the first of these permutations that is not the identity."""
        for word in words:
            images = states
            for letter in word:
                self._budget.tick()
                images = [self._maps[letter][state] for state in images]
            moved = {s: image for s, image in zip(states, images, strict=True) if s != image}
            if moved:
                break
        cycle = [min(moved)]
        while moved[cycle[-1]] != cycle[0]:
            cycle.append(moved[cycle[-1]])
        return Permutation(word, cycle)

    def _tiled(
        self,
        places: Mapping[int, list[int]],
        inward: Mapping[int, list[tuple[Step, frozenset[int]]]],
        level: Level,
    ) -> dict[int, list[frozenset[int]]]:
        """The tiles of each set of an orbit. The level learns which one each step writes."""
        reached: dict[Step, frozenset[int]] = {}
        for number, states in places.items():
            place = {state: k for k, state in enumerate(states)}
            for step, image in inward[number]:
                self._budget.tick()
                reached[step] = frozenset(map(place.__getitem__, image))
        maximal: list[frozenset[int]] = []
        within = {}
        for part in sorted(dict.fromkeys(reached.values()), key=len, reverse=True):
            self._budget.check()
            within[part] = next((tile for tile in maximal if part < tile), part)
            maximal += [part] * (within[part] is part)
        # Numbered by the steps that write them, the tiles of like orbits get like numbers.
        numbers: dict[frozenset[int], int] = {}
        for step in sorted(reached, key=lambda step: (step.source == OUTSIDE, step)):
            level.writes[step] = numbers.setdefault(within[reached[step]], len(numbers))
        return {
            number: [frozenset(states[k] for k in tile) for tile in numbers]
            for number, states in places.items()
        }

    def _refine(self, level: Level, tiles: Mapping[int, list[frozenset[int]]]) -> None:
        onward = defaultdict(list)
        for step in self._steps:
            onward[step.source].append(step)
        parts: dict[tuple[int, int], StateSet] = {}
        moves, queue = [], [(OUTSIDE, 0)]
        for pair in queue:
            for step in onward[pair[0]]:
                self._budget.tick()
                if pair in parts and self._maps[step.letter].keys().isdisjoint(parts[pair].states):
                    continue
                phase, states = self.sets[step.target]
                tile = level.writes.get(step, pair[1]) if step.target in tiles else 0
                if (target := (step.target, tile)) not in parts:
                    parts[target] = StateSet(phase, tiles.get(step.target, [states])[tile])
                    queue.append(target)
                moves.append((pair, step.letter, target))
        numbers: dict[StateSet, int] = {}
        for pair in sorted(parts):
            level.refined[pair] = numbers.setdefault(parts[pair], len(numbers))
        self.sets, new = list(numbers), level.refined
        self._steps = sorted({Step(new.get(p, OUTSIDE), a, new[r]) for p, a, r in moves})
