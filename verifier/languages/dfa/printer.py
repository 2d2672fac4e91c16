"""Writes an automaton as JSON or, where JSON cannot hold it, as HOA."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from starfree.core.words import Word
from starfree.languages.dfa.nfa import EMPTY_STEP, Nfa, where_true
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.dfa.table import TransitionTable


def write_table(table: TransitionTable, budget: Budget) -> str:
    symbols = table.vocabulary.symbols
    rows = ({s: table.states[row[s]] for s in symbols if s in row} for row in table.transitions)
    return _document(table, rows, budget)


def write_nfa(nfa: Nfa, budget: Budget) -> str:
    nfa.vocabulary.require_composed()
    if nfa.props or not nfa.alphabet:
        return _hoa(nfa, budget)
    return _document(nfa, _rows(nfa, budget), budget)


def _rows(nfa: Nfa, budget: Budget) -> Iterator[Mapping[str, list[str]]]:
    symbols = nfa.vocabulary.symbols
    holds = where_true(nfa.terms, Word.of_symbols(symbols), budget)
    read: dict[int | None, list[str]] = {None: [EMPTY_STEP]}  # by each guard
    for edges in nfa.edges:
        row: dict[str, list[str]] = {}
        for guard, target in edges:
            budget.tick()
            if guard is not None and guard not in read:
                read[guard] = [s for bit, s in enumerate(symbols) if holds[guard] >> bit & 1]
            for symbol in read[guard]:
                row.setdefault(symbol, []).append(nfa.states[target])
        yield row


def _document(
    automaton: TransitionTable | Nfa, rows: Iterable[Mapping[str, object]], budget: Budget
) -> str:
    states, lines = automaton.states, []
    for state, row in zip(states, rows, strict=True):
        budget.tick()
        lines.append(f"    {_json(state)}: {_json(row)}")
    fields = {
        "states": _json(states),
        "input_symbols": _json(automaton.vocabulary.symbols),
        "transitions": "{\n" + ",\n".join(lines) + "\n  }",
        "initial_state": _json(states[automaton.initial]),
        "final_states": _json([states[state] for state in sorted(automaton.final)]),
    }
    return "{\n" + ",\n".join(f'  "{key}": {value}' for key, value in fields.items()) + "\n}\n"


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() and "\\" not in text else json.dumps(value)


def _hoa(nfa: Nfa, budget: Budget) -> str:
    """Each compound guard is an alias. HOA has no empty steps, so they are closed over."""
    from starfree.automata.export.hoa import preamble

    atoms = [*(("symbol", s) for s in nfa.alphabet), *(("prop", p) for p in nfa.props)]
    numbers = {atom: str(number) for number, atom in enumerate(atoms)}
    guards = {edge.guard for edges in nfa.edges for edge in edges if edge.guard is not None}
    labels: dict[int, str] = {}
    aliases: dict[str, str] = {}
    for term in nfa.terms.below(guards, budget):
        op, operands, name, _ = nfa.terms.nodes[term]
        if op == "class":
            members = (numbers["symbol", symbol] for symbol in filter(name.has, nfa.alphabet))
            labels[term] = f"({' | '.join(members) or 'f'})"
            continue
        if not operands:  # a symbol that the alphabet was narrowed to leave out is false
            labels[term] = "t" if op == "true" else numbers.get((op, name), "f")
            continue
        labels[term], sign = f"@f{len(aliases)}", " & " if op == "and" else " | "
        aliases[labels[term]] = "!" * (op == "not") + sign.join(labels[k] for k in operands)
    lines = preamble(nfa.alphabet, nfa.props, len(nfa.states), nfa.initial, aliases)
    lines.append("--BODY--")
    one = "@one & " * bool(nfa.alphabet)
    for state in range(len(nfa.states)):
        closure = sorted(nfa.closure([state], budget))
        lines.append(f"State: {state}" + " {0}" * (not nfa.final.isdisjoint(closure)))
        edges = (edge for source in closure for edge in nfa.edges[source])
        lines += [f"[{one}{labels[guard]}] {to}" for guard, to in edges if guard is not None]
    return "\n".join([*lines, "--END--"]) + "\n"
