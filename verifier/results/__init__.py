"""What the public calls return. `to_json` gives the command's `--json`, and `str` its text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from starfree.core.errors import Undecided
from starfree.core.version import VERSION
from starfree.core.words import Word

if TYPE_CHECKING:
    from starfree.results.reading import Reading

Verdict = Literal["proved", "refuted", "unknown"]
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Run:
    """One input on one word."""

    accepted: bool
    word: Word
    # A Boolean vector is an integer whose bit 0 is the leftmost. Any other is its values.
    _vectors: Mapping[str, int | tuple[str | int, ...]] = field(default_factory=dict, repr=False)
    _bos: bool = field(default=False, repr=False)
    _eos: bool = field(default=False, repr=False)
    # For each head or attention, the position that each position attends to, or None.
    attention: Mapping[str, list[int | None]] = field(default_factory=dict, repr=False)
    # For each output of a model, its logit at each position. The list of a model that answers only
    # once for the whole word has one entry, and that model has no vectors.
    margins: Mapping[str, list[float]] = field(default_factory=dict, repr=False)
    output: str | None = None  # the first output, if it is categorical; nothing is then accepted
    # From `run`, for each softmax head: by position, the weight that it gives to each position.
    weights: Mapping[str, list[list[float]]] = field(default_factory=dict, repr=False)

    @property
    def trace(self) -> dict[str, list[Any]]:
        """Each vector's value at each position, markers included: a bool, a str or an int."""
        return {name: self._values(name) for name in self._vectors}

    def _values(self, vector: str) -> list[Any]:
        if isinstance(found := self._vectors[vector], tuple):
            return list(found)
        top = 1 << (self._bos + len(self.word) + self._eos)
        return [digit == "1" for digit in f"{found | top:b}"[:0:-1]]

    def _value(self, vector: str, position: int) -> bool | str | int:
        found, index = self._vectors[vector], position - 1 + self._bos
        return found[index] if isinstance(found, tuple) else bool(found >> index & 1)

    def _holds(self, vector: str, position: int) -> bool:
        return self._value(vector, position) is True

    def _holds_at(self, output: str, index: int) -> bool:
        """At an index into the run's positions. An output that has no vector has a logit."""
        if output in self._vectors:
            return bool(self._values(output)[index])
        return self.margins[output][index] > 0

    def _positions(self, vector: str, value: str | None) -> int:
        """Where in the word the vector has the value or, without one, holds. Bit 0 is leftmost."""
        found = self._vectors[vector]
        if isinstance(found, tuple):
            found = int("0" + "".join("01"[each == value] for each in reversed(found)), 2)
        return found >> self._bos & (1 << len(self.word)) - 1

    def _parting(self, vector: str, other: Run, theirs: str) -> int:
        """The first position of the word where the two vectors differ, or 0."""
        left, right = self._vectors[vector], other._vectors[theirs]
        if isinstance(left, tuple) or isinstance(right, tuple):
            positions = range(1, len(self.word) + 1)
            differing = (k for k in positions if self._value(vector, k) != other._value(theirs, k))
            return next(differing, 0)
        differ = (left >> self._bos ^ right >> other._bos) & (1 << len(self.word)) - 1
        return (differ & -differ).bit_length()

    def __bool__(self) -> bool:
        return self.accepted

    def to_json(self) -> dict[str, Any]:
        optional = _present(
            output=self.output,
            attention=dict(self.attention),
            margins=dict(self.margins),
            weights=dict(self.weights),
        )
        return {"accepted": None if self.output else self.accepted, "trace": self.trace, **optional}

    def __str__(self) -> str:
        from starfree.results.text import show_run

        return show_run(self)

    def _repr_html_(self) -> str:
        from starfree.results.html import of_run

        return of_run(self)


