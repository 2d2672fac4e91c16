"""The `starfree` entry of a weight file's metadata: everything about a model but its numbers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, listed, spelled
from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS

FORMAT = 1
_REQUIRED = ("format", "alphabet", "accept", "layers")
_OPTIONAL = ("bos", "eos", "at", "props", "rows", "positions", "outputs")


class Head(NamedTuple):
    mask: str
    tie: str


class Positions(NamedTuple):
    """A position table, whose row 0 belongs to position `first`."""

    kind: str  # "periodic" or "absolute"
    first: int


@dataclass(frozen=True)
class Layout:
    alphabet: tuple[str, ...]
    accept: str  # ">=0" or ">0"
    layers: tuple[tuple[Head, ...], ...]
    rows: tuple[str | None, ...]  # what each embedding row stands for
    bos: bool = False
    eos: bool = False
    at: str | None = None  # left open, it is the last position
    props: tuple[str, ...] = ()
    positions: tuple[Positions, ...] = ()
    outputs: tuple[str, ...] = ("Y",)

    def to_json(self) -> dict[str, Any]:
        optional = {
            "bos": self.bos,
            "eos": self.eos,
            "at": self.at,
            "props": list(self.props),
            "rows": self.rows != usual_rows(self.alphabet, self.bos, self.eos) and list(self.rows),
            "positions": [table._asdict() for table in self.positions],
            "outputs": self.outputs != ("Y",) and list(self.outputs),
        }
        return {
            "format": FORMAT,
            "alphabet": list(self.alphabet),
            "accept": self.accept,
            "layers": [{"heads": [head._asdict() for head in heads]} for heads in self.layers],
            **{key: value for key, value in optional.items() if value},
        }


def usual_rows(alphabet: tuple[str, ...], bos: bool, eos: bool) -> tuple[str, ...]:
    return (alphabet or (NO_SYMBOL,)) + ("BOS",) * bos + ("EOS",) * eos


def read_layout(entry: object) -> Layout:
    version = entry.get("format") if isinstance(entry, Mapping) else None
    if type(version) is int and version > FORMAT:
        message = f"this file has format {version}, and this starfree reads format {FORMAT}"
        raise InputError(message, "upgrade starfree")
    given = _object(entry, "the metadata", _REQUIRED, _OPTIONAL)
    _choice(version, "format", [FORMAT])
    alphabet = _names(given["alphabet"], "alphabet", input_limits.SYMBOLS)
    if markers := set(alphabet).intersection(MARKERS):
        raise InputError(f"{min(markers)} is not a symbol", 'set "bos" or "eos" to true instead')
    bos, eos = (_choice(given.get(key, False), key, (True, False)) for key in ("bos", "eos"))
    outputs = _names(given.get("outputs", ["Y"]), "outputs", input_limits.DEFINITIONS)
    if not outputs:
        raise InputError("outputs must name at least one row")
    usual = usual_rows(alphabet, bos, eos)
    layers, tables = (
        _list(given["layers"], "layers"),
        _list(given.get("positions", []), "positions"),
    )
    return Layout(
        alphabet,
        _choice(given["accept"], "accept", (">=0", ">0")),
        tuple(_heads(layer, f"layers.{k}") for k, layer in enumerate(layers)),
        _rows(given.get("rows", usual), usual),
        bos,
        eos,
        _choice(given["at"], "at", ("first", "last")) if "at" in given else None,
        _names(given.get("props", []), "props", input_limits.PROPOSITIONS),
        tuple(_positions(table, f"positions.{k}") for k, table in enumerate(tables)),
        outputs,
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


def _heads(layer: object, where: str) -> tuple[Head, ...]:
    heads = []
    for k, head in enumerate(_list(_object(layer, where, ("heads",))["heads"], f"{where}.heads")):
        place = f"{where}.heads.{k}"
        given = _object(head, place, Head._fields)
        mask = _choice(given["mask"], f"{place}.mask", MASKS)
        heads.append(Head(mask, _choice(given["tie"], f"{place}.tie", ("leftmost", "rightmost"))))
    return tuple(heads)


def _positions(table: object, where: str) -> Positions:
    given = _object(table, where, Positions._fields)
    if type(given["first"]) is not int or abs(given["first"]) > input_limits.NUMBER:
        raise InputError(
            f"{where}.first must be a whole number; the limit is {input_limits.NUMBER:,}"
        )
    return Positions(
        _choice(given["kind"], f"{where}.kind", ("periodic", "absolute")), given["first"]
    )
