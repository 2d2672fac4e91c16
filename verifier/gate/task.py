"""One check as it is sent to another process or machine: contents, and no paths."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from starfree.api.conversions import conversion
from starfree.api.targets import Target
from starfree.core.errors import InputError, RemoteError
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD
from starfree.gate.entry import Entry, ErrorLimit, compiled_name
from starfree.inputs.files import Input, load_raw, read
from starfree.inputs.raw import RawInput, fetch
from starfree.inputs.records import as_raw, remember_origin
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.results.errors import Errors
from starfree.results.unfinished import cut_result
from starfree.runtime.budget import Budget
from starfree.runtime.protocol import portable

CERTIFICATE = "/certificate"  # what a task calls it; the name of an emitted file has no slash


@dataclass(frozen=True)
class CheckReply:
    """A result, or else an error."""

    result: Result | Errors | None = None
    error: str | None = None
    flaw: str | None = None  # in a compiled input; it fails the check whatever the verdict
    emitted: bytes | None = None
    # The certificate and the files that go with it, each by what its name adds to that one's.
    proof: Mapping[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0

    @staticmethod
    def of_error(error: Exception) -> CheckReply:
        if isinstance(error, InputError | RemoteError):
            return CheckReply(error=str(error))
        return CheckReply(error=f"internal error: {portable(error)}")


@dataclass(frozen=True)
class CheckOrder:
    """A check with the contents of its inputs. It touches no file."""

    query: str
    inputs: tuple[RawInput, ...]
    compile: Target | None
    options: Options
    error_limit: ErrorLimit | None
    spent: float = 0.0  # seconds that reading the files took

    @staticmethod
    def of(entry: Entry) -> CheckOrder:
        began = time.monotonic()
        inputs, options = tuple(map(fetch, entry.inputs)), entry.options
        if options.assume is not None and not isinstance(options.assume, Spec):
            options = replace(options, assume=fetch(options.assume))
        if options.emit is not None:
            options = replace(options, emit=os.path.basename(options.emit))
        if options.certificate is not None:
            options = replace(options, certificate=CERTIFICATE)
        spent = time.monotonic() - began
        return CheckOrder(entry.query, inputs, entry.compile, options, entry.error_limit, spent)

    def perform(self, watch: Callable[[CheckReply | bytes], None]) -> CheckReply:
        from starfree.api.outputs import check_outputs
        from starfree.api.procedure import Check

        flaw, files = None, dict[str, bytes]()

        def drafted(draft: Result | Errors) -> None:
            watch(CheckReply(draft, flaw=flaw))

        def write(name: str, content: bytes) -> None:
            if name.startswith(CERTIFICATE):
                files[name] = content
            else:
                watch(content)

        if limit := self.error_limit:
            from starfree.api.errors import count_errors

            return CheckReply(
                count_errors(self.inputs, self.options, limit.samples, limit.seed, drafted)
            )
        if self.compile is None:
            result = Check(self.query, self.options, drafted, write).decide(self.inputs)
            return CheckReply(result, proof=self.proof(result, files))
        budget = Budget(self.options.timeout, self.options.memory)
        source = self.source(budget)
        compiled = self._round_trip(source, self.compile, budget)
        flaw = self.flaw(source, compiled, budget)
        result = check_outputs(source, compiled, self.options, drafted, write)
        return CheckReply(result, flaw=flaw, proof=self.proof(result, files, compiled))

    def proof(
        self, result: Result, files: Mapping[str, bytes], compiled: Input | None = None
    ) -> dict[str, bytes]:
        """The certificates among these files. An audit of them needs what was compiled too."""
        if self.options.certificate is None or result.verdict != "proved":
            return {}
        kept = (name for name in files if name.startswith(CERTIFICATE))
        proof = {name.removeprefix(CERTIFICATE): files[name] for name in kept}
        if compiled is not None:
            content = as_raw(compiled)[0].content
            proof[f".{self.compiled_name}"] = (
                content.encode() if isinstance(content, str) else content
            )
        return proof

    def cut_short(self, draft: CheckReply | None, reason: str, seconds: float) -> CheckReply:
        draft = draft or CheckReply()
        if isinstance(draft.result, Errors):  # its bounds hold as they are
            return draft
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
        return compiled_name(self.compile)

    def flaw(self, source: Spec, compiled: Spec, budget: Budget) -> str | None:
        """What a check would miss, as it skips the empty word if a side has no verdict on it."""
        if self.options.nonempty or not source.judges_empty_word:
            return None
        if self.compile is not None and self.compile.drops_empty_word:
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
