"""A DFA in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from starfree.automata.dfa import Dfa
from starfree.automata.export.labels import GuardFormulas
from starfree.automata.guards import ANY_LETTER, Guards
from starfree.core.errors import printable
from starfree.core.names import spelled
from starfree.runtime.budget import Budget

# Graphviz reads both backslash escapes and HTML entities in a label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})
_PIECE = 2_000  # characters; Graphviz limits the length of one quoted string


def write_dot(dfa: Dfa, budget: Budget) -> str:
    guards = Guards(dfa, budget)
    labels = GuardFormulas(guards)
    lines = _opening(0, dfa.accepting)
    written: dict[int, str] = {}
    for state in range(dfa.states):
        for target, guard in guards.edges(state).items():
            budget.tick()
            if guard not in written:
                written[guard] = _quoted(edge_label(guard, guards, labels))
            lines.append(f"{state} -> {target} [label={written[guard]}]")
    return _graph(lines)


def table_dot(
    names: Sequence[str], rows: Sequence[Mapping[str, int]], initial: int, final: Iterable[int]
) -> str:
    """A DFA as it was written, with the names of its states."""
    lines = _opening(initial, sorted(final))
    for state, (name, row) in enumerate(zip(names, rows, strict=True)):
        lines.append(f"{state} [label={_quoted(printable(name) or ' ')}]")
        edges: dict[int, list[str]] = {}
        for symbol, target in row.items():
            edges.setdefault(target, []).append(spelled(symbol))
        lines += [f"{state} -> {k} [label={_quoted(', '.join(on))}]" for k, on in edges.items()]
    return _graph(lines)


def _opening(initial: int, final: Iterable[int]) -> list[str]:
    lines = ["rankdir=LR", "node [shape=circle]", 'start [shape=none, label=""]']
    return [*lines, f"start -> {initial}", *(f"{state} [shape=doublecircle]" for state in final)]


def _graph(lines: Iterable[str]) -> str:
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def edge_label(guard: int, guards: Guards, labels: GuardFormulas) -> str:
    """Lines of symbols, each with what it needs of the propositions in braces."""
    lines = []
    for condition, symbols in guards.by_symbol(guard).items():
        names = ", ".join(spelled(symbol) for symbol in symbols if symbol)
        if condition == ANY_LETTER:
            lines.append(names or "true")
            continue
        labels.add(condition)
        formula = labels.text(condition, spelled, {})
        lines.append(f"{names} {{{formula}}}" if names else f"{{{formula}}}")
    return "\n".join(lines)


def _quoted(label: str) -> str:
    pieces = (label[k : k + _PIECE].translate(_ESCAPES) for k in range(0, len(label), _PIECE))
    return " + ".join(f'"{piece}"' for piece in pieces)
