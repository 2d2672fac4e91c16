"""Reads an automaton. The content tells its format, so that a pipe or an RPC need not name it."""

from __future__ import annotations

import re

from starfree.core.options import Options
from starfree.languages.spec import Spec
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

_OPENING = re.compile(r"\s*+(?:(?P<json>\{)|(?P<hoa>(?:/\*(?s:.*?))?HOA:)|(?P<att>[0-9]))?")


def read(source: Source, options: Options, budget: Budget) -> Spec:
    opening = _OPENING.match(source.text)
    assert opening is not None
    form, extension = opening.lastgroup, source.name.lower().rpartition(".")[2]
    if form in (None, "att") and extension in ("json", "hoa", "att"):
        form = extension
    if form == "hoa":
        from starfree.languages.dfa.hoa_reader import read_hoa

        return read_hoa(source, options, budget)
    if form == "att":
        from starfree.languages.dfa.att_reader import read_att

        return read_att(source, options, budget)
    from starfree.languages.dfa.json_reader import read_json

    return read_json(source, budget)
