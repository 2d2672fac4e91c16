"""What a claim about every position wants of a causal model, prefix by prefix.

Such a model's outputs at a position depend only on the prefix that ends there. The other side and
the assumption may also depend on what follows. So an outcome is wrong after a prefix if some
*completion* of the prefix makes a counterexample of it. To tell, each of the other side's outcomes
becomes an automaton, which reads a word with one position marked and accepts if it holds there.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from starfree.automata.explicit import ExplicitDfa, Letter, letters_of
from starfree.core.names import Namer
from starfree.core.words import Signature
from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.program import Attention, Operation, Program, ProgramBase
from starfree.languages.spec import Spec
from starfree.languages.terms import FALSE, TRUE
from starfree.models.transformer import Transformer
from starfree.questions.claim import Claim, Outcome
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_brasp, to_dfas

Letters: TypeAlias = tuple[int, ...]  # a word, as indices into the letters of the signature


class Prefix(NamedTuple):
    """What matters of one."""

    states: tuple[int, ...]  # of each outcome's automaton, with no position marked
    assumed: int  # the state of the assumption's
    wanted: tuple[int, ...]
    length: int  # 0 unless the room that is left for a completion matters


class PositionDemands:
    """`outcomes` are the model's. A Boolean one comes twice: it may have to hold, and to fail."""

    def __init__(self, claim: Claim, model: Transformer, budget: Budget) -> None:
        self._budget, self._letters = budget, letters_of(claim.signature, budget)
        ours = claim.sides.index(model)
        theirs = list(dict.fromkeys(pair.outcome(1 - ours) for pair in claim.outcomes))
        self._marked = _marked(
            claim.sides[1 - ours], theirs, claim.signature, self._letters, budget
        )
        everything = ExplicitDfa([[0] * len(self._letters)], frozenset({0}), frozenset({0}))
        self._assumed = (
            claim.automaton(claim.assumption, budget) if claim.assumption else everything
        )
        limit = model.longest if claim.max_length is None else claim.max_length
        self._longest = math.inf if limit is None else limit
        self._suffixes: dict[tuple[int, int, int, bool], Letters | None] = {}
        self.completes = False  # whether some prefix was seen to need a completion

        # For each answer that the model may give: what the other side must not do at that position.
        self._clashes: list[list[tuple[int, bool]]] = []
        self._signs: list[int] = []  # what is wanted of the answer's column if it is wrong
        self.outcomes: list[Outcome] = []
        for name in dict.fromkeys(pair.outcome(ours).name for pair in claim.outcomes):
            answers: Sequence[str | bool] = model.layout.categories.get(name) or (False, True)
            for answer in answers:
                self.outcomes.append(Outcome(name, answer if isinstance(answer, str) else None))
                self._signs.append(1 if answer is False else -1)
                self._clashes.append([])
                for pair in claim.outcomes:
                    if (own := pair.outcome(ours)).name != name:
                        continue
                    holds = answer == (True if own.value is None else own.value)
                    for other in (False, True):
                        if pair.fails[2 * other + holds if ours else 2 * holds + other]:
                            self._clashes[-1].append((theirs.index(pair.outcome(1 - ours)), other))

    @property
    def is_bounded(self) -> bool:
        return self._longest < math.inf

    @property
    def start(self) -> Prefix:
        return Prefix((0,) * len(self._marked), 0, (0,) * len(self.outcomes), 0)

    def onward(self, prefix: Prefix, by_length: bool) -> Iterator[Prefix | None]:
        """After each letter. Without `by_length`, there is taken to be room for any completion."""
        length = (prefix.length + 1) * by_length
        for letter in range(len(self._letters)):
            self._budget.tick()
            if length > self._longest:
                yield None
                continue
            wrong = [each is not None for each in self._wrong(prefix, letter, length)]
            contested = {o.name for o, each in zip(self.outcomes, wrong, strict=True) if each}
            wanted = (
                sign if each else int(outcome.value is not None and outcome.name in contested)
                for outcome, sign, each in zip(self.outcomes, self._signs, wrong, strict=True)
            )
            yield self._after(prefix, letter)._replace(wanted=tuple(wanted), length=length)

    def completions(self, letters: Letters) -> list[Letters]:
        """If the model is wrong after this prefix, one of these shows it. The least is first."""
        prefix = self.start
        for letter in letters[:-1]:
            prefix = self._after(prefix, letter)
        suffixes = {s for s in self._wrong(prefix, letters[-1], len(letters)) if s is not None}
        return [letters + suffix for suffix in sorted(suffixes, key=_order)]

    def _after(self, prefix: Prefix, letter: int) -> Prefix:
        states = (dfa.rows[q][letter] for dfa, q in zip(self._marked, prefix.states, strict=True))
        return prefix._replace(
            states=tuple(states), assumed=self._assumed.rows[prefix.assumed][letter]
        )

    def _wrong(self, prefix: Prefix, letter: int, length: int) -> Iterator[Letters | None]:
        """For each answer after this letter: the least suffix that makes it wrong, if one fits."""
        assumed, marked = self._assumed.rows[prefix.assumed][letter], letter + len(self._letters)
        for clashes in self._clashes:
            suffixes = (
                self._suffix(k, self._marked[k].rows[prefix.states[k]][marked], assumed, holds)
                for k, holds in clashes
            )
            least = min((s for s in suffixes if s is not None), key=_order, default=None)
            fits = least is not None and length + len(least) <= self._longest
            self.completes |= fits and bool(least)
            yield least if fits else None

    def _suffix(self, k: int, state: int, assumed: int, holds: bool) -> Letters | None:
        """The least after which the assumption accepts, and automaton k gives this verdict."""
        if (key := (k, state, assumed, holds)) not in self._suffixes:
            dfa, assumption = self._marked[k], self._assumed
            queue: list[tuple[int, int, Letters]] = [(state, assumed, ())]
            seen, self._suffixes[key] = {(state, assumed)}, None
            for q, a, suffix in queue:
                self._budget.tick()
                if (q in dfa.final) == holds and a in assumption.final:
                    self._suffixes[key] = suffix
                    break
                for letter, pair in enumerate(zip(dfa.rows[q], assumption.rows[a], strict=False)):
                    if pair not in seen and (pair[0] in dfa.viable or not holds):
                        seen.add(pair)
                        queue.append((*pair, (*suffix, letter)))
        return self._suffixes[key]


