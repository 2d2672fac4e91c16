"""B-RASP to a masked hard-attention transformer (Angluin, Chiang and Yang, arXiv 2310.13897).

A score that is a sum of mutually exclusive products α(i)·β(j) is a dot product with the values 0
and 1. The head copies each β, and the parts of the value that read j. A block then sees whether the
score held, and chooses the value or the default. Such a sum is found, in this order, by

1. splitting the score on its parts at i, or on those at j;
2. doing so for each conjunct and adding up: the sum is greatest just where all conjuncts hold, so n
   equalities between i and j take 2n dimensions and not 2^n;
3. for any other short sum of products, a head for each product and for each two of them, which says
   whose position comes first.

An equality between a categorical value at i and one at j is such a sum as it stands: the dot
product of the two one-hot codes. A score that fits none of these is split all the same, at a cost
that can be exponential.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.program import MASKS, Attention, ProgramBase
from starfree.languages.terms import TRUE, Node
from starfree.logic.decomposition import ScoreDecomposition
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget
from starfree.translate.brasp_to_transformer.network import (
    ALWAYS,
    NEVER,
    BooleanFunction,
    Network,
    Selection,
)
from starfree.translate.brasp_to_transformer.products import Products, Sum
from starfree.translate.brasp_to_transformer.softmax import RoundedNetwork
from starfree.translate.brasp_to_transformer.tensors import network_to_weights


def brasp_to_transformer(
    source: ProgramBase, budget: Budget, softmax_up_to: int | None = None
) -> Transformer:
    """The model has all the program's outputs, under their names.

    Its attention is hard, or else softmax that is right on words of up to so many symbols.
    """
    expansion = Expansion(source, budget)
    program, compiler = expansion.program, _Compiler(expansion, softmax_up_to is not None, budget)
    for index in program.needed(budget, program.outputs):
        _, value, attention = program.operations[index]
        term = compiler.outline(value)
        made = compiler.value(term) if attention is None else compiler.operation(attention, term)
        compiler.vectors[index] = made
    outputs = {
        source.operations[output].name: {
            value: compiler.network.store(compiler.vectors[index])
            for value, index in expansion.columns[output].items()
        }
        for output in source.outputs
    }
    if softmax_up_to is None:
        return network_to_weights(compiler.network, outputs, program)
    rounding = RoundedNetwork(compiler.network)
    outputs = {
        name: {value: rounding.nearly(literal) for value, literal in literals.items()}
        for name, literals in outputs.items()
    }
    return network_to_weights(rounding.network, outputs, program, softmax_up_to)


class _Compiler(ScoreDecomposition[BooleanFunction]):
    """Turns the operations of a Boolean program, in order, into signals of a network."""

    def __init__(self, expansion: Expansion, one_way: bool, budget: Budget) -> None:
        super().__init__(expansion.program.terms, NEVER, ALWAYS, budget)
        self.one_way = one_way  # whether no head may look both ways
        self.alphabet = set(expansion.program.alphabet)
        self.equalities = expansion.equalities
        self.network = Network(budget)
        self.products = Products(self, self.network)
        self.vectors: dict[int, BooleanFunction] = {}
        self.positive: set[BooleanFunction] = set()

    def atom(self, node: Node) -> BooleanFunction:
        if node.op != "vector":
            narrowed_away = node.op == "symbol" and node.label not in self.alphabet
            return NEVER if narrowed_away else self.network.input(node.op, node.label)
        return self.network.shared(self.vectors[node.label])

    def connect(self, op: str, operands: Sequence[BooleanFunction]) -> BooleanFunction:
        if op == "not":
            return ~operands[0]
        left, right = operands
        if op in ("xor", "iff"):
            return self.network.choose(left, *((~right, right) if op == "xor" else (right, ~right)))
        if op == "and":
            return self.network.all(operands)
        return self.network.any([~left if op == "implies" else left, right])

    def is_negation(self, value: BooleanFunction) -> bool:
        if value.literal is not None:
            return bool(value.literal & 1)
        if ~value not in self.positive:
            self.positive.add(value)
        return value not in self.positive

    def is_symbol(self, value: BooleanFunction) -> bool:
        return self.network.is_symbol(value)

    def operation(self, attention: Attention, value: int) -> BooleanFunction:
        tie, mask, score, given = attention
        if given is None:
            at_eos = self.attend("rightmost", "1", TRUE, value, NEVER)
            default = self.attend(tie, mask, TRUE, value, at_eos)
        else:
            default = self.value(self.outline(given))
        for term in self.source.below([score], self.budget):
            if term in self.equalities:
                self.products.declare_equality(term, self.equalities[term])
        return self.attend(tie, mask, self.outline(score), value, default)

    def attend(
        self, tie: str, mask: str, score: int, value: int, default: BooleanFunction
    ) -> BooleanFunction:
        if self.one_way and mask == "1":
            preferred, other = ("j<=i", "i<=j") if tie == "leftmost" else ("i<=j", "j<=i")
            if score != TRUE:
                default = self.attend(tie, other, score, value, default)
            mask = preferred
        settings = self.network.settings
        few, many = settings.whole_score_splits, settings.conjunct_splits + 2 * len(self.alphabet)
        conjuncts = self.products.conjuncts(score)
        attempts = [(conjuncts, many)]
        if self.products.equalities.keys().isdisjoint(conjuncts):
            attempts.insert(0, ([score], few))
        for parts, most in attempts:
            sums = [self.products.exclusive(part, most) for part in parts]
            if all(sums):
                return self.by_sums(tie, mask, [s for s in sums if s], value, default)
        if score > TRUE and (products := self.products.multiplied_out(score)):
            return self.by_contest(tie, mask, products, value, default)
        sums = [self.products.exclusive(part, math.inf) for part in conjuncts]
        return self.by_sums(tie, mask, [s for s in sums if s], value, default)

    def head(self, tie: str, mask: str, products: Sum) -> Selection:
        store = self.network.store
        useful = ((store(a), store(b)) for a, b in products if b != ALWAYS and NEVER not in (a, b))
        return Selection(tie, mask, tuple(useful))

    def fetch(self, head: Selection, value: BooleanFunction) -> BooleanFunction:
        return (
            value if value == ALWAYS and MASKS[head.mask].here else self.network.fetch(head, value)
        )

    def by_sums(
        self, tie: str, mask: str, sums: list[Sum], value: int, default: BooleanFunction
    ) -> BooleanFunction:
        """Attention whose score is the conjunction of these sums of exclusive products."""
        network = self.network
        fetch = partial(self.fetch, self.head(tie, mask, [pair for s in sums for pair in s]))
        keys = {b for s in sums for _, b in s}

        def held(key: BooleanFunction) -> BooleanFunction:
            # One copy serves a function and its negation.
            if key.literal not in (0, 1) and ~key in keys and self.is_negation(key):
                return network.all([fetch(ALWAYS), ~fetch(~key)])
            return fetch(key)

        found = network.all(network.any_exclusive([(a, held(b)) for a, b in s]) for s in sums)
        return network.choose(found, self.value(value, fetch), default)

    def by_contest(
        self, tie: str, mask: str, products: Sum, value: int, default: BooleanFunction
    ) -> BooleanFunction:
        """Attention whose score is the disjunction of these products."""
        network, found, values = self.network, [], []
        keys = [network.stored(b) for _, b in products]
        for (a, _), key in zip(products, keys, strict=True):
            fetch = partial(self.fetch, self.head(tie, mask, [(ALWAYS, key)]))
            found.append(network.all([a, fetch(key)]))
            wins = [found[-1], self.value(value, fetch)]
            for (rival, _), other in zip(products, keys, strict=True):
                either = network.any([key, other])
                first = self.fetch(self.head(tie, mask, [(ALWAYS, either)]), key)
                wins.append(network.any([~rival, first]))
            values.append(network.all(wins))
        return network.choose(network.any(found), network.any(values), default)
