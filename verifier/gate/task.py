"""One check as it is sent to another process or machine: contents, and no paths."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from starfree.api.conversions import conversion
from starfree.api.targets import Target
from starfree.core.errors import InputError, RemoteError
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD
from starfree.gate.entry import Entry
from starfree.inputs.files import load_raw, read
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import RawInput, fetch
from starfree.inputs.records import remember_origin
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.results.unfinished import cut_result
from starfree.runtime.budget import Budget
from starfree.runtime.protocol import portable


@dataclass(frozen=True)
class Answer:
    """A result, or else an error."""

    result: Result | None = None
    error: str | None = None
    flaw: str | None = None  # in a compiled input; it fails the check whatever the verdict
    emitted: bytes | None = None
    seconds: float = 0.0

    @staticmethod
    def of_error(error: Exception) -> Answer:
        if isinstance(error, InputError | RemoteError):
            return Answer(error=str(error))
        return Answer(error=f"internal error: {portable(error)}")


@dataclass(frozen=True)
class Task:
    """A check with the contents of its inputs. It touches no file."""

    query: str
    inputs: tuple[RawInput, ...]
    compile: Target | None
    options: Options
    spent: float = 0.0  # seconds that reading the files took

    @staticmethod
    def of(entry: Entry) -> Task:
        began = time.monotonic()
        inputs, options = tuple(map(fetch, entry.inputs)), entry.options
        if options.assume is not None and not isinstance(options.assume, Spec):
            options = replace(options, assume=fetch(options.assume))
        if options.emit is not None:
            options = replace(options, emit=os.path.basename(options.emit))
        return Task(entry.query, inputs, entry.compile, options, time.monotonic() - began)

    def perform(self, watch: Callable[[Answer | bytes], None]) -> Answer:
        from starfree.api.outputs import check_outputs
        from starfree.api.procedure import Check

        flaw = None

        def drafted(draft: Result) -> None:
            watch(Answer(draft, flaw=flaw))

        def emitted(_: str, content: bytes) -> None:
            watch(content)

        if self.compile is None:
            return Answer(Check(self.query, self.options, drafted, emitted).decide(self.inputs))
        budget = Budget(self.options.timeout, self.options.memory)
        source = self.source(budget)
        compiled = self._round_trip(source, self.compile, budget)
        flaw = self.flaw(source, compiled, budget)
        return Answer(check_outputs(source, compiled, self.options, drafted, emitted), flaw=flaw)

    def cut_short(self, draft: Answer | None, reason: str, seconds: float) -> Answer:
        draft = draft or Answer()
        return replace(
            draft, result=cut_result(draft.result, self.query, self.options, reason, seconds)
        )

    def source(self, budget: Budget) -> Spec:
        """The input that is compiled. A result gives it the digest of its file."""
        given = self.inputs[0]
        return remember_origin(read(given, self.options, budget), given, self.options)

    @property
    def compiled_name(self) -> str:
        assert self.compile is not None
        return f"compiled{INPUT_KINDS[self.compile.kind][0]}"

    def flaw(self, source: Spec, compiled: Spec, budget: Budget) -> str | None:
        """What a check would miss, as it skips the empty word if a side has no verdict on it."""
        if self.options.nonempty or not source.judges_empty_word:
            return None
        if compiled.kind == "ltl":  # no formula could keep it
            return None
        if not compiled.judges_empty_word:
            return f"the conversion to {compiled.kind} loses the verdict on the empty word"
        before, after = (spec.evaluate(EMPTY_WORD, budget).accepted for spec in (source, compiled))
        if before != after:
            return f"the conversion to {compiled.kind} changes the verdict on the empty word"
        return None

    def _round_trip(self, source: Spec, target: Target, budget: Budget) -> Spec:
        """The conversion as its saved bytes give it, with no option to fill in what they lack."""
        converted = conversion(source, target, self.options).output
        assert isinstance(converted, Spec)
        return load_raw(RawInput(target.kind, self.compiled_name, converted.content(budget)), {})
