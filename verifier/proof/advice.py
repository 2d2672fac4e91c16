"""Chooses the shortcuts of a certificate, as the engines' own lowering would.

The auditor's circuit must not gain a node here, or an audit would number the rest otherwise.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from starfree.circuit import graph
from starfree.circuit.extremes import monotone_order
from starfree.circuit.from_brasp import TooManyCases
from starfree.circuit.symbol_sets import SymbolSets
from starfree.core.words import Signature
from starfree.proof.auditor.certificate import Lemma, Refused
from starfree.proof.auditor.circuit import FALSE, Circuit
from starfree.proof.auditor.lemmas import check_lemmas
from starfree.proof.auditor.pairs import Pairs
from starfree.proof.bridge import Bridge


class Adviser:
    """The auditor's `Advice`. `shortcuts` is the certificate's record of what it has said."""

    def __init__(self, signature: Signature, most_cases: float) -> None:
        """It raises `TooManyCases` if a score has more, beyond two for each symbol."""
        self._most_cases = most_cases
        self.shortcuts: list[dict[str, Any]] = []
        self._signature = signature
        self._asked = 0
        self._exclusions: _Exclusions | None = None

    def __call__(self, pairs: Pairs, score: int, anchored: bool, reads_j: bool) -> dict[str, Any]:
        if taken := self._chosen(pairs, score, anchored, reads_j):
            self.shortcuts.append({"score": self._asked, **taken})
        self._asked += 1
        return taken

    def _chosen(self, pairs: Pairs, score: int, anchored: bool, reads_j: bool) -> dict[str, Any]:
        limits, at_i = pairs.budget.configuration.circuit, pairs.parts([score], "i")
        spare = 2 * len(self._signature.symbols)
        few = limits.few_cases + spare
        if 2 ** (len(at_i) + 1) <= few or (outline := _Outline(pairs, score)).fits(few, ()):
            return {}
        self._exclusions = self._exclusions or _Exclusions(pairs.circuit, self._signature)
        lemmas = self._exclusions.among([pairs.nodes[part >> 1][1] for part in at_i])
        exclusive = lemmas[-1][1] if lemmas else []
        if not outline.fits(few, exclusive):
            if anchored:
                return {"anchor": True}
            if not reads_j and (key := outline.key(limits.max_key_bits)):
                return {"key": key}
            most = self._most_cases + spare
            if most < math.inf and not outline.fits(most, exclusive):
                raise TooManyCases
        return {"exclusions": lemmas} if lemmas else {}


class _Outline:
    """A score in a graph of its own, with a free node for each part."""

    def __init__(self, pairs: Pairs, score: int) -> None:
        self._pairs, self._graph = pairs, graph.Circuit(Signature((), ()), pairs.budget)
        self._image = image = {FALSE: graph.FALSE}  # by literal of `pairs`
        self._parts: dict[str, dict[int, int]] = {"i": {}, "j": {}}  # their literals, by image
        for node in filter(None, pairs.cone([score])):
            op, a, b = pairs.nodes[node]
            made = self._graph.conjoin(image[a], image[b]) if op == "and" else self._graph.latch()
            image[2 * node], image[2 * node + 1] = made, graph.negate(made)
            if op != "and":
                self._parts[op][made] = a
        self._score = image[score]

    def fits(self, most: float, exclusive: Sequence[Sequence[int]]) -> bool:
        """Whether it has at most so many cases, if these pairs of literals never hold together."""
        outlines, at_i, excluded = self._graph, self._parts["i"], defaultdict[int, list[int]](list)
        for a, b in exclusive:
            excluded[a].append(b)
            excluded[b].append(a)
        cases, stack = set[int](), [self._score]
        while stack and len(cases) <= most:
            if (case := stack.pop()) not in cases:
                cases.add(case)
                for literal in [at_i[k] for k in outlines.support(case) if k in at_i][:1]:
                    stack += (self._assuming(case, k, excluded[k]) for k in (literal, literal ^ 1))
        return len(cases) <= most

    def _assuming(self, case: int, true: int, false: Sequence[int]) -> int:
        """The case where these literals of the circuit are true and false at i."""
        known = {self._pairs.part("i", literal): FALSE for literal in false}
        values = graph.NodeMap(self._graph)
        for part, value in (known | self._pairs.implied(self._pairs.part("i", true))).items():
            if part in self._image:
                values[self._image[part]] = graph.negate(graph.FALSE, value != FALSE)
        return self._graph.composed(self._graph, case, values)

    def key(self, most_bits: int) -> list[int]:
        """Literals of the circuit that spell a number with which the score grows, if any do."""
        at_j = self._parts["j"]
        order = len(at_j) <= most_bits and monotone_order(self._graph, self._score, list(at_j))
        return [at_j[graph.node_of(bit)] ^ (bit not in at_j) for bit in order or ()]


class _Exclusions:
    """Finds literals that speak of different symbols at one position, and proves that."""

    def __init__(self, circuit: Circuit, signature: Signature) -> None:
        self._circuit, self._bridge = circuit, Bridge(circuit, signature)
        self._sets = SymbolSets(self._bridge.theirs)
        self._lookups, self._listed = set[int](), 0  # among so many of the circuit's nodes

    def among(self, parts: Sequence[int]) -> list[Lemma]:
        """Lemmas, the last of which has pairs of these literals or their negations.

        The earlier ones say the same of the lookups that those read, and so on down.
        """
        circuit, nodes = self._circuit, self._circuit.nodes
        new, self._listed = range(self._listed, len(nodes)), len(nodes)
        self._lookups.update(node for node in new if nodes[node][0] in graph.LOOKUPS)
        lemmas, levels = list[Lemma](), [("here", parts)]
        for start, literals in levels:  # which grow
            if cubes := self._exclusive_pairs(literals):
                lemmas.insert(0, (start, cubes))
                read = {k if start == "here" else nodes[k >> 1][2] for cube in cubes for k in cube}
                below = circuit.cone(read, self._lookups)
                for side, end in (("before", "left"), ("after", "right")):
                    levels.append((end, [2 * node for node in below if nodes[node][0] == side]))
        try:
            check_lemmas(circuit, lemmas)
        except Refused:  # it takes more than facts about pairs
            return []
        return lemmas

    def _exclusive_pairs(self, positive: Sequence[int]) -> list[list[int]]:
        literals, cubes = [k ^ sign for k in positive for sign in (0, 1)], []
        images = self._bridge.load(literals)
        for (a, x), (b, y) in combinations(zip(literals, images, strict=True), 2):
            self._circuit.budget.tick()
            if a != b ^ 1 and self._sets.exclude(x, y):
                cubes.append([a, b])
        return cubes
