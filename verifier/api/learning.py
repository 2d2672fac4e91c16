"""Learns the DFA of a model that has no exact translation, and proves it right up to a length.

The learner is Kearns and Vazirani's, from AALpy. It learns a machine that says after each word
which *labels* hold: `_ENDS` if the word is accepted and, for a language model, the symbols that may
follow. It runs the model on the words that it chooses, and a check refutes or proves its guesses.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from starfree.api.procedure import Check
from starfree.automata.covers import least_cover
from starfree.automata.graphs import numbered
from starfree.core.errors import InputError, Undecided
from starfree.core.extras import require_extra
from starfree.core.options import Options
from starfree.core.words import Signature, Word, write_word
from starfree.inputs.alphabets import signature_of
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.spec import Spec, Vocabulary
from starfree.models.blackbox.function import BlackBox, CannotRun
from starfree.models.quick import quick_run
from starfree.models.transformer import Transformer
from starfree.results import Result
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.translate.routes import to_table

Symbols: TypeAlias = tuple[str, ...]

_ENDS = "EOS"
# Under `greedy`, a token may follow if it has such a share of the likeliest one's probability. A
# share that lies in the model's noise makes spurious states, so the one that makes fewest is taken.
_LIKELY = (0.01, 0.02, 0.04)
_TESTS = 64  # prefixes beyond each state, on which a language model is compared with a guess


class Learnt(NamedTuple):
    dfa: TransitionTable
    notes: tuple[str, ...]
    shortfall: str | None  # unless it is proved up to the length: how far it is, and why


class _Guess(NamedTuple):
    dfa: TransitionTable
    check: Result
    likely: float

    @property
    def proved_to(self) -> int:
        found, depth = self.check.counterexample, self.check.checked_up_to or 0
        return depth if not found or depth < found.length else (found.length - 1) * found.shortest


def learn(model: Spec, check: Options, budget: Budget) -> Learnt:
    """`check` has the length, and says whether the model accepts words or predicts tokens."""
    if not model.is_model:
        raise InputError("only of a model is a DFA learnt", "convert it exactly", model.name)
    if not (check.next_symbols or check.greedy):
        model.require_verdict()
    elif not model.token_outputs:
        message = "--next-symbols and --greedy need an output for each token"
        raise InputError(message, path=model.name)
    if check.greedy and isinstance(model, BlackBox) and not model.gives_logits:
        hint = "export it without its last step"
        raise InputError("learning under --greedy needs the logits", hint, model.name)
    aalpy = require_extra("aalpy", "learning", "learning a DFA")
    signature, guesses, reason = signature_of([model], check), list[_Guess](), None
    quietly = {"cache_and_non_det_check": False, "print_level": 0}  # the teacher has a cache
    for likely in _LIKELY[: None if check.greedy else 1]:
        share = budget.share(0.6 if check.greedy and likely != _LIKELY[-1] else 1)
        teacher = _Teacher(model.up_to(check.max_length), signature, check, likely, share)
        try:
            aalpy.run_KV(list(signature.symbols), teacher, teacher, "moore", **quietly)
        except EXHAUSTED as stop:
            reason = why(stop)
        guesses += teacher.guesses
    if not guesses:
        raise Undecided(f"no DFA was learnt: {reason or 'the model lets no word end'}")
    return _best(guesses, model, check, reason)


def _best(guesses: list[_Guess], model: Spec, check: Options, reason: str | None) -> Learnt:
    """The guess that is proved furthest. An earlier one may be what the model was meant to be."""
    best = max(
        guesses, key=lambda g: (g.check.verdict == "proved", g.proved_to, -len(g.dfa.states))
    )
    result, claim, notes = best.check, "equal to the model", []
    if check.next_symbols:
        claim = "to allow just the next tokens that the model allows"
    elif check.greedy:
        claim = "to allow the model's greedy choice after each of its prefixes"
        likely = f"at least {best.likely:.0%} as likely as the likeliest"
        notes.append(f"that it allows just the tokens that are {likely} is tested, not proved")
    elif model.token_outputs:
        notes.append("for the words that a language model writes, give --greedy or --next-symbols")

    def proof(guess: _Guess) -> str:
        reach = f"up to length {guess.proved_to}" if guess.proved_to > 0 else "for no length"
        return f"DFA of {len(guess.dfa.states)} states is proved {claim} {reach}"

    if result.verdict == "proved":
        return Learnt(best.dfa, (f"a learnt {proof(best)} ({result.semantics})", *notes), None)
    lines = [f"the best {proof(best)}"]
    if found := result.counterexample:
        word = f'"{write_word(found, result.alphabet)}", of length {found.length}'
        lines.append(f"it {'first ' * found.shortest}differs on {word}")
    simple = max(guesses, key=lambda guess: guess.proved_to - len(guess.dfa.states))
    if len(simple.dfa.states) < min(len(best.dfa.states), simple.proved_to):
        notes.append(f"a {proof(simple)}; --max-length {simple.proved_to} gives it")
    lines += filter(None, [result.reason or reason])
    return Learnt(best.dfa, tuple(notes), "; ".join(lines))


class _Teacher:
    """What AALpy calls the system under learning, and the equivalence oracle."""

    num_queries = num_steps = num_cached_queries = 0  # its statistics, which are not kept

    def __init__(
        self, model: Spec, signature: Signature, check: Options, likely: float, budget: Budget
    ) -> None:
        self._model, self._signature, self._check, self._budget = model, signature, check, budget
        self._predicts, self._longest = check.next_symbols or check.greedy, check.max_length or 0
        self._likely = likely
        self._known: dict[Symbols, frozenset[str]] = {}
        self.guesses: list[_Guess] = []

    def query(self, word: Symbols) -> list[frozenset[str]]:
        """The learner reads only the last answer of a query."""
        self._budget.check()
        labels = frozenset[str]()
        for length in range(0 if self._predicts else len(word), len(word) + 1):
            if self._predicts and length and word[length - 1] not in labels:
                return [frozenset()]
            if (prefix := tuple(word[:length])) not in self._known:
                self._known[prefix] = self._labels(prefix, labels)
            labels = self._known[prefix]
        return [labels]

    def _labels(self, symbols: Symbols, before: frozenset[str]) -> frozenset[str]:
        """Where the model has no answer any will do, since the check does not ask there."""
        model, tokens = self._model, self._model.token_outputs
        if not (symbols or model.judges_empty_word):
            return frozenset(self._signature.symbols * self._predicts)
        if len(symbols) > (model.longest or math.inf):
            return before
        evaluate = partial(quick_run, model) if isinstance(model, Transformer) else model.evaluate
        try:
            run = evaluate(Word.of_symbols(symbols), self._budget)
        except (CannotRun, Undecided):
            self._budget.check()
            return before
        if not self._predicts:
            return frozenset([_ENDS] * run.accepted)
        logits = {token: run.margins[token][model.read_at] for token in tokens}
        least = max(logits.values()) + math.log(self._likely) if self._check.greedy else 0
        likely = {token for token in tokens if logits[token] > least}
        endless = [] if _ENDS in tokens else [_ENDS]  # such a model may be stopped anywhere
        return frozenset([*likely.intersection([*self._signature.symbols, _ENDS]), *endless])

    def find_cex(self, machine: Any) -> Symbols | None:
        """A word on which the machine is wrong. With none, the learning ends."""

        def differs(word: Symbols) -> bool:
            state = machine.initial_state
            for symbol in word:
                state = state.transitions[symbol]
            return [state.output] != self.query(word)

        # The greedy claim holds of any DFA that allows too much, so a check alone teaches little.
        for state in machine.states if self._predicts else ():
            if (word := next(filter(differs, self._tests(state.prefix)), None)) is not None:
                return word
        if not (dfa := self._table(machine)).final and self._predicts:
            return None
        result = Check("equiv", self._check, budget=self._budget).decide([self._model, dfa])
        self.guesses.append(_Guess(dfa, result, self._likely))
        found = result.counterexample
        return found.symbols if found and differs(found.symbols) else None

    def _tests(self, start: Symbols) -> Iterator[Symbols]:
        """The shortest continuations, as far as the first symbol that the model does not allow."""
        words = [start]
        for word in islice(words, max(_TESTS, 2 * len(self._signature.symbols))):
            if len(word) <= self._longest:
                yield word
                if self.query(word)[-1] or word == start:
                    words += ((*word, symbol) for symbol in self._signature.symbols)

    def _table(self, machine: Any) -> TransitionTable:
        """The least DFA that agrees with the machine up to the length."""
        symbols, predicts, budget = self._signature.symbols, self._predicts, self._budget
        states, rows = numbered(machine.initial_state, lambda q: map(q.transitions.get, symbols))
        labels = [state.output for state in states]
        standing_for = least_cover(rows, labels, self._longest, budget)
        transitions = tuple(
            {s: standing_for[row[k]] for k, s in enumerate(symbols) if s in own or not predicts}
            for row, own in zip(rows, labels, strict=True)
        )
        final = frozenset(q for q, own in enumerate(labels) if _ENDS in own)
        vocabulary = Vocabulary(self._model.vocabulary.source, symbols)
        # Without a verdict on the empty word, any state with the same successors may be the first.
        twins = [q for q, row in enumerate(transitions) if row == transitions[0]]
        names = tuple(map(str, range(len(rows))))
        tables = (
            TransitionTable(vocabulary, names, transitions, start, final)
            for start in twins[: 1 if self._model.judges_empty_word else None]
        )
        minimal = (to_table(table, self._signature, budget) for table in tables)
        return min(minimal, key=lambda table: len(table.states))
