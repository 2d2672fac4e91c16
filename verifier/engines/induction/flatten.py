"""Any proof of the induction engine, as one list of lemmas about the circuit that it was given.

IC3 works on the one-way form of a copy of that circuit, which may be reduced and mirrored. Here the
copy's nodes are added to the original, with a lemma that ties each to the node that it came from,
and the invariant becomes one more lemma. Whoever checks the list trusts none of those steps.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, Circuit, End, NodeMap
from starfree.circuit.kernel._kernel import Lemma, differences
from starfree.core.errors import InternalError
from starfree.engines.evidence import Evidence, SearchedDepth
from starfree.engines.induction.evidence import Invariant, OrderedLemmas
from starfree.engines.miter import Miter

_Image: TypeAlias = NodeMap | range  # a range maps each literal to itself
_START: dict[str, End] = {"before": "left", "after": "right"}  # of an induction on such a node
_OTHER_END: dict[End | None, End | None] = {"left": "right", "right": "left", None: None}


def flattened(proof: Evidence, miter: Miter) -> OrderedLemmas:
    """The lemmas rule out a counterexample, unless `rest` says that bounded search did the rest."""
    circuit, flat = miter.circuit, _Flattening(miter.circuit)
    rest: Evidence | None = proof
    while isinstance(rest, OrderedLemmas):
        flat.add(rest.circuit, rest.lemmas)
        rest = rest.rest
    if isinstance(rest, SearchedDepth):
        return OrderedLemmas(circuit, tuple(flat.lemmas), (), rest)
    if isinstance(rest, Invariant):
        flat.add(rest.system.source, _two_way(rest))
    elif rest is not None:
        raise InternalError(f"a proof by {type(rest).__name__} is not a list of lemmas")
    claims = ((circuit.at_end(miter.fails),),)
    return OrderedLemmas(circuit, (*flat.lemmas, Lemma(claims, "right")), claims)


def _two_way(invariant: Invariant) -> list[Lemma]:
    """The invariant as lemmas about the circuit of which IC3 had the one-way form."""
    system = invariant.system
    circuit = system.source
    started = circuit.nearest("before", TRUE, TRUE)
    image = NodeMap(system.circuit)
    for latch, (literal, is_previous) in system.meanings.items():
        if is_previous and literal != TRUE:  # an `after` node: what it read from here on
            hit, value = circuit.operands(literal)
            literal = circuit.choose(hit, value, literal)
        image[latch] = circuit.conjoin(started, literal) if is_previous else literal
    cubes = (tuple(circuit.composed(system.circuit, k, image) for k in c) for c in invariant.cubes)
    lemmas = [Lemma(cubes, "left")]
    if invariant.backward:  # the literal says "so far": false at the end, it is false everywhere
        lemmas.append(Lemma([(system.literal,)], "right"))
    return lemmas


class _Flattening:
    """Collects lemmas about a circuit and its copies, in terms of that circuit."""

    def __init__(self, circuit: Circuit) -> None:
        self.lemmas: list[Lemma] = []
        self._top = circuit
        self._copies: dict[Circuit, tuple[_Image, bool]] = {circuit: (range(2**31), False)}

    def add(self, circuit: Circuit, lemmas: Iterable[Lemma]) -> None:
        if circuit is self._top:
            self.lemmas += lemmas
            return
        image, mirrored = self._embedded(circuit)
        for lemma in lemmas:
            cubes = (tuple(image[k] for k in cube) for cube in lemma.cubes)
            self.lemmas.append(Lemma(cubes, _OTHER_END[lemma.start] if mirrored else lemma.start))

    def _embedded(self, copy: Circuit) -> tuple[_Image, bool]:
        """Where each node of a copy is in the top circuit, and whether the copy is mirrored."""
        top = self._top
        if copy in self._copies:
            return self._copies[copy]
        if copy.origin is None:
            raise InternalError("a proof is about a circuit of unknown origin")
        source, copied, mirror = copy.origin
        outer, source_mirrored = self._embedded(source)
        mirrored = source_mirrored ^ mirror
        originals = [node for node in source.nodes() if node in copied]
        image = NodeMap(copy, [FALSE])
        for latch in source.having(originals, "latch"):
            image[copied[latch]] = outer[latch]
        for node in copy.nodes():
            top.budget.tick()
            op, operands = copy.op(node), [image[k] for k in copy.operands(node)]
            if op in LOOKUPS:
                image[node] = top.nearest(LOOKUPS[LOOKUPS.index(op) ^ mirrored], *operands)
            elif op == "and":
                image[node] = top.conjoin(*operands)
            elif op in ("symbol", "prop"):
                image[node] = (top.symbol if op == "symbol" else top.prop)(copy.name(node))
        for node in originals:
            old, new = outer[node], image[copied[node]]
            if old != new:
                start = _START.get(source.op(node))
                start = _OTHER_END[start] if source_mirrored else start
                self.lemmas.append(Lemma(differences(old, new), start))
        self._copies[copy] = image, mirrored
        return image, mirrored
