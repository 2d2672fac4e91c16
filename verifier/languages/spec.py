"""What the inputs of all languages have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, is_plain, is_unused_token, listed, quoted, spelled
from starfree.core.options import Options
from starfree.core.words import NO_SYMBOL, Word, keeping_props, read_word
from starfree.languages.syntax.source import Source
from starfree.results import Run
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.ltl.unbound import UnboundFormula
    from starfree.results.reading import Reading


@dataclass(frozen=True)
class Vocabulary:
    """The symbols and propositions that one input declares or uses."""

    source: Source
    alphabet: tuple[str, ...] | None = None  # None when the input declares none
    props: tuple[str, ...] = ()
    mentions: Mapping[str, int | None] = field(default_factory=dict)  # symbol -> first offset
    caveat: str | None = None  # left by a translation, and printed as a comment
    implied: tuple[str, ...] = ()  # join the mentioned symbols if no input declares an alphabet
    foreign: bool = False  # read in a dialect of expressions; what is printed says that it is not
    composed: bool = True  # its symbols and words are compared in composed form, not as written

    @property
    def symbols(self) -> tuple[str, ...]:
        if self.alphabet is not None:
            return self.alphabet
        return tuple(dict.fromkeys([*self.implied, *self.mentions]))

    def require_within(self, alphabet: Sequence[str], hint: str | None = None) -> None:
        known = set(alphabet)
        for symbol, offset in self.mentions.items():
            if symbol not in known:
                message = f"the symbol {spelled(symbol)} is not in the alphabet {listed(known)}"
                likely = self._unquoted(symbol, offset, alphabet) or suggestion(symbol, known)
                raise self.source.error(offset, message, likely or hint)

    def _unquoted(self, symbol: str, offset: int | None, alphabet: Sequence[str]) -> str | None:
        """A hint, if the symbol is only a piece of a longer one that stands there."""
        for name in sorted(alphabet, key=len, reverse=True):
            if offset is None or len(name) <= len(symbol):
                break
            if name in self.source.text[max(0, offset + 1 - len(name)) : offset + len(name)]:
                return f"here a symbol of several characters needs quotes: {quoted(name)}"
        return None

    def require_composed(self) -> None:
        """Refuse to write out a symbol that would be read back as another."""
        for symbol in () if self.composed else self.symbols:
            if checked(symbol) != symbol:
                message = f"U+{ord(symbol):04X} is a symbol only in a Python pattern"
                hint = "elsewhere text is composed; leave it out with --alphabet"
                raise self.source.error(self.mentions.get(symbol), message, hint)

    def require_spellable(self, word: Word) -> None:
        """Refuse foreign symbols and propositions. An undeclared alphabet is open to any symbol."""
        known = set(self.symbols)
        for position, symbol in enumerate(word.symbols, 1):
            if symbol in known:
                continue
            where = f"position {position} of the word has"
            if symbol == NO_SYMBOL and known:
                raise InputError(f"{where} no symbol", f"the alphabet is {listed(known)}")
            if symbol in MARKERS:
                raise InputError(f"{where} the marker {symbol}", "markers are added for you")
            if symbol != NO_SYMBOL and self.alphabet is not None:
                message = f"{where} {spelled(symbol)}, which is not in the alphabet {listed(known)}"
                raise InputError(message, suggestion(symbol, known))
        if unknown := {p for props in word.props for p in props}.difference(self.props):
            message = f"the word has propositions that {self.source.name} lacks: {listed(unknown)}"
            raise InputError(message, "declare them with `props` or --props")


@dataclass(frozen=True, eq=False, repr=False)
class Spec(ABC):
    """A program, formula, automaton or transformer, as `load`, `parse` and `convert` return it.

    `kind`, `alphabet`, `props`, `accepts` and `str()` are public. The rest belongs to the engines.
    """

    kind: ClassVar[str]
    # What the engines can do with it, beside running it on a word. See also `has_dfa`.
    has_circuit: ClassVar[bool] = False  # it is a B-RASP program, or directly becomes one
    can_unroll: ClassVar[bool] = False  # it counts, so it may have a DFA only up to each length
    is_model: ClassVar[bool] = False  # its outputs are logits, and it is run on batches of words
    has_weights: ClassVar[bool] = False  # it is a `Transformer`

    vocabulary: Vocabulary
    remarks: tuple[str, ...] = field(default=(), kw_only=True)  # the reader's notes

    @property
    def alphabet(self) -> tuple[str, ...]:
        """The declared symbols or, if there is no declaration, the mentioned ones."""
        return tuple(sorted(self.vocabulary.symbols))

    @property
    def props(self) -> tuple[str, ...]:
        return tuple(sorted(self.vocabulary.props))

    def accepts(self, word: str | Sequence[str] | Word) -> bool:
        """Whether the word is accepted: text such as `"llrr"`, symbols, or a counterexample."""
        self.require_verdict()
        return self.evaluate(self.word(word), Budget()).accepted

    def __str__(self) -> str:
        return self.text(Budget())

    def __repr__(self) -> str:
        return f"<starfree {self.kind} {self.name}>"

    def _repr_html_(self) -> str:
        from starfree.languages.notebook import of_spec

        return of_spec(self)

    @property
    def name(self) -> str:
        return self.vocabulary.source.name

    @property
    def judges_empty_word(self) -> bool:
        return True

    @property
    def semantics(self) -> str | None:
        """For a model: the attention and the arithmetic that its verdicts are about."""
        return None

    @property
    def has_dfa(self) -> bool:
        """Whether it has an exact automaton, which is right at every length."""
        return True

    @property
    def needs_max_length(self) -> bool:
        """Whether a claim about it can be proved only up to some length."""
        return self.is_model and not self.has_dfa

    @property
    def output_names(self) -> tuple[str, ...]:
        """The Boolean vectors of its runs that are outputs. It accepts by the first."""
        return ()

    @property
    def read_at(self) -> int:
        """Where its verdict stands in a vector of a run: 0 for the first entry, -1 for the last."""
        return -1

    @property
    def all_outputs(self) -> tuple[str, ...]:
        """Its outputs in order, the categorical ones included."""
        return self.output_names

    @property
    def categorical_output(self) -> str | None:
        """The first output, if that is categorical. The input then accepts and rejects nothing."""
        return next((name for name in self.all_outputs[:1] if name not in self.output_names), None)

    @property
    def token_outputs(self) -> tuple[str, ...]:
        """The output of each token id, in the order of the ids, if it has one for each."""
        return self._outputs_for(self.alphabet)

    def _outputs_for(self, alphabet: Iterable[str]) -> tuple[str, ...]:
        """The outputs that are named after a token, if there is one for each of these symbols."""
        names, symbols = self.output_names, set(alphabet)
        if not symbols or not symbols <= set(names):
            return ()
        return tuple(n for n in names if n in symbols or n in MARKERS or is_unused_token(n))

    @property
    def reading(self) -> Reading | None:
        """For a model: what goes in around a word, and how its outputs become an answer."""
        return None

    @property
    def float_type(self) -> str | None:
        """For weights: "float16", "bfloat16", "float32" or "float64", as they were stored."""
        return None

    @property
    def gives_verdict(self) -> bool:
        """Whether it accepts or rejects words."""
        reading = self.reading
        return self.categorical_output is None and (reading is None or reading.accept is not None)

    def require_verdict(self) -> None:
        """Refuse to be taken for a language if it accepts and rejects nothing."""
        if self.gives_verdict:
            return
        if (name := self.categorical_output) is None:
            message = "no output of this model says that a word may end, so it accepts nothing"
            hint = "name its EOS, if it has one, or ask for --next-symbols, --greedy or --vectors"
            raise InputError(message, hint, self.name)
        message = (
            f"this needs an output that accepts or rejects, and the first output, {spelled(name)},"
            " is categorical"
        )
        test = f'Y(i) := {name if is_plain(name) else "Out"}(i) = "a"'
        hint = f"add a Boolean vector such as `{test}`, and name it first: `output Y`"
        if self.kind != "brasp":
            hint = f"convert it to brasp; then {hint}"
        raise InputError(message, hint, self.name)

    @property
    def longest(self) -> int | None:
        """The greatest length of a word that this input has a verdict on, if there is one."""
        return None

    def up_to(self, length: int | None) -> Self:
        """This input for a question about the words up to that length, or about all."""
        return self

    def require_time(self, budget: Budget) -> None:
        """Give up at once if the input is too large for a check to get anywhere in this time."""
        return

    def content(self, budget: Budget) -> bytes:
        """The input as a file."""
        return self.text(budget).encode()

    def notes(self, budget: Budget) -> list[str]:
        """What a user should know about how this input was understood."""
        return list(self.remarks)

    def read_with(self, options: Options) -> Self:
        """This input, with the options filling in what its own headers leave open."""
        if self.vocabulary.props or not options.props:
            return self
        return replace(self, vocabulary=replace(self.vocabulary, props=tuple(options.props)))

    def reopened(self, options: Options, budget: Budget) -> Self | UnboundFormula:
        """As `read_with`, or an unbound formula, whose meaning still depends on the check."""
        return self.read_with(options)

    def among(self, symbols: Container[str]) -> Self:
        """This input in a check that has these symbols, which may call for a further note."""
        return self

    def over(self, alphabet: tuple[str, ...]) -> Self:
        """This input with that alphabet declared. Symbols outside it hold nowhere."""
        kept = set(alphabet)
        mentions = {s: offset for s, offset in self.vocabulary.mentions.items() if s in kept}
        return replace(
            self, vocabulary=replace(self.vocabulary, alphabet=alphabet, mentions=mentions)
        )

    def word(self, given: str | Sequence[str] | Word) -> Word:
        """A user's word, checked against this input."""
        if isinstance(given, str):
            word = read_word(given, self.vocabulary.symbols, self.vocabulary.composed)
        elif isinstance(given, Word):  # it may carry the other side's propositions
            word = keeping_props(given, set(self.vocabulary.props))
        elif not isinstance(given, Iterable):
            raise InputError(f"a word is text or a list of symbols, not {type(given).__name__}")
        else:
            spelling = tuple(checked(symbol, self.vocabulary.composed) for symbol in given)
            word = Word.of_symbols(spelling)
        self.vocabulary.require_spellable(word)
        if not word and not self.judges_empty_word:
            hint = "a program or a transformer has one only if it has a marker, BOS or EOS"
            raise InputError(f"{self.name} has no verdict on the empty word", hint)
        return word

    @abstractmethod
    def evaluate(self, word: Word, budget: Budget) -> Run:
        """Follow the language's definition on one word. This shares nothing with the engines."""

    @abstractmethod
    def text(self, budget: Budget) -> str:
        """The input in its own syntax."""

    @abstractmethod
    def measures(self, budget: Budget) -> dict[str, int]:
        """`size`, and whichever depth the language has."""
