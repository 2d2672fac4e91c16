"""The test oracle: decides a case's question word by word. It shares no code with a check."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product

from starfree.core.errors import Undecided
from starfree.core.words import Signature, Word
from starfree.fuzz.answers import PartyAnswer
from starfree.fuzz.cases import Case
from starfree.fuzz.inputs.models import Array
from starfree.fuzz.inputs.real_models import RealModel
from starfree.fuzz.inputs.sample import short_words
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.spec import Spec
from starfree.models.transformer import Transformer
from starfree.results import Run
from starfree.runtime.budget import EXHAUSTED, Budget

_SHORT_WORDS = 70
_BOUNDED_WORDS = 400  # under a greatest length, where trying them all may settle the question
# Under --next-symbols the language has so few states that each viable prefix is completed by at
# most so many symbols.
HORIZON = 4
_TOO_CLOSE = 1e-9


as_word = Word.of_letters


def words_over(
    symbols: Sequence[str], props: Sequence[str], most: int = _SHORT_WORDS
) -> list[Word]:
    """All the words of the first few lengths, least first."""
    return list(map(as_word, short_words(Signature(tuple(symbols), tuple(props)), most)))


class Referee:
    """Says whether a word is a counterexample, by running the inputs' evaluators on it.

    With `float32`, it runs each model once in that type instead, by the definitions.
    """

    def __init__(self, case: Case, specs: Mapping[str, Spec], float32: bool = False) -> None:
        self._case, self._float32 = case, float32
        self._models: dict[Spec, RealModel] = {
            spec: RealModel.of(spec, "float32" if float32 else "float64")
            for spec in specs.values()
            if isinstance(spec, Transformer)
        }
        self._sides = [spec for role, spec in specs.items() if role != "assume"]
        self._assumption = specs.get("assume")
        symbols = sorted({symbol for side in self._sides for symbol in side.alphabet})
        self._symbols = case.options.get("alphabet", symbols)
        self._props = sorted({prop for side in self._sides for prop in side.props})
        self._predicts = case.options.get("next_symbols") or case.options.get("greedy")
        programs = (side for side in self._sides if isinstance(side, ProgramBase))
        self._numerical = next((p for p in programs if p.scope.tolerance is not None), None)
        self._accepted: dict[tuple[str, ...], bool] = {}  # by the right side
        self.longest: float = case.options.get("max_length", math.inf)

    def answer(self, budget: Budget) -> PartyAnswer:
        """Try every short word in order, and then the case's own words."""
        found = PartyAnswer("the evaluators")
        with suppress(*EXHAUSTED):
            most = _SHORT_WORDS if self.longest == math.inf else _BOUNDED_WORDS
            for word in words_over(self._symbols, self._props, most):
                found = found._replace(safe_depth=len(word) - 1)
                if self.fails(word, budget):
                    return found._replace(length=len(word), word=word, least=True)
            found = found._replace(safe_depth=found.safe_depth + 1)
            for word in sorted(self._case.words, key=len):
                if self.fails(word, budget):
                    return found._replace(length=len(word), word=word)
        return found

    def admitted(self, budget: Budget) -> Word | None:
        """A word that the question is about, and that the assumption itself accepts."""
        judged = self._assumption is None or self._assumption.judges_empty_word
        words = [*words_over(self._symbols, self._props), *self._case.words]
        return next((w for w in words if (w or judged) and self._admits(w, budget)), None)

    def fails(self, word: Word, budget: Budget) -> bool:
        if not self._admits(word, budget):
            return False
        if self._predicts:
            return self._mispredicts(word, budget)
        if self._numerical:
            return self._strays(self._numerical, word, budget)
        if vectors := self._case.options.get("vectors"):
            one, other = (side.evaluate(word, budget) for side in self._sides)
            return any(inside(one, name) != inside(other, name) for name in vectors)
        left, right = (self._verdict(self._sides[k], word, budget) for k in (0, -1))
        if self._case.query == "equiv":
            return left != right
        return left and not (self._case.query == "subset" and right)

    def _verdict(self, spec: Spec, word: Word, budget: Budget, output: str | None = None) -> bool:
        """Whether the input accepts the word, or else has this output where it is read."""
        if self._float32 and isinstance(spec, Transformer):
            (row,) = spec.layout.output_rows[output or spec.output_names[0]]
            logit = self._logits(spec, word)[spec.read_at][row]
            return bool(logit > 0 if spec.layout.accept == ">0" else logit >= 0)
        run = spec.evaluate(word, budget)
        return run.accepted if output is None else bool(run.trace[output][spec.read_at])

    def _logits(self, model: Spec, word: Word) -> list[Array]:
        return self._models[model].forward(list(zip(word.symbols, word.props, strict=True)))[0]

    def _strays(self, program: ProgramBase, word: Word, budget: Budget) -> bool:
        """Whether the model's number is beyond the tolerance at a position that is specified."""
        (model,) = (side for side in self._sides if side is not program)
        rows = self._logits(model, word)[self._models[model].metadata["bos"] :]
        wanted = inside(program.evaluate(word, budget), program.all_outputs[0])
        errors = (
            abs(float(row[0]) - float(value))
            for row, value in zip(rows, wanted, strict=False)
            if value not in program.scope.unspecified
        )
        return _exceeds(max(errors, default=-1), program.scope.tolerance or 0)

    def _mispredicts(self, word: Word, budget: Budget) -> bool:
        """Whether the word is a viable prefix, after which an output of the left side is wrong."""
        (model, language), prefix = self._sides, word.symbols
        if not self._is_viable(prefix, budget):
            return False
        wanted = {symbol: self._is_viable((*prefix, symbol), budget) for symbol in self._symbols}
        if "EOS" in model.output_names and (word or language.judges_empty_word):
            wanted["EOS"] = self._accepts(prefix, budget)
        if self._case.options.get("greedy"):
            logits = dict(zip(model.output_names, self._logits(model, word)[-1], strict=True))
            illegal = [logits[name] for name in logits if not wanted[name]]
            legal = [logits[name] for name in logits if wanted[name]]
            return _exceeds(max(illegal, default=-math.inf), max(legal))
        return any(
            self._verdict(model, word, budget, name) != holds for name, holds in wanted.items()
        )

    def _is_viable(self, prefix: tuple[str, ...], budget: Budget) -> bool:
        endings = (end for n in range(HORIZON + 1) for end in product(self._symbols, repeat=n))
        return any(self._accepts(prefix + ending, budget) for ending in endings)

    def _accepts(self, symbols: tuple[str, ...], budget: Budget) -> bool:
        if symbols not in self._accepted:
            language, word = self._sides[1], Word.of_symbols(symbols)
            judged = bool(word) or language.judges_empty_word
            self._accepted[symbols] = judged and self._verdict(language, word, budget)
        return self._accepted[symbols]

    def _admits(self, word: Word, budget: Budget) -> bool:
        assumption, options = self._assumption, self._case.options
        if len(word) > self.longest or not {"", *self._symbols}.issuperset(word.symbols):
            return False
        if not word:
            judges = self._sides[:1] if self._predicts else self._sides
            judged = all(side.judges_empty_word for side in judges)
            if not judged or options.get("nonempty") or options.get("vectors") or self._numerical:
                return False
        if assumption is None or not (word or assumption.judges_empty_word):
            return True
        return self._verdict(assumption, word, budget)


def _exceeds(one: float, other: float) -> bool:
    if abs(one - other) < _TOO_CLOSE:
        raise Undecided("floats cannot tell which is the greater")
    return bool(one > other)


def inside(run: Run, vector: str) -> list[bool | str]:
    """A vector's values at the positions of the word, without the markers."""
    return run.trace[vector][run._bos :][: len(run.word)]
