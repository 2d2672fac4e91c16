"""Models that can only be asked about words: a Python function here, and ONNX in `blackbox.onnx`.

Nothing is known of what such a model computes, so nothing that it answers is taken on trust: the
shape and the values are checked, and a verdict on one word is asked for several times.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from starfree.core.errors import InputError, Undecided
from starfree.core.names import checked, listed, quoted, split_names
from starfree.core.options import READING, Options
from starfree.core.words import Word
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.syntax.source import Source
from starfree.results import Run
from starfree.results.reading import Reading
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.models.transformer import Array

ACCEPT = "accept"  # the name of a model's only output
_SHOWN = 60  # symbols of a word in a message


class CannotRun(InputError):
    """The model raised an error, as one with a position table does on a word that is too long."""


@dataclass(frozen=True, eq=False, repr=False)
class BlackBox(Spec):
    """A model that gives logits for a batch of equally long words. It ignores propositions."""

    is_model = True
    outputs: tuple[str, ...]
    # If its only output is categorical: the values. Each has a logit, and just one is above 0.
    values: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def has_dfa(self) -> bool:
        return False

    @property
    def output_names(self) -> tuple[str, ...]:
        return () if self.values else self.outputs

    @property
    def all_outputs(self) -> tuple[str, ...]:
        return self.outputs

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {self.outputs[0]: self.values} if self.values else {}

    @property
    def has_bos(self) -> bool:
        """Whether logits for each position start with one for BOS."""
        return False

    @property
    def has_eos(self) -> bool:
        """Whether they end with one for EOS."""
        return False

    @property
    def gives_logits(self) -> bool:
        """Whether a softmax of its outputs gives its probabilities."""
        return True

    @abstractmethod
    def _call(self, words: Array, symbols: Sequence[str], budget: Budget) -> Array:
        """Logits by word and output, or by word, position and output."""

    def ask(self, words: Array, symbols: Sequence[str], budget: Budget) -> Array:
        """As `_call`, in float64 and never NaN. A row of `words` holds indices into `symbols`."""
        import numpy as np

        logits = self._call(words, symbols, budget)
        logits = np.where(logits, 1.0, -1.0) if logits.dtype == bool else logits.astype(np.float64)
        if (undefined := np.isnan(logits)).any():
            word = shown(symbols[k] for k in words[np.argwhere(undefined)[0, 0]])
            raise InputError(f"the model returns NaN on {word}", path=self.name)
        return logits

    def require_same(
        self, one: Array, other: Array, words: Array, symbols: Sequence[str], budget: Budget
    ) -> None:
        """Two answers about each word may differ by rounding, and then not in a sign."""
        import numpy as np

        rounding = budget.configuration.evaluation.same_answer
        for row, *_ in np.argwhere(~np.isclose(one, other, rounding, rounding))[:1]:
            raise changed_answer(self, (symbols[k] for k in words[row]))
        for row, *_ in np.argwhere((one > 0) != (other > 0))[:1]:
            word = shown(symbols[k] for k in words[row])
            raise Undecided(
                f"an output of {self.name} is so near 0 on {word} that its sign changes from one"
                " run to the next"
            )

    def evaluate(self, word: Word, budget: Budget) -> Run:
        import numpy as np

        row = np.arange(len(word))[None]
        (logits,) = self.ask(row, word.symbols, budget)
        for copies in budget.configuration.evaluation.repeats:
            rows = row.repeat(copies, axis=0)
            again = self.ask(rows, word.symbols, budget)
            self.require_same(logits[None], again, rows, word.symbols, budget)
        columns = np.nan_to_num(np.atleast_2d(logits)).T  # JSON has no infinity
        markers = self.has_bos, self.has_eos
        if name := self.categorical_output:
            taken = {name: tuple(self.values[k] for k in columns.argmax(0))}
            leads = {name: columns.max(0).tolist()}
            return Run(False, word, taken, *markers, margins=leads, output=name)
        margins = dict(zip(self.outputs, columns.tolist(), strict=True))
        vectors = {
            name: sum(1 << k for k, logit in enumerate(column) if logit > 0)
            for name, column in margins.items()
            if logits.ndim == 2
        }
        accepted = self.gives_verdict and bool(columns[0, self.read_at] > 0)
        return Run(accepted, word, vectors, *markers, margins=margins)

    def text(self, budget: Budget) -> str:
        return f"{self.kind} over {listed(self.alphabet)} with outputs {listed(self.outputs)}\n"

    def _failed(self, error: Exception, length: int) -> CannotRun:
        """The model's own error, with the option that would keep such words from it."""
        hint = f"--max-length {length - 1} leaves such words out" if length > 1 else None
        if not length:
            hint = "the option nonempty leaves the empty word out"
        cause = f"{type(error).__name__}: {error}"[:500]
        return CannotRun(f"the model fails on words of length {length}: {cause}", hint, self.name)


