"""The result of a check, and a run, as text for people."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.core.errors import columns, printable
from starfree.core.names import MARKERS, is_unused_token, listed, quoted
from starfree.core.words import in_quotes, write_word
from starfree.results import Counterexample, Result, Run
from starfree.results.traces import Mark, Row, excerpt, positions_of, shown_value, table, traces

_BLOCK = 24  # positions side by side in a table
_ROWS = 40  # vectors in a refutation's table; `run` shows them all

_CLAIMS = {
    "equiv": "{} and {} accept the same words",
    "subset": "every word that {} accepts, {} accepts too",
    "empty": "{} accepts nothing",
    "next_symbols": "{} predicts the next symbols of {} after every viable prefix",
    "greedy": "the greatest logit of {} is a legal next token of {} after every viable prefix",
    "task": "greedy decoding of {} gives the answer to every prompt of {}",
}


def show_result(result: Result) -> str:
    lines, shown = verdict_lines(result), traces(result)
    for caption, run, mark in shown:
        rows, cut = excerpt(run, mark, _ROWS, _BLOCK)
        lines += ["", caption, *_drawn(rows)]
        lines += ["  (this is part of the trace; `run` shows all of it)"] * cut
    if shown and (mark := shown[0].mark):
        lines += ["", f"[ ] marks {mark_line(result, mark)}"]
    return joined([*lines, *[""] * bool(result.counterexample), *scope_lines(result)])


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
            lines.append(_covered(result))
    return lines


def _covered(result: Result) -> str:
    return f"there is no counterexample of length {result.checked_up_to} or less"


def _claim(result: Result) -> str:
    names = [side.name for side in result.inputs]
    if not names:
        return "the claim holds"
    if result.vectors:
        pairs = ", ".join(p if p == q else f"{p}={q}" for p, q in result.vectors)
        return f"{' and '.join(names)} agree on {pairs} at every position"
    if result.greedy:
        return _CLAIMS["task" if _is_task(result) else "greedy"].format(*names)
    return _CLAIMS["next_symbols" if result.next_symbols else result.query].format(*names)


def _is_task(result: Result) -> bool:
    return any(side.kind == "task" for side in result.inputs)


def _conditions(result: Result) -> str:
    """What narrows a proof. It stands in the first line, since that is the one that gets quoted."""
    assumed = ""
    if result.assume:
        is_ambiguous = any(side.name == result.assume.name for side in result.inputs)
        name = "the assumption" if is_ambiguous else result.assume.name
        assumed = f", among the words that {name} accepts"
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
    lines += [f"{r.name} {r.reading}" for r in (*result.inputs, result.assume) if r and r.reading]
    return [*lines, *(f"note: {note}" for note in result.notes)]


def _refutation(result: Result, found: Counterexample) -> list[str]:
    names = tuple(side.name for side in result.inputs) or ("the left side", "the right side")
    if len(set(names)) < len(names):
        names = ("the left side", "the right side")
    winner, loser = (names[0], names[-1]) if found.accepted_by == "left" else (names[-1], names[0])
    noun = "prompt" if _is_task(result) else "prefix" if result.greedy else "word"
    word = f"the {noun} {in_quotes(write_word(found, result.alphabet))}"
    word = word if found.length else f"the empty {noun}"
    lines = [f"refuted by {word}, of length {found.length}"]
    if found.produced is not None:
        lines += _wrong_decoding(found, _is_task(result))
    elif result.next_symbols:
        lines.append(_wrong_prediction(found, *names))
    elif found.values is not None:
        ours, theirs = (
            f"{quoted(v)} in {name}" for v, name in zip(found.values, names, strict=True)
        )
        lines.append(f"at position {found.position}, {found.vector} is {ours}, and {theirs}")
    elif found.vector is not None:
        lines.append(f"at position {found.position}, {found.vector} is true in {winner} only")
    else:
        lines.append(f"{winner} accepts it" + f", and {loser} rejects it" * (len(names) > 1))
    if found.produced is None and found.probabilities:
        own, other = map(_percent, found.probabilities)
        lines.append(f"the model gives its own value the probability {own}, and the other {other}")
    elif found.produced is None and found.margin is not None:
        lines.append(f"the model's output is {found.margin:.3g} on the wrong side of 0")
    if found.arithmetic:
        lines.append(f"this is a run in {found.arithmetic}; over the reals the claim holds there")
    if not found.shortest:
        lines.append(f"the check ended before this {noun} was known to be the least")
        if 0 < (result.checked_up_to or 0) < found.length:
            lines.append(_covered(result))
    if not found.replayed:
        lines.append("a limit came before the evaluators had confirmed this word")
    return lines


def _wrong_decoding(found: Counterexample, is_task: bool) -> list[str]:
    produced, expected = (
        [
            token if token in MARKERS or is_unused_token(token) else quoted(token)
            for token in tokens or ()
        ]
        for tokens in (found.produced, found.expected)
    )
    lines = [
        f"expected: {(' ' if is_task else ' or ').join(expected) or 'no token at all'}",
        f"produced: {' '.join(produced)}",
    ]
    if found.probabilities:
        right = expected[len(produced) - 1] if is_task else "the likeliest legal token"
        where = f"at token {len(produced)} of the answer, " * is_task
        wrong, best = map(_percent, found.probabilities)
        lines.append(f"{where}{produced[-1]} has the probability {wrong}, and {right} has {best}")
    return lines


def _percent(probability: float) -> str:
    return f"{100 * probability:.3g}%"


def _wrong_prediction(found: Counterexample, model: str, language: str) -> str:
    allows, forbids = (model, language) if found.accepted_by == "left" else (language, model)
    if found.vector == "BOS" or is_unused_token(found.vector or ""):
        return f"after it, {model} allows {found.vector} next, which is no symbol of {language}"
    step = "the word to end" if found.vector == "EOS" else f"{quoted(found.vector or '')} next"
    return f"after it, {allows} allows {step}, and {forbids} does not"


def mark_line(result: Result, mark: Mark) -> str:
    """What the marked cell of a trace is."""
    what = "the wrong output" if result.next_symbols else "where the two first part"
    return f"{what}: {mark[0]} at position {mark[1]}"


def _drawn(table: Sequence[Row]) -> list[str]:
    rows = [
        [f"{printable(label)} ", *(f"[{c.text}]" if c.marked else f" {c.text} " for c in cells)]
        for label, cells in table
    ]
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
    lines, positions = [run_headline(run)], positions_of(run)
    for start in range(0, len(positions) if run._vectors else 0, _BLOCK):
        lines += ["", *_drawn(table(run, positions[start : start + _BLOCK]))]
    if not run._vectors:  # a model that answers once for the whole word
        lines += [
            f"the margin of {name} is {logits[-1]:.3g}" for name, logits in run.margins.items()
        ]
    return joined(lines)


def joined(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))
