"""A DFA in the Hanoi Omega-Automata format.

The format has no finite words, so the final states are marked as Büchi states. It has no symbols
either: each is an atomic proposition, and the alias `@one` says that exactly one of those holds.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from starfree.automata.dfa import Dfa
from starfree.automata.export.labels import GuardFormulas
from starfree.automata.guards import ANY_LETTER, Guards
from starfree.core.names import Namer
from starfree.runtime.budget import Budget

TITLE = "finite words, accepted if they end in a marked state"
EXACT_NAMES = "starfree-names:"  # a header that is written where `AP:` leaves a name in doubt


def write_hoa(dfa: Dfa, budget: Budget) -> str:
    writer = _EdgeWriter(Guards(dfa, budget))
    symbols, props = dfa.tracks.signature.symbols, dfa.tracks.signature.props
    aliases = {alias: writer.formula(guard) for guard, alias in writer.aliases.items()}
    properties = "trans-labels explicit-labels state-acc deterministic"
    lines = preamble(symbols, props, dfa.states, 0, aliases)
    lines += [f"properties: {properties}{'' if symbols else ' complete'}", "--BODY--"]
    for state, accepts in enumerate(writer.guards.accepts):
        lines.append(f"State: {state}" + " {0}" * accepts)
        for target, guard in writer.guards.edges(state).items():
            budget.tick()
            lines += [f"[{label}] {target}" for label in writer.labels(guard)]
    return "\n".join([*lines, "--END--"]) + "\n"


def preamble(
    symbols: Sequence[str],
    props: Sequence[str],
    states: int,
    start: int,
    aliases: Mapping[str, str],
) -> list[str]:
    """The header lines of an automaton. The symbols are numbered before the propositions."""
    own, namer, taken = [*symbols, *props], Namer([*symbols, *props]), set(props)
    names = [namer.fresh(f"Q_{s}") if s in taken else s for s in symbols] + [*props]
    doubtful = any(not name.isprintable() or name.startswith("Q_") for name in own)
    exact = (_quoted(json.dumps(name)[1:-1]) for name in own)
    return [
        "HOA: v1",
        f'name: "{TITLE}"',
        f"States: {states}",
        f"Start: {start}",
        " ".join([f"AP: {len(names)}", *map(_quoted, names)]),
        *([" ".join([EXACT_NAMES, *exact])] if doubtful else []),
        *([f"Alias: @one {_exactly_one(range(len(symbols)))}"] if symbols else []),
        *(f"Alias: {alias} {formula}" for alias, formula in aliases.items()),
        "acc-name: Buchi",
        "Acceptance: 1 Inf(0)",
    ]


class _EdgeWriter:
    """Writes guards as HOA labels, with aliases for the parts that they share."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        signature = guards.tracks.signature
        self.props = {p: str(len(signature.symbols) + k) for k, p in enumerate(signature.props)}
        self._labels = GuardFormulas(guards, xor=False)
        used = dict.fromkeys(g for s in range(len(guards.roots)) for g in guards.edges(s).values())
        self._cases = {guard: guards.by_symbol(guard) for guard in used}
        for condition in (c for cases in self._cases.values() for c in cases):
            self._labels.add(condition)
        # What is deep and used twice gets an alias, or the text could be exponentially long.
        factors = self._labels.factors
        uses = Counter(operand for factor in factors.values() for operand in factor.operands)
        shared = (
            guard
            for guard, factor in factors.items()
            if uses[guard] > 1 and any(factors[operand].operands for operand in factor.operands)
        )
        self.aliases = {guard: f"@f{k}" for k, guard in enumerate(shared)}

    def formula(self, condition: int) -> str:
        return self._labels.text(condition, self.props.__getitem__, self.aliases)

    def labels(self, guard: int) -> list[str]:
        index, found = self.guards.tracks.signature.index, []
        for condition, symbols in self._cases[guard].items():
            parts = ["@one"] * bool(index)
            if len(symbols) < len(index):
                parts.append(" | ".join(str(index[symbol]) for symbol in symbols))
            if condition != ANY_LETTER:
                parts.append(self.formula(condition))
            bracketed = (f"({part})" if "|" in part and len(parts) > 1 else part for part in parts)
            found.append(" & ".join(bracketed) or "t")
        return found


def _exactly_one(numbers: Sequence[int]) -> str:
    """By halves, so that the length is n log n."""
    if len(numbers) == 1:
        return str(numbers[0])
    halves = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    cases = (
        " & ".join([_exactly_one(half), *(f"!{number}" for number in other)])
        for half, other in (halves, halves[::-1])
    )
    return f"({' | '.join(cases)})"


def _quoted(name: str) -> str:
    """The format has no escape for a control character, so one is spelled out."""
    legible = "".join(c if c.isprintable() else f"\\u{ord(c):04x}" for c in name)
    return '"' + legible.replace("\\", "\\\\").replace('"', '\\"') + '"'
