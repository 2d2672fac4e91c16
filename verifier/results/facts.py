"""What `info` and `classify` found about a language, as text for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from starfree.core.names import listed
from starfree.core.words import Word, write_word
from starfree.results import Classification, Info, Witness
from starfree.results.text import joined

_SHOWN = 60  # positions of a witness; its JSON has them all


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


def show_classification(found: Classification) -> str:
    lines = []
    for name, said, why in classification_rows(found):
        lines += [f"{name:19}{said}", *(f"  {line}" for line in why)]
    return joined([*lines, *classification_lines(found)])


def classification_rows(found: Classification) -> Iterator[tuple[str, str, list[str]]]:
    """Each property, its answer, and the lines of its witness."""
    answers = {
        "star_free": ("star-free", found.star_free),
        "stutter_invariant": ("stutter-invariant", found.stutter_invariant),
        "ac0": ("in AC0", found.ac0),
    }
    for key, (name, answer) in answers.items():
        said = f"unknown: {found.reason}" if answer is None else "yes" if answer else "no"
        witness = found.witnesses.get(key)
        yield name, said, explain(witness, found.alphabet) if witness else []


def classification_lines(found: Classification) -> list[str]:
    lines = [need] if (need := _need(found)) else []
    scope = f"alphabet {listed(found.alphabet)}"
    lines.append(scope + f"; propositions {listed(found.props)}" * bool(found.props))
    return [*lines, *(f"note: {note}" for note in found.notes)]


def _need(found: Classification) -> str | None:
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


def explain(witness: Witness, alphabet: Sequence[str]) -> list[str]:
    """Two lines: the pattern, and the two words."""

    def show(word: Word) -> str:
        spelling = write_word(Word(word.symbols[:_SHOWN], word.props[:_SHOWN]), alphabet)
        rest = f"... (length {len(word)})" if len(word) > _SHOWN else ""
        return (spelling if '"' in spelling else f'"{spelling}"') + rest

    def phrase(word: Word) -> str:
        return show(word) if word else "the empty word"

    around = [f"after {show(witness.prefix)}"] * bool(witness.prefix)
    around += [f"before {show(witness.suffix)}"] * bool(witness.suffix)
    loop = show(witness.loop)
    if witness.period is None:
        pattern = f"doubling {loop} changes the verdict"
    else:
        among = f" among copies of {show(witness.filler)}" if witness.filler else ""
        pattern = f"the verdict counts copies of {loop}{among}, modulo {witness.period}"
    return [
        f"{' and '.join(around)}, {pattern}" if around else pattern,
        f"{phrase(witness.accepted)} is accepted, and {phrase(witness.rejected)} is rejected",
    ]
