"""A task: prompts, and a Python function that gives the answer to each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from starfree.core.errors import InputError
from starfree.core.names import MARKERS, checked, quoted
from starfree.core.options import READING, Options
from starfree.core.words import Word
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.syntax.source import Source
from starfree.results import Run
from starfree.runtime.budget import Budget

Prompt: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Task(Spec):
    """Made by `task`. It declares no alphabet, since the model may have further symbols."""

    kind = "task"
    answer: Callable[[Prompt], Any]
    symbols: tuple[str, ...]  # of its prompts, in the order in which they were given
    separator: tuple[str, ...]  # one symbol, or none
    admits: Callable[[Prompt], Any] | None

    @property
    def has_dfa(self) -> bool:
        return False

    def may_start_with(self, prefix: Prompt) -> bool:
        return self.admits is None or bool(self._call("admits", self.admits, prefix))

    def admits_all_of(self, prompt: Prompt) -> bool:
        return all(self.may_start_with(prompt[: k + 1]) for k in range(len(prompt)))

    def answer_to(self, prompt: Prompt) -> tuple[str, ...] | None:
        """The tokens that must follow the separator, or None if this is no prompt."""
        if (given := self._call("answer", self.answer, prompt)) is None:
            return None
        tokens = tuple(given) if isinstance(given, Iterable) else (given,)
        tokens = ("EOS",) if given == "EOS" else tokens
        if not tokens or not all(isinstance(token, str) and token for token in tokens):
            problem = f"{given!r:.80}, and not one or more tokens"
        elif "EOS" in tokens[:-1] or "BOS" in tokens:
            problem = f"{tokens!r:.80}, with BOS, or with a token after EOS"
        else:
            return tokens if all(map(str.isascii, tokens)) else tuple(map(checked, tokens))
        hint = 'an answer is a list of symbols, perhaps with "EOS" last, or None for no prompt'
        raise InputError(f"answer({prompt!r:.80}) returned {problem}", hint, self.name)

    def _call(self, role: str, function: Callable[[Prompt], Any], prompt: Prompt) -> Any:
        try:
            result = function(prompt)
            return (
                result if isinstance(result, str) or not isinstance(result, Iterable) else [*result]
            )
        except MemoryError:
            raise
        except Exception as error:
            message = f"{role}({prompt!r:.80}) raised {type(error).__name__}: {error!s:.300}"
            hint = "it is asked about every sequence of the symbols, the empty one too"
            raise InputError(message, hint, self.name) from error

    def require_verdict(self) -> None:
        hint = "check a model against it with equivalent(model, task, greedy=True)"
        raise InputError("a task accepts and rejects nothing", hint, self.name)

    def evaluate(self, word: Word, budget: Budget) -> Run:
        self.require_verdict()
        raise AssertionError

    def text(self, budget: Budget) -> str:
        return f"task over {', '.join(map(quoted, self.symbols))}\n"

    def content(self, budget: Budget) -> bytes:
        raise InputError("a Python function cannot be saved, or sent to a server", path=self.name)

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": 0}


def task(
    answer: Callable[[Prompt], Sequence[str] | None],
    alphabet: str | Iterable[str],
    separator: str | None = "=",
    admits: Callable[[Prompt], bool] | None = None,
    *,
    name: str | None = None,
) -> Spec:
    """What a language model must answer, for `equivalent(model, task, greedy=True)`.

    A prompt is a tuple of symbols of the `alphabet`, and the model gets it with the `separator`
    after it. `answer` gives the tokens that must follow, with "EOS" last if that is wanted, or None
    if this is no prompt of the task. `admits` is false if no prompt starts with a prefix. It prunes
    the listing and guides the search. An alphabet in one string is "a,b,c", or "abc".
    """
    if not callable(answer) or not (admits is None or callable(admits)):
        raise InputError("answer and admits are functions of a tuple of symbols")
    if isinstance(alphabet, str) and not any(mark in alphabet for mark in ', "'):
        alphabet = list(alphabet)
    symbols = Options.of({"alphabet": alphabet or ()}, READING).alphabet or ()
    if separator in MARKERS:
        raise InputError(f"the separator is a symbol, and {separator} is a marker")
    after = () if separator is None else (checked(separator),)
    name = name or getattr(answer, "__name__", "").replace("<lambda>", "") or "the task"
    vocabulary = Vocabulary(Source(str(name), ""), mentions=dict.fromkeys([*symbols, *after]))
    return Task(vocabulary, answer, symbols, after, admits)
