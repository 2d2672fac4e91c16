"""A DFA as a TikZ picture, which needs no library and no Graphviz."""

from __future__ import annotations

import re
from collections import Counter

from starfree.automata.dfa import Dfa
from starfree.automata.export.dot import edge_label
from starfree.automata.export.labels import GuardFormulas
from starfree.automata.guards import Guards
from starfree.runtime.budget import Budget

_OPENING = r"""% Needs \usepackage{tikz}. To move a state, change its coordinates.
\begin{tikzpicture}[x=2.6cm, y=2cm, ->, >=stealth, auto,
    state/.style={circle, draw, minimum size=8mm}, accepting/.style={double, double distance=1pt},
    letters/.style={font=\ttfamily\small, align=center, inner sep=2pt}]"""


def write_tikz(dfa: Dfa, budget: Budget) -> str:
    guards = Guards(dfa, budget)
    labels, places, lines = GuardFormulas(guards), _places(guards), [_OPENING]
    for state, (x, y) in sorted(places.items()):
        style = "state" + ", accepting" * guards.accepts[state]
        lines.append(rf"  \node[{style}] (q{state}) at ({x:g}, {y:g}) {{${state}$}};")
    lines.append(r"  \draw (-0.4, 0) -- (q0);")
    for state, (x, y) in sorted(places.items()):
        for target, guard in guards.edges(state).items():
            budget.tick()
            across, up = places[target][0] - x, places[target][1] - y
            if target == state:
                shape = "[loop below]" if y < 0 else "[loop above]"
            elif state in guards.edges(target) or (abs(across) + abs(up) > 1 and not across * up):
                shape = "[bend left=25]"  # past the edge that leads back, or the states in between
            else:
                shape = ""
            text = r"\\".join(map(_escaped, edge_label(guard, guards, labels).split("\n")))
            lines.append(rf"  \path (q{state}) edge{shape} node[letters] {{{text}}} (q{target});")
    return "\n".join([*lines, r"\end{tikzpicture}"]) + "\n"


def _places(guards: Guards) -> dict[int, tuple[float, float]]:
    """A column for each distance from the start. The rejecting sink goes below them all."""
    states = range(1, len(guards.roots))
    dead = [s for s in states if not guards.accepts[s] and guards.successors(s) == [s]]
    column, queue = {0: 0}, [0]
    for state in queue:
        for target in guards.edges(state):
            if target not in column and target not in dead:
                column[target] = column[state] + 1
                queue.append(target)
    heights, filled = Counter(column.values()), Counter[int]()
    places: dict[int, tuple[float, float]] = {}
    for state, x in column.items():
        places[state] = x, (heights[x] - 1) / 2 - filled[x]
        filled[x] += 1
    return places | dict.fromkeys(dead, (max(heights) / 2, -(max(heights.values()) + 1.5) / 2))


def _escaped(text: str) -> str:
    """TeX or babel may give any ASCII punctuation a meaning, so it is written by its number."""
    return re.sub(r"[!-'*+\-./:-@\[-`{-~]", lambda sign: rf"\symbol{{{ord(sign[0])}}}", text)
