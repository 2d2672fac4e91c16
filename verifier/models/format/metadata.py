"""Reads the `starfree` entry of a weight file's metadata into a `Layout`, and checks it."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, listed, spelled
from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS
from starfree.models.activations import ACTIVATIONS
from starfree.models.format.layout import (
    FLOAT_TYPES,
    FORMAT,
    NORMS,
    OUTER_NORMS,
    HeadLayout,
    LayerLayout,
    Layout,
    NormLayout,
    Positions,
    usual_rows,
)

_REQUIRED = ("format", "alphabet", "accept", "layers")
_OPTIONAL: tuple[str, ...] = ("bos", "eos", "at", "props", "rows", "positions", "outputs")
_OPTIONAL += ("projection", "mean", "hidden", *OUTER_NORMS)
_OPTIONAL += ("tokens", "has_verdict", "context", "stored_as")


def read_layout(entry: object) -> Layout:
    version = entry.get("format") if isinstance(entry, Mapping) else None
    if type(version) is int and version > FORMAT:
        message = f"this file has format {version}, and this starfree reads up to format {FORMAT}"
        raise InputError(message, "upgrade starfree")
    given = _object(entry, "the metadata", _REQUIRED, _OPTIONAL)
    version = _choice(version, "format", range(1, FORMAT + 1))
    alphabet = _names(given["alphabet"], "alphabet", input_limits.SYMBOLS)
    if markers := set(alphabet).intersection(MARKERS):
        raise InputError(f"{min(markers)} is not a symbol", 'set "bos" or "eos" to true instead')
    bos, eos, mean = (_flag(given, key) for key in ("bos", "eos", "mean"))
    norms: dict[str, Any] = {key: _norm(given.get(key), key, placed=False) for key in OUTER_NORMS}
    outputs, categories, two_classes = _outputs(given.get("outputs", ["Y"]))
    usual = usual_rows(alphabet, bos, eos)
    layers, tables = (_list(given.get(key, []), key) for key in ("layers", "positions"))
    layout = Layout(
        alphabet,
        _choice(given["accept"], "accept", (">=0", ">0")),
        tuple(_layer(layer, f"layers.{k}") for k, layer in enumerate(layers)),
        _rows(given.get("rows", usual), usual),
        bos,
        eos,
        _choice(given["at"], "at", ("first", "last")) if "at" in given else None,
        _names(given.get("props", []), "props", input_limits.PROPOSITIONS),
        tuple(_positions(table, f"positions.{k}") for k, table in enumerate(tables)),
        outputs,
        categories,
        projection=_flag(given, "projection"),
        mean=mean,
        hidden=_choice(given["hidden"], "hidden", ACTIVATIONS) if "hidden" in given else None,
        two_classes=two_classes,
        **norms,
    )
    layout = _with_reading(layout, given)
    for needed, feature in layout.newer_features():
        if needed > version:
            hint = f'set "format" to {layout.format}'
            raise InputError(f"format {version} cannot hold {feature}", hint)
    return layout


def _with_reading(layout: Layout, given: Mapping[str, Any]) -> Layout:
    tokens = _names(given.get("tokens", []), "tokens", input_limits.DEFINITIONS)
    if tokens and not set(layout.alphabet) <= set(tokens):
        raise InputError("tokens must name every symbol of the alphabet")
    context, least = given.get("context"), max(1, layout.bos + layout.eos)
    if context is not None and (type(context) is not int or context < least):
        raise InputError(f"context must be a whole number, {least} or more")
    stored_as = given.get("stored_as") and _choice(given["stored_as"], "stored_as", FLOAT_TYPES)
    has_verdict = _choice(given.get("has_verdict", True), "has_verdict", (True, False))
    return replace(
        layout, tokens=tokens, has_verdict=has_verdict, context=context, stored_as=stored_as or None
    )


def _outputs(value: object) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]], tuple[str, ...]]:
    """The names of all outputs, the values of the categorical ones, and those of two classes."""
    given = _list(value, "outputs")
    objects = {
        k: _object(item, f"outputs.{k}", ("name", "classes" if "classes" in item else "values"))
        for k, item in enumerate(given)
        if isinstance(item, Mapping)
    }
    spellings = [objects[k]["name"] if k in objects else item for k, item in enumerate(given)]
    if not (names := _names(spellings, "outputs", input_limits.DEFINITIONS)):
        raise InputError("outputs must name at least one row")
    categories, two_classes = {}, []
    for k, item in objects.items():
        if "classes" in item:
            _choice(item["classes"], f"outputs.{k}.classes", (2,))
            two_classes.append(names[k])
            continue
        values = _list(item["values"], f"outputs.{k}.values")
        texts = tuple(text for text in values if isinstance(text, str))
        if not 0 < len(set(texts)) == len(values):
            raise InputError(f"outputs.{k}.values must be one or more different strings")
        categories[names[k]] = texts
    return names, categories, tuple(two_classes)


def _layer(layer: object, where: str) -> LayerLayout:
    given = _object(layer, where, ("heads",), LayerLayout._fields[1:])
    heads = _list(given["heads"], f"{where}.heads")
    result = LayerLayout(
        tuple(_head(head, f"{where}.heads.{k}") for k, head in enumerate(heads)),
        _choice(given.get("activation", "relu"), f"{where}.activation", ACTIVATIONS),
        _norm(given.get("attention_norm"), f"{where}.attention_norm"),
        _norm(given.get("ffn_norm"), f"{where}.ffn_norm"),
        *(_flag(given, key, f"{where}.") for key in ("gated", "parallel")),
    )
    if result.parallel and any(norm.place == "after" for norm in result.norms.values()):
        raise InputError(f'{where} has parallel blocks, so its norms must be placed "before"')
    return result


def _flag(given: Mapping[str, Any], key: str, where: str = "") -> bool:
    return bool(_choice(given.get(key, False), f"{where}{key}", (True, False)))


def _head(head: object, where: str) -> HeadLayout:
    given = _object(head, where, ("mask",), ("attention", "tie", "scale", "slope", "rotary"))
    mask = _choice(given["mask"], f"{where}.mask", MASKS)
    kind = _choice(given.get("attention", "hard"), f"{where}.attention", ("hard", "softmax"))
    for key in ("scale", "slope", "rotary") if kind == "hard" else ("tie",):
        if key in given:
            hint = 'a head has a tie, or else "attention": "softmax" with a scale and a slope'
            raise InputError(f"{where} has {kind} attention, which takes no {key}", hint)
    if (needed := "tie" if kind == "hard" else "scale") not in given:
        raise InputError(f"{where} lacks the key {needed}")
    if kind == "hard":
        return HeadLayout(mask, _choice(given["tie"], f"{where}.tie", ("leftmost", "rightmost")))
    scale, slope = (_real(given.get(key, 0), f"{where}.{key}") for key in ("scale", "slope"))
    frequencies = enumerate(_list(given.get("rotary", []), f"{where}.rotary"))
    rotary = tuple(_real(frequency, f"{where}.rotary.{k}") for k, frequency in frequencies)
    return HeadLayout(mask, None, scale, slope, rotary)


def _norm(norm: object, where: str, placed: bool = True) -> NormLayout | None:
    if norm is None:
        return None
    given = _object(norm, where, ("kind", "eps", "place") if placed else ("kind", "eps"))
    if (eps := _real(given["eps"], f"{where}.eps")) < 0:
        raise InputError(f"{where}.eps must not be negative; it is {eps}")
    place = _choice(given.get("place", "before"), f"{where}.place", ("before", "after"))
    return NormLayout(_choice(given["kind"], f"{where}.kind", NORMS), eps, place)


def _real(value: object, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{where} must be a number; it is {value!r:.60}")
    if not abs(value) <= sys.float_info.max:
        raise InputError(f"{where} must be finite")
    return float(value)


def _positions(table: object, where: str) -> Positions:
    given = _object(table, where, Positions._fields)
    if type(given["first"]) is not int or abs(given["first"]) > input_limits.NUMBER:
        raise InputError(
            f"{where}.first must be a whole number; the limit is {input_limits.NUMBER:,}"
        )
    return Positions(
        _choice(given["kind"], f"{where}.kind", ("periodic", "absolute")), given["first"]
    )


def _object(
    value: object, where: str, required: tuple[str, ...], optional: tuple[str, ...] = ()
) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be an object with the keys {', '.join(required)}")
    for key in value:
        if key not in required + optional:
            hint = suggestion(str(key), required + optional)
            raise InputError(f"{where} has the unknown key {spelled(str(key))}", hint)
    for key in required:
        if key not in value:
            raise InputError(f"{where} lacks the key {key}")
    return value


def _list(value: object, where: str) -> list[object]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{where} must be a list")
    return list(value)


def _choice(value: object, where: str, choices: Collection[object]) -> Any:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        wanted = ", ".join(str(choice).lower() for choice in choices)
        raise InputError(f"{where} must be one of {wanted}; it is {value!r:.60}")
    return value


def _names(value: object, where: str, limit: int) -> tuple[str, ...]:
    if len(given := _list(value, where)) > limit:
        raise InputError(f"the limit for {where} is {limit:,} names")
    names: dict[str, None] = {}
    for item in given:
        try:
            name = checked(item)
        except InputError as error:
            raise InputError(f"in {where}: {error.message}") from None
        if name in names:
            raise InputError(f"{where} has {spelled(name)} twice")
        names[name] = None
    return tuple(names)


def _rows(value: object, usual: tuple[str, ...]) -> tuple[str | None, ...]:
    given = _list(value, "rows")
    named = iter(_names([r for r in given if r not in (None, NO_SYMBOL)], "rows", len(given)))
    rows = tuple(None if r is None else NO_SYMBOL if r == NO_SYMBOL else next(named) for r in given)
    if sorted(row for row in rows if row is not None) != sorted(usual):
        hint = "null marks a row that is not used"
        raise InputError(f"rows must name each of {listed(usual)} once, and nothing else", hint)
    return rows
