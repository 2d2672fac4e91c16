"""Scores prompts: by how much does each token of the answer win, when those before are forced?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import letters_of
from starfree.core.words import Word
from starfree.engines.evaluation.batch import Batch, Request, Scores
from starfree.engines.evaluation.runners import runner_of
from starfree.engines.interface import Problem
from starfree.models.blackbox.function import BlackBox
from starfree.models.domains.floats import Floats
from starfree.models.graph import Array, Tokens
from starfree.models.transformer import Transformer
from starfree.questions.claim import NEXT_TOKEN, Outcome
from starfree.questions.judge import admits, forced_word
from starfree.questions.logits import row_of, shares_prefixes
from starfree.questions.margins import Margins
from starfree.questions.task import Prompt
from starfree.runtime.budget import Budget


class Example(NamedTuple):
    """A prompt of the task."""

    prompt: Prompt
    word: tuple[str, ...]  # all that the model reads while it answers rightly
    answer: tuple[str, ...]


class Estimate(NamedTuple):
    """Where an answer is weakest. It has no error bound."""

    margin: float  # below 0 if a token is wrong
    step: int  # the index of that token in the answer
    rival: str | None  # the best other token there, if it is known


def as_word(prompt: Prompt) -> Word:
    return Word(prompt, ((),) * len(prompt))


class PromptScorer:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        assert problem.task is not None
        self.problem, self.task, self.model = problem, problem.task, problem.sides[0]
        self._budget, self._symbols = budget, problem.signature.symbols
        self._letter = {symbol: k for k, symbol in enumerate(self._symbols)}
        self._tokens = self.model.token_outputs
        self._column = {token: k for k, token in enumerate(self._tokens)}
        outcomes = [Outcome(NEXT_TOKEN, token) for token in self._tokens]
        self._margins, letters = Margins(outcomes), letters_of(problem.signature, budget)
        float32 = problem.covers_float32(self.model)
        self._runner = runner_of(self.model, letters, Request(outcomes), float32, budget)
        self.known: list[Prompt] = []  # some prompts, from which the search learns their form

    @property
    def has_empty_prompt(self) -> bool:
        return self.example(()) is not None

    def example(self, prompt: Prompt) -> Example | None:
        """None if this is no prompt in question. Only the judge asks a model that is assumed."""
        assumption = self.problem.assumption
        if (forced := forced_word(self.problem, prompt)) is None:
            return None
        if (
            assumption
            and not assumption.is_model
            and not admits(self.problem, as_word(prompt), self._budget)
        ):
            return None
        return Example(prompt, *forced)

    def fits(self, example: Example) -> bool:
        return self.model.longest is None or len(example.word) <= self.model.longest

    def surely_right(self, examples: Sequence[Example]) -> Array:
        """By example, with rigorous bounds."""
        margin, sure = self.scores(examples, careful=True)
        right: Array = sure & (margin > 0)
        return right

    def scores(self, examples: Sequence[Example], careful: bool) -> Scores:
        """By example. One token that is surely wrong is enough to make it so."""
        (margin, sure), starts = self._by_runner(examples, careful), _starts(examples)
        wrong = np.logical_or.reduceat(sure & (margin < 0), starts)
        all_sure = np.logical_and.reduceat(sure, starts)
        return Scores(np.minimum.reduceat(margin, starts), all_sure | wrong)

    def estimates(self, examples: Sequence[Example]) -> list[Estimate]:
        logits, rivals = self._in_one_run(examples), None
        if logits is None:
            margin, _ = self._by_runner(examples, careful=False)
        else:
            wanted = self._wanted(examples)
            margin, _ = self._margins.least(wanted, logits, 0.0, ">0")
            rivals = np.where(wanted < 0, logits, -np.inf).argmax(axis=1)
        found = []
        for start, example in zip(_starts(examples), examples, strict=True):
            step = int(margin[start : start + len(example.answer)].argmin())
            rival = None if rivals is None else self._tokens[rivals[start + step]]
            found.append(Estimate(float(margin[start + step]), step, rival))
        return found

    def _batch(self, examples: Sequence[Example]) -> Batch:
        """A case for each token of each answer. Shorter words are filled up with any letter."""
        words = np.zeros((len(examples), max(len(each.word) for each in examples)), np.int64)
        for row, example in zip(words, examples, strict=True):
            row[: len(example.word)] = [self._letter[symbol] for symbol in example.word]
        rows = np.repeat(np.arange(len(examples)), [len(each.answer) for each in examples])
        ends = [np.arange(1 - len(each.answer), 1) + len(each.word) for each in examples]
        return Batch(words, rows, np.concatenate(ends))

    def _wanted(self, examples: Sequence[Example]) -> Array:
        columns = [self._column[token] for example in examples for token in example.answer]
        wanted = np.full((len(columns), len(self._tokens)), -1, np.int8)
        wanted[np.arange(len(columns)), columns] = 1
        return wanted

    def _by_runner(self, examples: Sequence[Example], careful: bool) -> tuple[Array, Array]:
        batch, wanted = self._batch(examples), self._wanted(examples)
        margin, sure = np.zeros(len(wanted)), np.zeros(len(wanted), bool)
        together = [np.ones(len(wanted), bool)]
        by_length = [batch.lengths == length for length in np.unique(batch.lengths)]
        for cases in together if self._runner.shares_prefixes else by_length:
            own, care = batch.only(cases), np.full(cases.sum(), careful)
            margin[cases], sure[cases] = self._runner.score(
                own, self._margins, wanted[cases], care, self._budget
            )
        return margin, sure

    @np.errstate(all="ignore")
    def _in_one_run(self, examples: Sequence[Example]) -> Array | None:
        """The logits by case, in plain floats, if one run of a word gives those of its prefixes.

        A black box that answers at each position is taken to be causal, which only an estimate may.
        """
        model, (words, rows, lengths) = self.model, self._batch(examples)
        if isinstance(model, BlackBox) and model.reading and model.reading.at == "last":
            columns = list(map(model.outputs.index, self._tokens))
            logits, bos = model.ask(words, self._symbols, self._budget), model.has_bos
        elif isinstance(model, Transformer) and shares_prefixes(model) and not model.has_dfa:
            columns, bos = [row_of(model, Outcome(t)) for t in self._tokens], model.layout.bos
            ids = np.array([model.row(symbol) for symbol in self._symbols])[words]
            ids = np.insert(ids, 0, model.row("BOS"), axis=1) if bos else ids
            places = np.broadcast_to(np.arange(ids.shape[1]), ids.shape)
            tokens = Tokens(ids, places, np.zeros((*ids.shape, 0), bool))
            logits = model.float32_graph.run(Floats(tokens, self._budget))
        else:
            return None
        result: Array = logits[rows, lengths + bos - 1][:, columns].astype(np.float64)
        return result


def _starts(examples: Sequence[Example]) -> Array:
    """The first case of each."""
    return np.cumsum([0, *(len(example.answer) for example in examples[:-1])])
