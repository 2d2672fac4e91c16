"""Changes of one field of a layout that might explain a mismatch with `forward`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from starfree.languages.brasp.program import MASKS
from starfree.models.activations import ACTIVATIONS
from starfree.models.format.layout import Layout


def variants(layout: Layout) -> Iterator[tuple[str, Layout]]:
    """The layouts that are one slip away, each with the name of the change."""
    seen = {layout}
    for change, other in (*_of_reading(layout), *_of_heads(layout), *_of_layers(layout)):
        if other not in seen:
            seen.add(other)
            yield change, other


def _of_reading(layout: Layout) -> Iterator[tuple[str, Layout]]:
    at = "last" if layout.at == "first" else "first"
    yield f'at="{at}"', replace(layout, at=at)
    accept = ">0" if layout.accept == ">=0" else ">=0"
    yield f'accept="{accept}"', replace(layout, accept=accept)
    for k, table in enumerate(layout.positions):
        for first in (table.first - 1, table.first + 1):
            tables = list(layout.positions)
            tables[k] = table._replace(first=first)
            yield f"first={first} in positions.{k}", replace(layout, positions=tuple(tables))


def _of_heads(layout: Layout) -> Iterator[tuple[str, Layout]]:
    heads = [(n, k) for n, layer in enumerate(layout.layers) for k in range(len(layer.heads))]
    groups = {"every head": heads}
    for number, k in heads:
        groups[f"layers.{number}"] = [head for head in heads if head[0] == number]
        groups[f"layers.{number}.heads.{k}"] = [(number, k)]
    for key, values in (("tie", ("leftmost", "rightmost")), ("mask", tuple(MASKS))):
        for place, group in sorted(groups.items(), key=lambda item: -len(item[0])):
            for value in values:
                change: dict[str, Any] = {key: value}
                edited = [list(layer.heads) for layer in layout.layers]
                for number, k in group:
                    if getattr(head := edited[number][k], key):  # softmax has no tie to change
                        edited[number][k] = head._replace(**change)
                pairs = zip(layout.layers, edited, strict=True)
                layers = tuple(layer._replace(heads=tuple(new)) for layer, new in pairs)
                yield f'{key}="{value}" in {place}', replace(layout, layers=layers)


def _of_layers(layout: Layout) -> Iterator[tuple[str, Layout]]:
    if layout.real_step is None:
        return
    for activation in ACTIVATIONS:
        layers = tuple(layer._replace(activation=activation) for layer in layout.layers)
        yield f'activation="{activation}"', replace(layout, layers=layers)
    for place in ("before", "after"):
        layers = tuple(
            layer._replace(
                attention_norm=layer.attention_norm and layer.attention_norm._replace(place=place),
                ffn_norm=layer.ffn_norm and layer.ffn_norm._replace(place=place),
            )
            for layer in layout.layers
        )
        yield f'norm_place="{place}"', replace(layout, layers=layers)
