"""Looks for a wrong answer among prompts that are too many to list. It never proves anything.

Rounds of fresh `PromptProposals` take turns with rounds that mutate the prompts whose answers came
nearest to failing. Each way of drawing a fresh prompt is chosen as often as its prompts have joined
those nearest ones. Plain random prompts always keep a share, since a margin can mislead.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from random import Random
from typing import NamedTuple, TypeAlias

from starfree.engines.evaluation.tasks.proposals import CONTENTS, ORDERS, PromptProposals
from starfree.engines.evaluation.tasks.scoring import Estimate, Example, PromptScorer, as_word
from starfree.models.blackbox.function import CannotRun
from starfree.questions.judge import Failure, float32_failure, judge
from starfree.questions.task import Prompt
from starfree.runtime.budget import EXHAUSTED, Budget

_NEAREST = 16  # prompts that are kept to be mutated
_TOURNAMENT = 3  # of those, of which the nearest to failing is mutated
_ATTEMPTS = 64  # sequences in a round that may turn out to be no prompt
_RANDOM_SHARE = 0.3  # of the fresh prompts
_SHRINKING = 0.1  # of the time that is left
_Way: TypeAlias = tuple[str, str]  # of drawing a fresh prompt: a content and an order
_WAYS = list(product(CONTENTS, ORDERS))
_RANDOM = [("any", "shuffled"), ("distinct", "shuffled")]


class _Tried(NamedTuple):
    estimate: Estimate
    example: Example
    family: int  # the number of the fresh prompt that it descends from


class PromptSearch:
    """`found` is told of each failure: when a float32 run shows it, and when it is confirmed."""

    def __init__(
        self,
        scorer: PromptScorer,
        seed: int,
        shrinks: bool,
        found: Callable[[Failure | None], None],
        budget: Budget,
    ) -> None:
        self._scorer, self._shrinks, self._found, self._budget = scorer, shrinks, found, budget
        self._random = Random(seed)
        self._proposals = PromptProposals(scorer.task, scorer.known, self._random)
        self._nearest: list[_Tried] = []
        self._seen: set[int] = set()  # hashes of prompts
        self._draws, self._successes = Counter[_Way](), Counter[_Way]()
        self._ceiling = 2**62  # beyond this length, prompts have not fitted in the model
        self._rounds = 0
        self.prompts = self.longest = 0  # that were tried

    def step(self, lengths: range) -> None:
        """One round, on prompts of these lengths."""
        self._rounds += 1
        if not (lengths := lengths[: max(0, self._ceiling + 1 - lengths.start)]):
            return
        self._nearest = [each for each in self._nearest if len(each.example.prompt) in lengths]
        mutates = self._rounds % 2 == 0 and bool(self._nearest)
        batch = self._proposed(lengths, mutates)
        estimates = self._run(example for example, _, _ in batch)
        for (example, family, way), estimate in zip(batch, estimates, strict=False):
            is_near = self._keep(_Tried(estimate, example, family))
            if way is not None:
                self._successes[way] += is_near
        if self._nearest and self._nearest[0].estimate.margin < 0:
            self._confirm(self._nearest.pop(0).example, lengths.start)

    def _proposed(self, lengths: range, mutates: bool) -> list[tuple[Example, int, _Way | None]]:
        """New prompts, each with its family and, if it is fresh, the way in which it was drawn."""
        batch: list[tuple[Example, int, _Way | None]] = []
        length, attempts = self._length(lengths), _ATTEMPTS
        positions = self._budget.configuration.evaluation.search_batch
        while positions > 0 and attempts:
            self._budget.check()
            way = None if mutates else self._way()
            if way is None:
                family, prompt = self._mutant()
            else:
                family, prompt = self.prompts + len(batch), self._proposals.fresh(length, *way)
                self._draws[way] += 1
            if prompt and len(prompt) in lengths and (example := self._new(prompt)):
                batch.append((example, family, way))
                positions -= len(example.word)
            else:
                attempts -= 1
        return batch

    def _length(self, lengths: range) -> int:
        """Mostly the greatest at which there are prompts, and that of one that nearly failed."""
        random, kind = self._random, self._random.random()
        if kind < 0.15 or not self._nearest:
            return lengths[-1] if self._rounds % 4 == 1 else random.choice(lengths)
        if kind < 0.3:
            return random.choice(lengths[len(lengths) // 2 :])
        if kind < 0.7:
            return min(max(self.longest + random.choice((0, 0, 0, 1, 2)), lengths[0]), lengths[-1])
        return len(random.choice(self._nearest).example.prompt)

    def _way(self) -> _Way:
        if self._random.random() < _RANDOM_SHARE:
            return self._random.choice(_RANDOM)
        weights = [(self._successes[way] + 1) / (self._draws[way] + 2) for way in _WAYS]
        return self._random.choices(_WAYS, [weight**2 for weight in weights])[0]

    def _mutant(self) -> tuple[int, Prompt | None]:
        rank = min(self._random.choices(range(len(self._nearest)), k=_TOURNAMENT))
        (_, step, rival), (prompt, _, answer), family = self._nearest[rank]
        focus = [answer[step], answer[step - 1], rival or answer[step]]
        return family, self._proposals.mutated(prompt, focus, step)

    def _new(self, prompt: Prompt) -> Example | None:
        if hash(prompt) in self._seen or (example := self._scorer.example(prompt)) is None:
            return None
        if not self._scorer.fits(example):
            room = (self._scorer.model.longest or 0) / len(example.word)
            self._ceiling = min(self._ceiling, max(self.longest, int(len(prompt) * room) + 1, 1))
            self._ceiling -= self._ceiling == len(prompt) > self.longest
            return None
        self._seen.add(hash(prompt))
        return example

    def _run(self, batch: Iterable[Example]) -> list[Estimate]:
        if not (examples := list(batch)):
            return []
        longest = max(len(example.prompt) for example in examples)
        try:
            estimates = self._scorer.estimates(examples)
        except CannotRun:  # a black box does not say how much it reads
            self._ceiling = (self.longest + longest) // 2 if longest > self.longest else longest - 1
            return []
        self.prompts, self.longest = self.prompts + len(examples), max(self.longest, longest)
        return estimates

    def _keep(self, tried: _Tried) -> bool:
        """A family has at most two places, so that one false lead does not crowd out the others."""
        ranked = sorted([*self._nearest, tried], key=lambda each: each.estimate.margin)
        relatives = [each for each in ranked if each.family == tried.family]
        self._nearest = [each for each in ranked if each not in relatives[2:]][:_NEAREST]
        return tried in self._nearest

    def _confirm(self, example: Example, shortest: int) -> None:
        """An estimate may be wrong about a margin near 0, so only the judge counts."""
        problem, budget = self._scorer.problem, self._budget
        word = as_word(self._shrunk(example, shortest) if self._shrinks else example.prompt)
        if problem.covers_float32(self._scorer.model) and (
            quick := float32_failure(problem, word, budget)
        ):  # on a large model the judge is slow
            self._found(
                quick._replace(counterexample=replace(quick.counterexample, replayed=False))
            )
        self._found(judge(problem, word, budget).failure)

    def _shrunk(self, example: Example, shortest: int) -> Prompt:
        """Without stretches that the failure does not need."""
        prompt, size = example.prompt, len(example.prompt) // 2
        patience = self._budget.share(_SHRINKING)
        with suppress(*EXHAUSTED):
            while size := min(size, len(prompt) - shortest):
                patience.check()
                starts = self._random.sample(range(len(prompt) - size + 1), len(prompt) - size + 1)
                rests = ((*prompt[:k], *prompt[k + size :]) for k in starts)
                cuts = map(self._new, filter(self._scorer.task.admits_all_of, rests))
                most = self._budget.configuration.evaluation.search_batch // len(example.word)
                shorter = list(islice(filter(None, cuts), max(4, most)))
                failing = [
                    e
                    for e, (margin, _, _) in zip(shorter, self._run(shorter), strict=False)
                    if margin < 0
                ]
                prompt, size = (failing[0].prompt, size) if failing else (prompt, size // 2)
        return prompt
