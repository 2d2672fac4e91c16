"""The classes that `classify` knows, and what it found, as text for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starfree.core.names import listed
from starfree.core.words import Word, in_quotes, write_word
from starfree.results.descriptions import AttentionDepth, Classification, Witness
from starfree.results.text import joined

_SHOWN = 60  # positions of a witness; its JSON has them all


class LanguageClass(NamedTuple):
    title: str
    within: tuple[str, ...] = ()  # the next larger classes


# By the fields of a `Classification`. Each comes before those that it lies within.
CLASSES = {
    "stutter_invariant": LanguageClass("stutter-invariant"),
    "definite": LanguageClass("definite", ("strictly_local", "fo2")),
    "strictly_piecewise": LanguageClass("strictly piecewise", ("piecewise_testable",)),
    "piecewise_testable": LanguageClass("piecewise testable", ("r_trivial",)),
    "r_trivial": LanguageClass("R-trivial", ("crasp", "fo2")),
    "crasp": LanguageClass("definable in C-RASP", ("star_free",)),
    "strictly_local": LanguageClass("strictly local", ("locally_testable", "tier_strictly_local")),
    "tier_strictly_local": LanguageClass("strictly local on a tier", ("tier_locally_testable",)),
    "locally_testable": LanguageClass(
        "locally testable", ("threshold_testable", "tier_locally_testable")
    ),
    "tier_locally_testable": LanguageClass(
        "locally testable on a tier", ("tier_threshold_testable",)
    ),
    "fo2": LanguageClass("definable in FO2", ("star_free",)),
    "threshold_testable": LanguageClass("threshold testable", ("tier_threshold_testable",)),
    "tier_threshold_testable": LanguageClass("threshold testable on a tier", ("star_free",)),
    "star_free": LanguageClass("star-free", ("ac0",)),
    "ac0": LanguageClass("in AC0"),
}
_ROWS = {  # those that say something of transformers
    "star_free": "star-free",
    "stutter_invariant": "stutter-invariant",
    "ac0": "in AC0",
    "crasp": "C-RASP definable",
    "r_trivial": "leftmost is enough",
}


def show_classification(found: Classification) -> str:
    lines = [need] if (need := what_is_needed(found)) else []
    for name, said, why in classification_rows(found):
        lines += [f"{name:19}{said}", *(f"  {line}" for line in why)]
    return joined([*lines, *classification_lines(found)])


def classification_rows(found: Classification) -> Iterator[tuple[str, str, list[str]]]:
    """Each property, its answer, and the lines of its witness unless a larger class has one."""
    for key, name in _ROWS.items():
        answer, witness = getattr(found, key), found.witnesses.get(key)
        said = f"unknown: {found.reason}" if answer is None else "yes" if answer else "no"
        shown = _ROWS.keys() & found.witnesses.keys() - {"ac0"}
        follows = not shown.isdisjoint(CLASSES[key].within)
        yield name, said, explain(witness, found.alphabet) if witness and not follows else []
    if least := least_classes(found):
        yield "least classes", ", ".join(least), []
    if left := [
        c.title for k, c in CLASSES.items() if k not in _ROWS and getattr(found, k) is None
    ]:
        yield "unknown", ", ".join(left), []
    if found.attention_depth:
        yield "attention depth", *_depth(found.attention_depth, found)


def least_classes(found: Classification) -> list[str]:
    """The titles of those that have the language, and have no smaller one within them that does."""
    holding = [key for key in CLASSES if getattr(found, key) and CLASSES[key].within]
    larger = {key for smaller in holding for key in CLASSES[smaller].within}
    return [CLASSES[key].title for key in holding if key not in larger]


def _depth(depth: AttentionDepth, found: Classification) -> tuple[str, list[str]]:
    if depth.at_least is None:
        return "none without positions" if found.star_free is False else "unknown", []
    said = f"at least {depth.at_least}"
    if depth.at_most is not None:
        exact = depth.at_least == depth.at_most
        said = str(depth.at_least) if exact else f"{said}, at most {depth.at_most}"
    why = []
    if depth.accepted and depth.rejected:
        one, other = (_shown(word, found.alphabet) for word in (depth.accepted, depth.rejected))
        why.append(f"no program of depth {depth.at_least - 1} accepts {one} and rejects {other}")
    if depth.program:
        why.append(f"a program of depth {depth.at_most} is proved right; the JSON has it")
    return said + f"; {found.reason}" * bool(found.reason), why


def classification_lines(found: Classification) -> list[str]:
    scope = f"alphabet {listed(found.alphabet)}"
    scope += f"; propositions {listed(found.props)}" * bool(found.props)
    return [scope, *(f"note: {note}" for note in found.notes)]


def what_is_needed(found: Classification) -> str | None:
    if not found.ac0:
        return None if found.ac0 is None else "no masked hard-attention transformer recognises it"
    needs = {
        True: "no positions and no strict mask",
        False: "a strict mask, and no positions",
        None: "no positions",
    }[found.stutter_invariant]
    if not found.star_free:
        needs = f"positions, and a period of {found.modulus} is enough"
    return f"a masked hard-attention transformer for it needs {needs}"


def _shown(word: Word, alphabet: Sequence[str]) -> str:
    if not word:
        return "the empty word"
    spelling = write_word(Word(word.symbols[:_SHOWN], word.props[:_SHOWN]), alphabet)
    rest = f"... (length {len(word)})" if len(word) > _SHOWN else ""
    return in_quotes(spelling) + rest


def explain(witness: Witness, alphabet: Sequence[str]) -> list[str]:
    """The patterns, if they are short enough; or the two words, after a line on their loop."""

    def show(word: Word) -> str:
        return _shown(word, alphabet)

    words = f"{show(witness.accepted)} is accepted, and {show(witness.rejected)} is rejected"
    if witness.loop is None:
        patterns = f"{' and '.join(witness.accepted_patterns)} is accepted"
        patterns += (
            f", and {witness.rejected_pattern} is rejected, for every n >= {witness.least_n}"
        )
        return [patterns if witness.least_n and len(patterns) < 4 * _SHOWN else words]
    around = [f"after {show(witness.prefix)}"] if witness.prefix else []
    around += [f"before {show(witness.suffix)}"] if witness.suffix else []
    loop = show(witness.loop)
    if witness.period is None:
        pattern = f"doubling {loop} changes the verdict"
    else:
        among = f" among copies of {show(witness.filler)}" if witness.filler else ""
        pattern = f"the verdict counts copies of {loop}{among}, modulo {witness.period}"
    return [f"{' and '.join(around)}, {pattern}" if around else pattern, words]
