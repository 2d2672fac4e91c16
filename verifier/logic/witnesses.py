"""Witnesses: pairs of words that show that a language is not in a class.

They are read off the minimal DFA, and the input's own evaluator then confirms their verdicts.
"""

from __future__ import annotations

from collections.abc import Sequence

from starfree.automata import explicit
from starfree.automata.algebra.counters import CounterWord
from starfree.automata.algebra.patterns import Pattern, Repeat, Separation, instance
from starfree.automata.graphs import shortest_path
from starfree.automata.guards import ANY_LETTER, NO_LETTER, Guards, TrueTracks
from starfree.core.errors import InputError, InternalError
from starfree.core.words import Word, write_position
from starfree.languages.spec import Spec
from starfree.results.classes import CLASSES, explain
from starfree.results.descriptions import Witness
from starfree.runtime.budget import Budget


def counting_witness(spec: Spec, guards: Guards, counter: CounterWord, empty_word: bool) -> Witness:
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
        problem = "is not star-free, so no LTL formula defines it, nor a program without positions"
        hint = "`starfree classify` says whether a program with positions does"
    evidence = "; ".join(explain(witness, spec.alphabet))
    return InputError(f"the language {problem}: {evidence}", hint, spec.name)


def class_refusal(spec: Spec, name: str, witness: Witness, missing: str) -> InputError:
    """As `refusal`, for a target that holds only the languages of this class."""
    evidence = "; ".join(explain(witness, spec.alphabet))
    message = f"the language is not {CLASSES[name].title}, so {missing}: {evidence}"
    return InputError(message, "`starfree classify` says what it needs", spec.name)


def pattern_witness(
    spec: Spec, found: Separation, letters: Sequence[explicit.Letter], budget: Budget
) -> Witness:
    """The patterns with their least words. `letters` has one for each number in them."""
    for n in (found.least, found.least + 1):
        for pattern, verdict in (*((p, True) for p in found.accepted), (found.rejected, False)):
            confirmed(spec, [letters[k] for k in instance(pattern, n)], verdict, budget)
    accepted, rejected = (
        Word.of_letters([letters[k] for k in instance(pattern, found.least)])
        for pattern in (found.accepted[0], found.rejected)
    )
    if not any(isinstance(part, Repeat) for part in found.rejected):
        return Witness(accepted, rejected)
    names = [write_position(*letter) for letter in letters]
    space = " " * any(len(name) > 1 for name in (*names, *spec.alphabet))

    def written(pattern: Pattern) -> str:
        parts = (f"({written(p.body)})^n" if isinstance(p, Repeat) else names[p] for p in pattern)
        return "".join(part + (space or " " * part.endswith("^n")) for part in parts).rstrip()

    return Witness(
        accepted,
        rejected,
        accepted_patterns=tuple(map(written, found.accepted)),
        rejected_pattern=written(found.rejected),
        least_n=found.least,
    )


def confirmed(
    spec: Spec, letters: Sequence[explicit.Letter], verdict: bool, budget: Budget
) -> Word:
    """The word, once the input's own evaluator has given it this verdict."""
    return _evaluated(spec, Word.of_letters(letters), verdict, budget)


def _evaluated(spec: Spec, word: Word, verdict: bool, budget: Budget) -> Word:
    if spec.evaluate(word, budget).accepted != verdict:
        raise InternalError(f"the evaluator and the DFA disagree on the word {word}")
    return word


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


def _access_word(guards: Guards, state: int) -> list[TrueTracks]:
    """A shortest word that leads to this state."""
    start: tuple[int, ...] = (0,)
    word = shortest_path(
        start, lambda at: guards.moves(at).items(), lambda at: at[0] == state, guards.budget
    )
    assert word is not None
    return word


def _distinguishing_word(guards: Guards, *pair: int) -> list[TrueTracks]:
    """A word that one of two states accepts, and the other does not."""
    word = shortest_path(
        pair,
        lambda at: guards.moves(at).items() if at[0] != at[1] else (),
        lambda at: guards.accepts[at[0]] != guards.accepts[at[1]],
        guards.budget,
    )
    assert word is not None  # the DFA is minimal
    return word


def _confirm(spec: Spec, guards: Guards, pair: Sequence[list[TrueTracks]], first: bool) -> None:
    """Check by evaluation that the first word has the verdict `first`, and the second has not."""
    for word, verdict in zip(map(guards.tracks.word, pair), (first, not first), strict=True):
        _evaluated(spec, word, verdict, guards.budget)
