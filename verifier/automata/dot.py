"""A DFA in Graphviz's DOT language."""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.dfa import Dfa
from starfree.budget import Budget
from starfree.names import spelled

# Graphviz reads both backslash escapes and HTML entities in a label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})


def write_dot(dfa: Dfa, budget: Budget) -> str:
    lines = ["rankdir=LR", "node [shape=circle]", 'start [shape=none, label=""]', "start -> 0"]
    lines += [f"{state} [shape=doublecircle]" for state in dfa.accepting]
    for state in range(dfa.states):
        for target, label in _edges(dfa, state, budget).items():
            lines.append(f'{state} -> {target} [label="{label.translate(_ESCAPES)}"]')
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _edges(dfa: Dfa, state: int, budget: Budget) -> dict[int, str]:
    """Each successor's label: lines of symbols, with the propositions that they need in braces."""
    symbols: dict[tuple[int, str], list[str]] = defaultdict(list)
    for symbol, root in dfa.successors(state).items():
        stack: list[tuple[int, tuple[str, ...]]] = [(root, ())]
        while stack:
            budget.tick()
            ref, tests = stack.pop()
            if ref < 0:
                symbols[~ref, ", ".join(tests)] += [spelled(symbol)] if symbol else []
                continue
            track, low, high = dfa.nodes[ref]
            prop = spelled(dfa.tracks.props[track - dfa.tracks.first_prop])
            stack += [(low, (*tests, f"!{prop}")), (high, (*tests, prop))]
    labels: dict[int, list[str]] = defaultdict(list)
    for (target, guard), names in symbols.items():
        labels[target].append(f"{', '.join(names)} {guard and '{' + guard + '}'}".strip() or "true")
    return {target: "\n".join(lines) for target, lines in labels.items()}
