"""Reverses formulas: the result is true of a word when the original is true of its mirror image."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.core.errors import Undecided
from starfree.logic.dag import FormulaDag, Ref

_OTHER_END = {"first": "last", "last": "first"}


def mirrored(dag: FormulaDag, roots: Sequence[Ref]) -> tuple[FormulaDag, list[Ref]]:
    """Raises `Undecided` on MOD, which counts from the left only."""
    mirror = FormulaDag(dag.budget)
    literals = {0: 0}  # index -> the literal of its image

    def image(ref: Ref) -> Ref:
        return literals[ref[0] >> 1] ^ ref[0] & 1, ref[1]

    for index in dag.below(roots):
        op, label, operands, arity = dag.nodes[index]
        if op == "mod":
            raise Undecided("a MOD predicate has no mirror image")
        if op == "nearest":
            label = (not label[0], label[1])
        elif op in ("order", "offset"):
            label = (op == "order") - label
        if index:
            mask, images = (1 << arity) - 1, tuple(map(image, operands))
            literal, _ = mirror.make(_OTHER_END.get(op, op), label, mask, images)
            literals[index] = literal ^ (op == "order")
    return mirror, [image(root) for root in roots]
