"""How the judge runs a model on one word, and which token or value its logits choose."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.models import evaluator, quick
from starfree.models.blackbox.function import BlackBox
from starfree.models.float32 import float32_logits, float32_run, out_of_range
from starfree.models.graph import Array
from starfree.models.logits import Logits
from starfree.models.transformer import Transformer
from starfree.questions.claim import Outcome
from starfree.questions.judge import Way
from starfree.results import Counterexample
from starfree.runtime.budget import Budget


def attempts(model: Transformer, word: Word, way: Way, budget: Budget) -> Iterable[Logits]:
    """Ever sharper enclosures of the model's logits."""
    if way is Way.FLOAT32_RUN:
        return [float32_run(model, word, budget)]
    if way is Way.FLOAT32_BOUNDS:
        if reason := out_of_range(model):
            raise Undecided(reason)
        return float32_logits(model, word, budget)
    ever_sharper = quick.ever_sharper if way is Way.QUICK else evaluator.ever_sharper
    return ever_sharper(model, word, budget)


def shares_prefixes(model: Transformer) -> bool:
    """Whether one run of a word is also the run of each of its prefixes."""
    return model.layout.causal and not model.layout.eos and model.layout.at != "first"


def row_of(model: Transformer, outcome: Outcome) -> int:
    """Of the read-out. A value of `NEXT_TOKEN` is a token, which has an output of its own."""
    layout = model.layout
    if outcome.name in layout.categories and outcome.value is not None:
        return layout.output_rows[outcome.name][
            layout.categories[outcome.name].index(outcome.value)
        ]
    return layout.output_rows[outcome.value or outcome.name][0]


class WrongChoice(NamedTuple):
    """The greatest logit is surely not a right one."""

    step: int  # of those that were asked about
    produced: str
    margin: float | None  # its lead over the best right one, if any is right
    probabilities: tuple[float, float] | None  # of those two


def first_wrong_token(
    model: Spec, word: Word, legal: Sequence[Collection[str]], way: Way, budget: Budget
) -> WrongChoice | None:
    """`legal` has the right tokens after each of the word's longest prefixes, the word last.

    `Undecided` is raised if a step before any wrong one is too near a tie.
    """
    tokens, first = model.token_outputs, len(word) + 1 - len(legal)
    if isinstance(model, Transformer) and shares_prefixes(model):
        rows = [row_of(model, Outcome(token)) for token in tokens]
        if way is Way.PLAIN and len(legal) > 1:  # it is slow, so it skips what follows the error
            guess = _guessed_error(model, word, rows, legal, budget)
            short = Word(word.symbols[: first + guess], word.props[: first + guess])
            given = attempts(model, short, way, budget)
            wrong = _first_wrong(given, rows, tokens, legal[: guess + 1], budget)
            if wrong or short == word:
                return wrong
        return _first_wrong(attempts(model, word, way, budget), rows, tokens, legal, budget)
    for step, right in enumerate(legal):
        prefix = Word(word.symbols[: first + step], word.props[: first + step])
        if isinstance(model, Transformer):
            rows = [row_of(model, Outcome(token)) for token in tokens]
            given = attempts(model, prefix, way, budget)
        else:
            assert isinstance(model, BlackBox)
            rows, given = list(map(model.outputs.index, tokens)), [_asked(model, prefix, budget)]
        if wrong := _first_wrong(given, rows, tokens, [right], budget, model.read_at):
            keep = not isinstance(model, BlackBox) or model.gives_logits
            return wrong._replace(step=step, probabilities=wrong.probabilities if keep else None)
    return None


def _guessed_error(
    model: Transformer,
    word: Word,
    rows: list[int],
    legal: Sequence[Collection[str]],
    budget: Budget,
) -> int:
    """The first step that is wrong in a float32 run, or else the last."""
    chosen = float32_run(model, word, budget).middle[-len(legal) :, rows].argmax(axis=1)
    tokens = (model.token_outputs[k] for k in chosen)
    return next((k for k, token in enumerate(tokens) if token not in legal[k]), len(legal) - 1)


def _asked(model: BlackBox, word: Word, budget: Budget) -> Logits:
    row = np.arange(len(word))[None]
    once, again = (model.ask(row, word.symbols, budget) for _ in range(2))
    model.require_same(once, again, row, word.symbols, budget)
    if (once.argmax(-1) != again.argmax(-1)).any():
        raise Undecided(f"the greatest logit of {model.name} changes from one run to the next")
    logits = np.nan_to_num(np.atleast_2d(once[0]))
    return Logits(logits, np.zeros_like(logits), {})


def _first_wrong(
    given: Iterable[Logits],
    rows: Sequence[int],
    names: Sequence[str],
    legal: Sequence[Collection[str]],
    budget: Budget,
    last: int = -1,
) -> WrongChoice | None:
    """The last step is at the index `last` of the positions."""
    step = 0
    for logits in given:
        while step < len(legal):
            budget.tick()
            at, right = last + 1 - len(legal) + step, np.array([n in legal[step] for n in names])
            ranked = np.argsort(-logits.middle[at, rows], kind="stable")
            winner, rivals = ranked[0], ranked[right[ranked] != right[ranked[0]]]
            if not _beats(logits, at, rows, winner, rivals):
                break
            if not right[winner]:
                floats = np.array(logits.as_floats(logits.middle[at, rows]))
                if not len(rivals):
                    return WrongChoice(step, names[winner], None, None)
                lead = float(min(floats[winner] - floats[rivals[0]], np.finfo(float).max))
                return WrongChoice(
                    step, names[winner], lead, probabilities(floats, winner, rivals[0])
                )
            step += 1
        else:
            return None
    gap = logits.as_floats(logits.middle[at, rows][[winner]] - logits.middle[at, rows][rivals[:1]])
    raise Undecided(
        f"the logits of {names[winner]} and {names[rivals[0]]} are too near to order: they are"
        f" {gap[0]:.3g} apart, and the error may reach {float(logits.radius[at, rows].max()):.3g}"
    )


@np.errstate(all="ignore")
def _beats(logits: Logits, at: int, rows: Sequence[int], one: int, others: Array) -> bool:
    """Whether one of the rows is sure to beat these others. The first wins a tie."""
    middle, radius = logits.middle[at, rows], logits.radius[at, rows]
    leads, errors = middle[one] - middle[others], radius[one] + radius[others]
    tied = (leads == 0) & (errors == 0)
    if logits.labels is not None:
        tied |= logits.labels[at, rows][others] == logits.labels[at, rows][one]
    return bool(((leads > errors) | (tied & (one < others))).all())


def value_probabilities(
    model: Transformer, found: Counterexample, output: str, values: tuple[str, str], budget: Budget
) -> tuple[float, float] | None:
    """Of two values of a categorical output, at the counterexample's position."""
    known = model.layout.categories[output]
    if not set(values) <= set(known):
        return None
    logits = quick.approximate_logits(model, found, budget)
    own = logits[(found.position or 0) - 1 + model.layout.bos, model.layout.output_rows[output]]
    return probabilities(own, known.index(values[0]), known.index(values[1]))


@np.errstate(all="ignore")
def probabilities(logits: Array, one: int, other: int) -> tuple[float, float]:
    """Two entries of the softmax."""
    weights = np.exp(logits - logits.max())
    return float(weights[one] / weights.sum()), float(weights[other] / weights.sum())