def _order(letters: Letters) -> tuple[int, Letters]:
    return len(letters), letters


def boolean_vectors(
    spec: Spec, outcomes: Sequence[Outcome], budget: Budget
) -> tuple[Program, list[int | None]]:
    """A Boolean program, with the operation for each outcome, or None for a value never taken."""
    program = to_brasp(spec, budget)
    places = program.vectors
    if not isinstance(spec, ProgramBase):  # the translation may have had to rename its outputs
        places = dict(zip(spec.all_outputs, program.outputs, strict=True))
    expansion = Expansion(program, budget)
    columns = expansion.columns
    return expansion.program, [columns[places[o.name]].get(o.value) for o in outcomes]


def _marked(
    spec: Spec,
    outcomes: Sequence[Outcome],
    signature: Signature,
    letters: Sequence[Letter],
    budget: Budget,
) -> list[ExplicitDfa]:
    """Their columns are the letters, and then the letters again with the mark."""
    program, vectors = boolean_vectors(spec, outcomes, budget)
    terms, mark = program.terms, Namer(signature.props).fresh("mark")
    vocabulary = replace(program.vocabulary, props=(*program.vocabulary.props, mark))
    acceptors = []
    for vector in vectors:
        holds = FALSE if vector is None else terms.atom("vector", vector, "j")
        hit = terms.all([terms.atom("prop", mark, "j"), holds])
        operations = (
            *program.operations,
            Operation("", TRUE, Attention("leftmost", "1", hit, FALSE)),
        )
        acceptor = replace(program, operations=operations, named_output=len(program.operations))
        acceptors.append(replace(acceptor, vocabulary=vocabulary, other_outputs=()))
    with_mark = Signature(signature.symbols, tuple(sorted([*signature.props, mark])))
    columns = [*letters, *(Letter(symbol, (*props, mark)) for symbol, props in letters)]
    return [ExplicitDfa.of(dfa, columns, budget) for dfa in to_dfas(acceptors, with_mark, budget)]
