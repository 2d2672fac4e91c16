"""Sentences of the formula DAG to their minimal DFAs.

The outermost connectives become products. Under them are quantified sentences, for which there are
up to three constructions: `bottom_up`, `top_down` and `progression`. Each is exponentially better
than the others on some inputs, so those that apply take turns until one is done.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from starfree.automata.graphs import reachable
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.logic.dag import FormulaDag, Ref
from starfree.runtime.progress import pace
from starfree.translate.dag_to_dfa.bottom_up import BottomUp
from starfree.translate.dag_to_dfa.contest import Construction, Pace, race
from starfree.translate.dag_to_dfa.progression import progress
from starfree.translate.dag_to_dfa.top_down import substitute

_AHEAD_ONLY, _ONE_VARIABLE, _GENERAL = range(3)


def dag_to_automata(
    dag: FormulaDag, roots: Sequence[Ref], tracks: Tracks, empty: bool | None = None
) -> list[Automaton]:
    """An automaton for each sentence.

    Its verdict on the empty word is arbitrary, but will be `empty` where that saves a product.
    """
    compiler = _SentenceCompiler(dag, roots, tracks, empty)
    return [compiler.automaton(root) for root in roots]


class _SentenceCompiler:
    """Finds which fragment of the logic each node is in, and so which constructions apply."""

    def __init__(
        self, dag: FormulaDag, roots: Sequence[Ref], tracks: Tracks, empty: bool | None
    ) -> None:
        self.dag = dag
        self.tracks = tracks
        self.settings = dag.budget.configuration.constructions
        self.bottom_up = BottomUp(dag, roots, tracks, empty)
        self.fragment: dict[int, int] = {}
        self.props: dict[int, int] = {}  # those that a subformula reads, as a bit mask
        for index in dag.below(roots):
            dag.budget.tick()
            op, label, operands, arity = dag.nodes[index]
            looks_back = op == "exists" or (op == "nearest" and label[0])
            fragment = _ONE_VARIABLE if looks_back else _AHEAD_ONLY
            if arity > 1 or op == "mod":
                fragment = _GENERAL
            props = 1 << tracks.of_prop[label] - tracks.first_prop if op == "prop" else 0
            for literal, _ in operands:
                fragment = max(fragment, self.fragment[literal >> 1])
                props |= self.props[literal >> 1]
            self.fragment[index], self.props[index] = fragment, props

    def automaton(self, root: Ref) -> Automaton:
        parts = self.parts(root)
        by_parts = partial(self.by_parts, root, parts)
        if not self.is_one_piece(root, parts):
            return by_parts(pace)
        whole = partial(progress, self.dag, root, self.tracks)
        return self.quickest([whole, by_parts])

    def quickest(self, constructions: Sequence[Construction]) -> Automaton:
        if self.settings.only is None:
            return race(constructions, self.dag.budget)
        return constructions[self.settings.only % len(constructions)](lambda _: None)

    def parts(self, root: Ref) -> dict[int, int]:
        """The sentences just under the outermost connectives, and the fragments of their bodies."""
        dag, nodes = self.dag, self.dag.nodes
        outer = reachable(
            [root[0] >> 1], lambda k: [] if nodes[k].op == "exists" else dag.children(k), dag.budget
        )
        return {k: self.fragment[dag.children(k)[0]] for k in outer if nodes[k].op == "exists"}

    def is_one_piece(self, root: Ref, parts: dict[int, int]) -> bool:
        """Whether to try progression on the whole Boolean combination.

        That pays if one part reads most of the propositions: each product would walk all of its
        diagrams.
        """
        count = self.props[root[0] >> 1].bit_count()
        if count <= self.settings.many_props or len(parts) < 2:
            return False
        dominant = any(2 * self.props[part].bit_count() > count for part in parts)
        return dominant and max(parts.values()) == _AHEAD_ONLY

    def by_parts(self, root: Ref, parts: dict[int, int], pace: Pace) -> Automaton:
        dag, tracks, bottom_up = self.dag, self.tracks, self.bottom_up
        pace(1)
        for part, fragment in sorted(parts.items()):
            if fragment == _GENERAL or not bottom_up.lacks(part):
                continue
            constructions: list[Construction] = [
                partial(substitute, dag, part, tracks),
                partial(bottom_up.build, part),
            ]
            if fragment == _AHEAD_ONLY:
                constructions.insert(0, partial(progress, dag, (2 * part, 0), tracks))
            bottom_up.settle(part, self.quickest(constructions))
        return bottom_up.result(root, pace)