@dataclass(frozen=True)
class Counterexample(Word):
    """A word on which the claim fails. With `vectors`, a vector and a position where it does."""

    accepted_by: Side | None  # None where categorical vectors differ
    shortest: bool = True  # False if a limit came before it was known to be the least
    replayed: bool = True  # False if a limit came before the evaluators confirmed it
    vector: str | None = None
    position: int | None = None
    margin: float | None = None  # for a model: how far its output is on the wrong side of 0
    values: tuple[str, str] | None = None  # of a categorical vector there: the left's, the right's
    # Under `greedy`: the token with the greatest logit, and the legal ones. For a task the word is
    # the prompt, and these are what decoding gives as far as the first wrong token, and the answer.
    produced: list[str] | None = field(default=None, hash=False)
    expected: list[str] | None = field(default=None, hash=False)
    # By the model's softmax: that of its wrong choice, and that of the likeliest right one.
    probabilities: tuple[float, float] | None = None
    arithmetic: str | None = None  # "float32" if a run in that type fails, and the reals do not

    @property
    def length(self) -> int:
        return len(self.symbols)

    def __bool__(self) -> bool:
        return True  # so that `if result.counterexample` does not miss the empty word

    def to_json(self) -> dict[str, Any]:
        place = {} if self.vector is None else {"vector": self.vector, "position": self.position}
        optional = {
            "values": self.values and list(self.values),
            "produced": self.produced,
            "expected": self.expected,
            "probabilities": self.probabilities and list(self.probabilities),
            "margin": self.margin,
            "arithmetic": self.arithmetic,
        }
        return {
            **word_json(self),
            "accepted_by": self.accepted_by,
            "shortest": self.shortest,
            "replayed": self.replayed,
            **place,
            **{key: value for key, value in optional.items() if value is not None},
        }


@dataclass(frozen=True)
class InputRecord:
    """Which input a result is about."""

    name: str
    kind: str
    sha256: str | None
    reading: Reading | None = None  # of a model, once it has been read

    def to_json(self) -> dict[str, Any]:
        reading = _present(reading=self.reading and self.reading.to_json())
        return {"name": self.name, "kind": self.kind, "sha256": self.sha256, **reading}


class Context(NamedTuple):
    """What the text of a result needs, beyond its JSON."""

    # Each side's symbols and propositions.
    letters: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = ()
    runs: tuple[Run, ...] = ()  # each side on the counterexample


@dataclass(frozen=True)
class Result:
    """The answer to a check. It is true if proved and false if refuted, and raises if unknown."""

    verdict: Verdict
    counterexample: Counterexample | None = None
    checked_up_to: int | None = None  # None when the verdict covers every length
    alphabet: tuple[str, ...] = ()
    props: tuple[str, ...] = ()
    empty_word: bool = False
    engine: str | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    reason: str | None = None
    max_length: int | None = None
    query: str = "equiv"
    version: str = VERSION
    inputs: tuple[InputRecord, ...] = ()  # the sides
    assume: InputRecord | None = None
    vectors: tuple[tuple[str, str], ...] = ()
    next_symbols: bool = False
    greedy: bool = False
    horizon: int | None = None  # the length within which a prefix had to be viable, if any
    semantics: str | None = None  # the attention and the arithmetic, if an input is a model
    _context: Context = field(default=Context(), repr=False, compare=False)

    def __bool__(self) -> bool:
        if self.verdict == "unknown":
            raise Undecided(f"the verdict is unknown: {self.reason}")
        return self.verdict == "proved"

    def to_json(self) -> dict[str, Any]:
        optional = {"reason": self.reason, "max_length": self.max_length, "horizon": self.horizon}
        return {
            "verdict": self.verdict,
            "counterexample": self.counterexample.to_json() if self.counterexample else None,
            "checked_up_to": self.checked_up_to,
            "alphabet": list(self.alphabet),
            "props": list(self.props),
            "empty_word": self.empty_word,
            "engine": self.engine,
            "seconds": round(self.seconds, 4),
            "notes": list(self.notes),
            "query": self.query,
            "version": self.version,
            "inputs": [record.to_json() for record in self.inputs],
            **_present(
                assume=self.assume and self.assume.to_json(),
                vectors=list(map(list, self.vectors)),
                next_symbols=self.next_symbols,
                greedy=self.greedy,
                semantics=self.semantics,
            ),
            **{key: value for key, value in optional.items() if value is not None},
        }

    def __str__(self) -> str:
        from starfree.results.text import show_result

        return show_result(self)

    def _repr_html_(self) -> str:
        from starfree.results.html import of_result

        return of_result(self)


def _present(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}


def word_json(word: Word) -> dict[str, Any]:
    props = [list(props) for props in word.props]
    return {"length": len(word), "symbols": list(word.symbols), "props": props}
