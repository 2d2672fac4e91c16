"""Results as text for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from starfree.core.errors import columns, printable
from starfree.core.names import listed, quoted, spelled
from starfree.core.words import Word, write_position, write_word
from starfree.results import Classification, Counterexample, Info, Result, Run, Witness

_BLOCK = 24  # positions side by side in a table
_ROWS = 40  # vectors in a refutation's table; `run` shows them all
_SHOWN = 60  # positions of a witness; its JSON has them all

ATTENDED = "from"  # labels the row of positions that the vector above it attends to

Mark = tuple[str, int]  # a vector and a position

_CLAIMS = {
    "equiv": "{} and {} accept the same words",
    "subset": "every word that {} accepts, {} accepts too",
    "empty": "{} accepts nothing",
    "next_symbols": "{} predicts the next symbols of {} after every viable prefix",
}


def show_result(result: Result) -> str:
    lines, shown = verdict_lines(result), traces(result)
    for caption, run, mark in shown:
        names, positions, heads, cut = excerpt(run, mark, _ROWS, _BLOCK)
        lines += ["", caption, *_table(run, names, positions, mark, heads)]
        lines += ["  (this is part of the trace; `run` shows all of it)"] * cut
    if shown and (mark := shown[0][2]):
        lines += ["", f"[ ] marks where the two first part: {mark[0]} at position {mark[1]}"]
    return _text([*lines, *[""] * bool(result.counterexample), *scope_lines(result)])


def verdict_lines(result: Result) -> list[str]:
    """The first starts with the verdict."""
    if found := result.counterexample:
        lines = _refutation(result, found)
    elif result.verdict == "proved":
        reach = (
            "every length"
            if result.max_length is None
            else f"lengths up to {result.max_length} only"
        )
        lines = [f"proved: {_claim(result)}, for {reach}{_conditions(result)}"]
    else:
        lines = [f"unknown: {result.reason}"]
        if result.checked_up_to:
            lines.append(f"there is no counterexample of length {result.checked_up_to} or less")
    return lines


def _claim(result: Result) -> str:
    names = [side.name for side in result.inputs]
    if not names:
        return "the claim holds"
    if result.vectors:
        pairs = ", ".join(p if p == q else f"{p}={q}" for p, q in result.vectors)
        return f"{' and '.join(names)} agree on {pairs} at every position"
    return _CLAIMS["next_symbols" if result.next_symbols else result.query].format(*names)


def _conditions(result: Result) -> str:
    """What narrows a proof. It stands in the first line, since that is the one that gets quoted."""
    assumed = f", among the words that {result.assume.name} accepts" if result.assume else ""
    return assumed + f" ({result.semantics})" * bool(result.semantics)


def scope_lines(result: Result) -> list[str]:
    lines = []
    if result._context.letters:
        scope = [f"alphabet {listed(result.alphabet)}"]
        scope += [f"propositions {listed(result.props)}"] * bool(result.props)
        scope += ["under the assumption"] * bool(result.assume)
        scope += [result.semantics] if result.semantics and result.verdict != "proved" else []
        scope.append(f"empty word {'compared' if result.empty_word else 'not compared'}")
        scope.append(f"{result.engine or 'no engine'}, {result.seconds:.2f} s")
        lines.append("; ".join(scope))
    return [*lines, *(f"note: {note}" for note in result.notes)]


def _refutation(result: Result, found: Counterexample) -> list[str]:
    names = tuple(side.name for side in result.inputs) or ("the left side", "the right side")
    if len(set(names)) < len(names):
        names = ("the left side", "the right side")
    winner, loser = (names[0], names[-1]) if found.accepted_by == "left" else (names[-1], names[0])
    spelling = write_word(found, result.alphabet)
    word = f'the word "{spelling}"' if '"' not in spelling else f"the word {spelling}"
    lines = [f"refuted by {word if found.length else 'the empty word'}, of length {found.length}"]
    if found.values is not None:
        ours, theirs = (
            f"{quoted(v)} in {name}" for v, name in zip(found.values, names, strict=True)
        )
        lines.append(f"at position {found.position}, {found.vector} is {ours}, and {theirs}")
    elif found.vector is not None:
        lines.append(f"at position {found.position}, {found.vector} is true in {winner} only")
    else:
        lines.append(f"{winner} accepts it" + f", and {loser} rejects it" * (len(names) > 1))
    if not found.shortest:
        lines.append("a limit came before this word was known to be the least")
    if not found.replayed:
        lines.append("a limit came before the evaluators had confirmed this word")
    return lines


def traces(result: Result) -> list[tuple[str, Run, Mark | None]]:
    """Each side that has vectors: a caption, its run on the counterexample, and its mark."""
    context = result._context
    marks = _marks(context.runs, result.vectors)
    sides = zip(("left", "right"), result.inputs, context.runs, marks, strict=False)
    return [
        (f"{side}: {record.name}", run, mark)
        for side, record, run, mark in sides
        if run._vectors and _positions(run)
    ]


def _marks(runs: Sequence[Run], pairs: Sequence[tuple[str, str]]) -> Sequence[Mark | None]:
    """Where the compared vectors first differ or, without any, the first namesakes that do."""
    if len(runs) < 2:
        return None, None
    left, right = runs
    namesakes = [(name, name) for name in left._vectors if name in right._vectors]
    partings = [(left._parting(p, right, q), p, q) for p, q in pairs or namesakes]
    if not pairs and left._eos and right._eos:
        end = len(left.word) + 1
        partings = [
            (k or end * (left._value(p, end) != right._value(p, end)), p, p) for k, p, _ in partings
        ]
    partings = [parting for parting in partings if parting[0]]
    if not partings:
        return None, None
    position, ours, theirs = min(partings, key=lambda row: row[0]) if pairs else partings[0]
    return (ours, position), (theirs, position)


def _positions(run: Run) -> range:
    return range(1 - run._bos, len(run.word) + 1 + run._eos)


def excerpt(
    run: Run, mark: Mark | None, height: int, width: int
) -> tuple[list[str], range, list[str], bool]:
    """The vectors, positions and heads around the mark, or at the end; and whether some are cut."""
    names, heads, positions = list(run._vectors), _heads(run), _positions(run)
    row, column = (
        (names.index(mark[0]), positions.index(mark[1])) if mark else (len(names), len(positions))
    )
    top = max(0, min(row - height // 2, len(names) - height))
    left = max(0, min(column - width // 2, len(positions) - width))
    cut = max(len(names), len(heads)) > height or len(positions) > width
    return names[top : top + height], positions[left : left + width], heads[-height:], cut


def _heads(run: Run) -> list[str]:
    """A transformer's heads. A program's attentions are shown under their vectors."""
    return [name for name in run.attention if name not in run._vectors]


def shown_value(run: Run, vector: str, position: int) -> str:
    value = run._value(vector, position)
    return spelled(value) if isinstance(value, str) else str(int(value))


def letter(run: Run, position: int) -> str:
    if not 1 <= position <= len(run.word):
        return "EOS" if position else "BOS"
    return write_position(run.word.symbols[position - 1], run.word.props[position - 1])


def target(run: Run, head: str, position: int) -> str:
    attended = run.attention[head][position - 1 + run._bos]
    return "-" if attended is None else f"@{attended}"


def _table(
    run: Run,
    names: Sequence[str],
    positions: range,
    mark: Mark | None = None,
    heads: Sequence[str] = (),
) -> list[str]:
    def cell(name: str, position: int) -> str:
        value = shown_value(run, name, position)
        return f"[{value}]" if (name, position) == mark else f" {value} "

    def targets(label: str, head: str) -> list[str]:
        return [f"{label} ", *(f" {target(run, head, k)} " for k in positions)]

    rows = [["", *(f" {k} " for k in positions)], ["", *(f" {letter(run, k)} " for k in positions)]]
    rows += [targets(head, head) for head in heads]
    for name in names:
        rows.append([f"{printable(name)} ", *(cell(name, k) for k in positions)])
        rows += [targets(f"  {ATTENDED}", name)] if name in run.attention else []
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        padded = (" " * (w - columns(c)) + c for c, w in zip(cells, widths[1:], strict=True))
        lines.append(f"  {name}{' ' * (widths[0] - columns(name))}{''.join(padded)}".rstrip())
    return lines


def run_headline(run: Run) -> str:
    """The verdict or, if the first output is categorical, its values on the word."""
    if run.output is None:
        return "accepted" if run.accepted else "rejected"
    values = (shown_value(run, run.output, k + 1) for k in range(len(run.word)))
    return " ".join([f"{run.output}:", *values])


def show_run(run: Run) -> str:
    lines, positions = [run_headline(run)], _positions(run)
    for start in range(0, len(positions) if run._vectors else 0, _BLOCK):
        block = positions[start : start + _BLOCK]
        lines += ["", *_table(run, list(run._vectors), block, heads=_heads(run))]
    return _text(lines)


def show_info(info: Info) -> str:
    lines = [f"{name:18}{value}" for name, value in info_rows(info).items()]
    return _text([*lines, *(f"note: {note}" for note in info.notes)])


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
    return _text([*lines, *classification_lines(found)])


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


def _text(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))