@dataclass(frozen=True, eq=False, repr=False)
class Function(BlackBox):
    """Made by `blackbox`."""

    kind = "blackbox"
    function: Callable[[list[tuple[str, ...]]], Any]
    symbols: tuple[str, ...]  # all that it was given, which `over` does not narrow

    @property
    def token_outputs(self) -> tuple[str, ...]:
        return self._outputs_for(self.symbols)

    @property
    def semantics(self) -> str:
        return "as the Python function answers"

    @property
    def reading(self) -> Reading:
        tokens, first = self.token_outputs, self.outputs[0]
        if first == "EOS" or (first in tokens and "EOS" not in tokens):
            return Reading(tokens, False, False, "word", "tokens", ">0" if first == "EOS" else None)
        return Reading(tokens, False, False, "word", "one", ">0")

    def _call(self, words: Array, symbols: Sequence[str], budget: Budget) -> Array:
        import numpy as np

        budget.check()
        batch = list(map(tuple, np.array(symbols, object)[words].tolist()))
        try:
            answer = self.function(batch)
            if hasattr(answer, "tolist"):  # also a tensor that is on a GPU, or has a gradient
                answer = answer.tolist()
        except MemoryError:
            raise
        except Exception as error:
            raise self._failed(error, words.shape[1]) from error
        wanted = (len(words), len(self.outputs))
        try:
            logits = np.array(answer)
        except (ValueError, TypeError, RuntimeError):  # rows of several lengths, say
            logits = np.array(None)
        if logits.dtype.kind not in "biuf":
            problem = f"{answer!r:.80}, and not Booleans or numbers"
        elif logits.shape != wanted and (*logits.shape, 1) != wanted:
            problem = f"the shape {logits.shape} for a batch of {len(words)}"
        else:
            return logits.reshape(wanted)
        each = "one verdict" if wanted[1] == 1 else f"a row of {wanted[1]} verdicts"
        hint = f"it takes a list of words, and returns {each} for each"
        raise InputError(f"the function returned {problem}", hint, self.name)

    def content(self, budget: Budget) -> bytes:
        message = "a Python function cannot be saved, or sent to a server"
        raise InputError(message, "export the model to ONNX", self.name)

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": 0}


def blackbox(
    function: Callable[[list[tuple[str, ...]]], Any],
    alphabet: str | Iterable[str],
    *,
    outputs: str | Iterable[str] = (ACCEPT,),
    name: str | None = None,
) -> Spec:
    """An input that asks a Python function.

    The function gets a list of equally long words, each a tuple of symbols. For each it returns a
    Boolean, or a logit, which accepts if it is above 0. With several `outputs` it returns a row of
    those for each word, and accepts by the first. For `next_symbols`, name them after the symbols,
    and EOS.
    """
    if not callable(function):
        raise InputError(f"a black box is a function, not a {type(function).__name__}")
    symbols = Options.of({"alphabet": alphabet or ()}, READING).alphabet
    names = split_names(outputs) if isinstance(outputs, str) else tuple(map(checked, outputs))
    if not names or len(set(names)) < len(names):
        raise InputError("outputs takes one or more names, each once")
    name = name or getattr(function, "__name__", type(function).__name__)
    return Function(Vocabulary(Source(str(name), ""), symbols), names, function, symbols or ())


def changed_answer(model: BlackBox, word: Iterable[str]) -> InputError:
    hint = "dropout, sampling and statistics of the batch must be off, as after model.eval()"
    message = f"the model gave another answer on {shown(word)} when it was asked again"
    return InputError(message, hint, model.name)


def shown(symbols: Iterable[str]) -> str:
    """A word for a message, cut short if it is long."""
    whole = tuple(symbols)
    head = whole[:_SHOWN]
    text = str(Word(head, ((),) * len(head)))
    rest = f"... (length {len(whole)})" if len(whole) > _SHOWN else ""
    spelling = text if '"' in text else quoted(text)
    return f"the word {spelling}{rest}" if whole else "the empty word"
