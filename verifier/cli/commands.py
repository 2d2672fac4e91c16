"""What each command does: a call to the library, and its result as an outcome."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, TypeAlias

from starfree.api.targets import LEARNING, Target
from starfree.cli.outcome import NO, UNDECIDED, YES, Output, failure
from starfree.cli.remote import client_of, is_remote
from starfree.cli.streams import input_of, is_piped
from starfree.cli.terminal import Progress
from starfree.core.errors import InputError, Undecided, printable
from starfree.core.options import Options
from starfree.inputs.files import file_content
from starfree.inputs.kinds import BINARY_KINDS, INPUT_KINDS, require_extension
from starfree.inputs.raw import RawInput
from starfree.inputs.writing import remove_temporary, require_not_input, temporary_name, write_file
from starfree.languages.spec import Spec
from starfree.results import Result, Run
from starfree.results.unfinished import cut_result
from starfree.runtime.budget import EXHAUSTED, why
from starfree.runtime.supervisor import supervise
from starfree.runtime.threads import within

if TYPE_CHECKING:
    from starfree.results.descriptions import Classification, Info

Draft: TypeAlias = "Result | Info | Classification | None"  # the answer so far

_CODES = {"proved": YES, "refuted": NO, "unknown": UNDECIDED}


class Command:
    """A command about one or two inputs. Its work is done in a worker process, or by a server."""

    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._name: str = arguments.command
        names = {option.name for option in fields(Options)}
        self._given = {name: value for name, value in vars(arguments).items() if name in names}
        self.options = Options.of(self._given, arguments.group)
        self._inputs: list[RawInput | str] = arguments.inputs
        self._temporary = temporary_name()  # of an output file, until it is whole
        if sum(map(is_piped, (*self._inputs, self.options.assume))) > 1:
            raise InputError("only one input can be read from standard input")

    def outcome(self) -> Output:
        remote, began = is_remote(self._arguments), time.monotonic()
        try:
            if any(map(is_piped, (*self._inputs, self.options.assume))):
                within(self.options.timeout, self._read_standard_input)
        except EXHAUSTED as stop:
            return self._cut_short(None, why(stop), time.monotonic() - began)
        with Progress() as progress:

            def tick(draft: Draft, seconds: float) -> None:
                progress.show(_state(draft), seconds)

            if self._name == "errors":
                from starfree.cli.errors import perform_errors

                spent = time.monotonic() - began
                return perform_errors(self._arguments, self._inputs, self.options, tick, spent)
            if remote:
                with client_of(self._arguments) as client:
                    result = client._decide(self._name, self._inputs, self.options, tick)
                return self._verdict(result)
            try:
                spent = time.monotonic() - began
                return supervise(self._perform, self.options, self._cut_short, tick, spent)
            finally:  # a worker that is killed cannot tidy up
                named = [getattr(self._arguments, name, None) for name in ("output", "plot")]
                for output in filter(None, [*named, *self.options.outputs]):
                    remove_temporary(output, self._temporary)

    def _read_standard_input(self) -> None:
        self._inputs = [input_of(text) for text in self._arguments.inputs]
        if isinstance(self.options.assume, str):
            self.options = replace(self.options, assume=input_of(self.options.assume))

    def _perform(self, watch: Callable[[Draft], None]) -> Output:
        if self._name == "run":
            from starfree.api.inspection import run as run_word

            if (picture := self._arguments.plot) is not None:
                from starfree.results.plots import plot, require_plottable

                require_not_input(picture, self._inputs)
                require_plottable(picture)
            run = run_word(self._inputs[0], self._arguments.word, **self._given)
            if picture is not None:
                self._write(picture, plot(run, picture))
            return self._shown(run, YES if run.accepted or run.output else NO)
        if self._name == "info":
            from starfree.api.inspection import describe

            facts = describe(self._inputs[0], self.options, watch)
            return self._shown(facts, UNDECIDED if facts.reason else YES)
        if self._name == "classify":
            from starfree.api.classification import examine

            found = examine(self._inputs[0], self.options, watch, self._arguments.depth)
            return self._shown(found, UNDECIDED if found.reason else YES)
        if self._name in ("count", "sample"):
            from starfree.cli.sampling import perform_sampling

            return perform_sampling(self._arguments, self._inputs[0], self._given)
        if self._name == "convert":
            given = self._arguments
            asked = {name: getattr(given, f"check_{name}") for name in LEARNING}
            target = Target.of(
                given.to, given.attention, given.up_to, given.masks, given.shallow, **asked
            )
            return self._convert(target, given.output)
        if self._name == "simplify":
            return self._convert(Target("brasp"), self._arguments.output)
        from starfree.api.procedure import Check

        check = Check(self._name, self.options, watch, self._write, digests=self._arguments.json)
        return self._verdict(check.decide(self._inputs))

    def _write(self, path: str, content: bytes) -> None:
        write_file(path, content, self._temporary)

    def _cut_short(self, draft: Draft, reason: str, seconds: float) -> Output:
        """The outcome when a limit ends the command from outside."""
        if draft is not None and not isinstance(draft, Result):
            return self._shown(replace(draft, reason=reason), UNDECIDED)
        if self._name in ("equiv", "subset", "empty"):
            return self._verdict(cut_result(draft, self._name, self.options, reason, seconds))
        if self._arguments.json:
            unanswered = dict.fromkeys(_answer_fields(self._name))
            return Output(UNDECIDED, json.dumps({**unanswered, "reason": reason}) + "\n")
        return Output(UNDECIDED, stderr=f"unknown: {reason}\n")

    def _convert(self, target: Target, output: str | None) -> Output:
        if output is not None:
            require_not_input(output, self._inputs)
            require_extension(output, target.kind)
        elif target.kind in BINARY_KINDS:
            hint = f"name a file: -o model{INPUT_KINDS[target.kind][0]}"
            raise InputError("a transformer is not text", hint)
        if self._name == "simplify":
            from starfree.api.simplification import simplification

            converted, notes = simplification(self._inputs[0], self.options)
        else:
            from starfree.api.conversions import conversion

            try:
                converted, notes = conversion(
                    self._inputs[0], target, self.options, self._arguments.verify
                )
            except Undecided as stop:
                if stop.best is None:
                    raise
                return self._delivered(stop.best, output, failure(stop))
        note = "".join(f"note: {printable(note)}\n" for note in notes)
        return self._delivered(converted, output, Output(YES, stderr=note))

    def _delivered(self, converted: Spec | str, output: str | None, outcome: Output) -> Output:
        if output is None:
            return outcome._replace(stdout=str(converted))
        self._write(output, file_content(converted))
        return outcome

    def _verdict(self, result: Result) -> Output:
        outcome = self._shown(result, _CODES[result.verdict])
        if result.counterexample and not self._arguments.json:
            from starfree.cli.replay import replay_commands

            lines = replay_commands(result, self._inputs, self.options)
            return outcome._replace(
                stdout=outcome.stdout + "".join(f"replay: {c}\n" for c in lines)
            )
        return outcome

    def _shown(self, answer: Result | Run | Info | Classification, code: int) -> Output:
        return Output(code, f"{json.dumps(answer.to_json()) if self._arguments.json else answer}\n")


def _answer_fields(command: str) -> list[str]:
    """The fields of its JSON that are null if a limit comes before the input is read."""
    from starfree.results.classes import CLASSES

    if command == "classify":
        return [*CLASSES, "modulus"]
    return [{"run": "accepted", "info": "states", "count": "count"}[command]]


def _state(draft: Draft) -> str:
    """How far the work has come, for the line of progress."""
    if not isinstance(draft, Result) or draft.engine is None:
        return "working"
    if draft.verdict == "refuted":  # a server's progress has the length, and not yet the word
        length = draft.counterexample.length if draft.counterexample else draft.checked_up_to
        return f"found a counterexample of length {length}"
    return f"{draft.engine} engine; no counterexample up to length {draft.checked_up_to}"
