"""What each command does: a call to the library, and its result as an outcome."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from starfree.api.classification import examine
from starfree.api.conversions import conversion
from starfree.api.inspection import describe
from starfree.api.inspection import run as run_word
from starfree.cli.outcome import NO, UNDECIDED, YES, Outcome
from starfree.cli.replay import replay_commands
from starfree.cli.sampling import perform_sampling
from starfree.core.errors import InputError, printable
from starfree.core.options import Options
from starfree.inputs.files import save
from starfree.inputs.kinds import INPUT_KINDS, require_extension
from starfree.inputs.raw import STANDARD_INPUT, RawInput, read_stream
from starfree.inputs.writing import require_not_input
from starfree.results import Classification, Info, Result, Run
from starfree.results.unfinished import cut_result

if TYPE_CHECKING:
    from starfree.service.client import Client

PartialResult = Result | Info | Classification | None  # the answer so far

_CODES = {"proved": YES, "refuted": NO, "unknown": UNDECIDED}
_ANSWERS = {  # the fields of the JSON that are null if a limit comes before the input is read
    "run": ["accepted"],
    "info": ["states"],
    "count": ["count"],
    "classify": ["star_free", "stutter_invariant", "ac0", "modulus"],
}


class Command:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._name: str = arguments.command
        names = {option.name for option in fields(Options)}
        self._given = {name: value for name, value in vars(arguments).items() if name in names}
        self.options = Options.of(self._given, arguments.group)
        piped = [text for text in (*arguments.inputs, self.options.assume) if _is_piped(text)]
        if len(piped) > 1:
            raise InputError("only one input can be read from standard input")
        self._inputs = [input_of(text) for text in arguments.inputs]
        if isinstance(self.options.assume, str):
            self.options = replace(self.options, assume=input_of(self.options.assume))

    def perform(self, watch: Callable[[PartialResult], None]) -> Outcome:
        if self._name == "run":
            run = run_word(self._inputs[0], self._arguments.word, **self._given)
            return self._shown(run, YES if run.accepted or run.output else NO)
        if self._name == "info":
            facts = describe(self._inputs[0], self.options, watch)
            return self._shown(facts, UNDECIDED if facts.reason else YES)
        if self._name == "classify":
            found = examine(self._inputs[0], self.options, watch)
            return self._shown(found, UNDECIDED if found.reason else YES)
        if self._name in ("count", "sample"):
            return perform_sampling(self._arguments, self._inputs[0], self._given)
        if self._name == "convert":
            return self._convert(self._arguments.to, self._arguments.output)
        from starfree.api.procedure import Check

        return self._verdict(Check(self._name, self.options, watch).decide(self._inputs))

    def ask(self, client: Client, tick: Callable[[PartialResult, float], None]) -> Outcome:
        """The outcome of a check, from a server."""
        return self._verdict(client._decide(self._name, self._inputs, self.options, tick))

    def cut_short(self, draft: PartialResult, reason: str, seconds: float) -> Outcome:
        """The outcome when a limit ends the command from outside."""
        if isinstance(draft, Info | Classification):
            return self._shown(replace(draft, reason=reason), UNDECIDED)
        if self._name in ("equiv", "subset", "empty"):
            return self._verdict(cut_result(draft, self._name, self.options, reason, seconds))
        if self._arguments.json:
            unanswered = dict.fromkeys(_ANSWERS[self._name])
            return Outcome(UNDECIDED, json.dumps({**unanswered, "reason": reason}) + "\n")
        return Outcome(UNDECIDED, stderr=f"unknown: {reason}\n")

    def _convert(self, to: str, output: str | None) -> Outcome:
        if output is not None:
            require_not_input(output, self._inputs)
            require_extension(output, to)
        elif to == "transformer":
            raise InputError("a transformer is not text", "name a file: -o model.safetensors")
        converted, notes = conversion(self._inputs[0], to, self.options, self._arguments.verify)
        note = "".join(f"note: {printable(note)}\n" for note in notes)
        if output is None:
            return Outcome(YES, str(converted), note)
        save(converted, output)
        return Outcome(YES, stderr=note)

    def _verdict(self, result: Result) -> Outcome:
        outcome = self._shown(result, _CODES[result.verdict])
        if result.counterexample and not self._arguments.json:
            lines = replay_commands(result, self._inputs, self.options)
            return outcome._replace(
                stdout=outcome.stdout + "".join(f"replay: {c}\n" for c in lines)
            )
        return outcome

    def _shown(self, answer: Result | Run | Info | Classification, code: int) -> Outcome:
        return Outcome(
            code, f"{json.dumps(answer.to_json()) if self._arguments.json else answer}\n"
        )


def _is_piped(text: object) -> bool:
    return isinstance(text, str) and text.endswith(":-") and text[:-2] in INPUT_KINDS


def input_of(text: str) -> RawInput | str:
    """The text itself, unless it stands for standard input."""
    if not _is_piped(text):
        return text
    if sys.stdin is None:
        raise InputError("standard input is closed")
    return RawInput(text[:-2], STANDARD_INPUT, read_stream(sys.stdin.buffer, text[:-2]))
