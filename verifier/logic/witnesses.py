"""Witnesses: pairs of words that show that a language is not star-free, or not stutter-invariant.

They are read off the minimal DFA, and the input's own evaluator then confirms their verdicts.
"""

from __future__ import annotations

from collections.abc import Sequence

from starfree.automata.algebra.counters import Counter
from starfree.automata.graphs import shortest_path
from starfree.automata.guards import ANY_LETTER, NO_LETTER, Guards, Letter
from starfree.core.errors import InputError, InternalError
from starfree.languages.spec import Spec
from starfree.results import Witness
from starfree.results.facts import explain


def counting_witness(spec: Spec, guards: Guards, counter: Counter, empty_word: bool) -> Witness:
    """A counter as words: the verdict on prefix, n loops and suffix is periodic in n.

    `empty_word` says whether the DFA has the input's verdict on that word, so that it may be used.
    """
    cycle, loop, filler = counter
    prefix, suffix = (
        _access_word(guards, cycle[0]),
        _distinguishing_word(guards, cycle[0], cycle[1]),
    )
    verdicts = [guards.accepts[guards.follow(state, suffix)] for state in cycle]
    period = next(
        p for p in range(2, len(cycle) + 1) if len(cycle) % p == 0 and verdicts[p:] == verdicts[:-p]
    )
    pad = filler or []
    middles = [(pad, loop), (loop * period + pad, loop * period + pad + loop)]
    pairs = [(prefix + even + suffix, prefix + odd + suffix) for even, odd in middles]
    if not (pairs[0][0] or empty_word):
        del pairs[0]
    for pair in pairs:
        _confirm(spec, guards, pair, verdicts[0])
    word = guards.tracks.word
    accepted, rejected = map(word, pairs[0] if verdicts[0] else pairs[0][::-1])
    padding = word(filler) if filler else None
    return Witness(accepted, rejected, word(prefix), word(loop), word(suffix), period, padding)


def refusal(spec: Spec, witness: Witness) -> InputError:
    """The error that says why no conversion exists, with the witness as its evidence."""
    if witness.filler:
        problem = "is not star-free, nor in AC0, so no program, formula or transformer defines it"
        hint = "`--to dfa` and `--to re` hold any regular language, and `--to hoa` shows it"
    else:
        problem = "is not star-free, so no LTL formula defines it"
        hint = "`starfree classify` says whether a program with positions does"
    evidence = "; ".join(explain(witness, spec.alphabet))
    return InputError(f"the language {problem}: {evidence}", hint, spec.name)


def stutter_witness(spec: Spec, guards: Guards) -> Witness | None:
    """A word whose verdict changes when one letter is doubled, if there is one.

    In a minimal DFA there is none exactly if every letter that enters a state also loops there.
    """
    harmless: set[tuple[int, ...]] = set()
    queue, seen = [0], {0}
    for state in queue:
        for once, guard in guards.edges(state).items():
            queue += {once} - seen
            seen.add(once)
            edge = guard, guards.edges(once).get(once, NO_LETTER)
            if (letter := guards.classes(edge, harmless).get((ANY_LETTER, NO_LETTER))) is not None:
                prefix = _access_word(guards, state)
                suffix = _distinguishing_word(guards, once, guards.follow(once, [letter]))
                pair = [[*prefix, *[letter] * times, *suffix] for times in (1, 2)]
                verdict = guards.accepts[guards.follow(once, suffix)]
                _confirm(spec, guards, pair, verdict)
                parts = (*(pair if verdict else pair[::-1]), prefix, [letter], suffix)
                accepted, rejected, before, doubled, after = map(guards.tracks.word, parts)
                return Witness(accepted, rejected, before, doubled, after)
    return None


def _access_word(guards: Guards, state: int) -> list[Letter]:
    """A shortest word that leads to this state."""
    start: tuple[int, ...] = (0,)
    word = shortest_path(
        start, lambda at: guards.moves(at).items(), lambda at: at[0] == state, guards.budget
    )
    assert word is not None
    return word


def _distinguishing_word(guards: Guards, *pair: int) -> list[Letter]:
    """A word that one of two states accepts, and the other does not."""
    word = shortest_path(
        pair,
        lambda at: guards.moves(at).items() if at[0] != at[1] else (),
        lambda at: guards.accepts[at[0]] != guards.accepts[at[1]],
        guards.budget,
    )
    assert word is not None  # the DFA is minimal
    return word


def _confirm(spec: Spec, guards: Guards, pair: Sequence[list[Letter]], first: bool) -> None:
    """Check by evaluation that the first word has the verdict `first`, and the second has not."""
    for word, verdict in zip(map(guards.tracks.word, pair), (first, not first), strict=True):
        if spec.evaluate(word, guards.budget).accepted != verdict:
            raise InternalError(f"the evaluator and the DFA disagree on the word {word}")
