"""What `info` found about a language, as text for people."""

from __future__ import annotations

from starfree.core.names import listed
from starfree.results.descriptions import Info
from starfree.results.text import joined


def show_info(info: Info) -> str:
    lines = [f"{name:18}{value}" for name, value in info_rows(info).items()]
    return joined([*lines, *(f"note: {note}" for note in info.notes)])


def info_rows(info: Info) -> dict[str, object]:
    rows = {
        "kind": info.kind,
        "alphabet": listed(info.alphabet),
        "propositions": listed(info.props) if info.props else None,
        "empty word": "has a verdict" if info.empty_word else "has no verdict",
        "size": info.size,
        "attention depth": info.attention_depth,
        "quantifier depth": info.quantifier_depth,
        "states": f"unknown: {info.reason}" if info.reason else info.states,
    }
    return {name: value for name, value in rows.items() if value is not None}
