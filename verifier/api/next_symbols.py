"""The claim of `--next-symbols`: after each viable prefix, the outputs name what may follow."""

from __future__ import annotations

from dataclasses import replace

from starfree.api.claims import Claim, margin_of
from starfree.automata.counting import WordGraph
from starfree.automata.explicit import Letter
from starfree.core.errors import InputError
from starfree.core.names import listed
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.interface import Problem
from starfree.inputs.alphabets import require_next_symbols
from starfree.results import Counterexample, Run
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_dfa


class NextSymbolsClaim(Claim):
    """A prefix is *viable* if some word that the right side accepts starts with it.

    No evaluator can tell that from one word, so the replay asks the right side's automaton.
    """

    names_vector = True

    def __init__(self, posed: Problem, budget: Budget) -> None:
        super().__init__(posed)
        self._model, self._language = posed.sides
        symbols, outputs = posed.signature.symbols, self._model.output_names
        require_next_symbols(self._language, posed.signature)
        if missing := set(symbols).difference(outputs):
            message = "--next-symbols needs an output for each symbol on the left side"
            hint = f"its outputs are {listed(outputs)}" if outputs else "the model goes on the left"
            raise InputError(
                f"{message}, and there is none for {listed(missing)}", hint, self._model.name
            )
        self._outputs = [*symbols, *["EOS"] * ("EOS" in outputs)]
        self._graph = WordGraph(to_dfa(self._language, posed.signature, budget), budget)
        self._following = self._graph.continuations()
        if not self._following[0]:
            message = "it accepts nothing, so no prefix is viable"
            raise InputError(message, "any model would pass", self._language.name)

    def _concerns_empty_word(self, options: Options) -> bool:
        return not options.nonempty and self._model.judges_empty_word

    def replay(self, word: Word, budget: Budget) -> tuple[Counterexample, tuple[Run, ...]] | None:
        self._graph.budget = budget
        states = self._graph.states_along([Letter(symbol, ()) for symbol in word.symbols])
        legal = self._following[states[-1]]
        if not legal or not self._admits(word, budget):
            return None
        run = self._model.evaluate(word, budget)
        for name in self._outputs:
            if name == "EOS" and not (word or self._language.judges_empty_word):
                continue
            holds = self._holds(run, name)
            if holds != (name in legal):
                found = Counterexample(word.symbols, word.props, "left" if holds else "right")
                margin = margin_of(self._model, run, name)
                return replace(found, vector=name, position=len(word), margin=margin), (run,)
        return None

    def _holds(self, run: Run, name: str) -> bool:
        """Whether the output holds where the model is read."""
        if name in run._vectors:
            return bool(run.trace[name][self._model.read_at])
        return run.margins[name][self._model.read_at] > 0
