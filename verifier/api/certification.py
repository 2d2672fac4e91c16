"""What a check does to write a certificate."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from starfree.api.certificates import options_given, program_of
from starfree.circuit.from_brasp import TooManyCases
from starfree.core import input_limits
from starfree.core.configuration import configured
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.options import READING, Options
from starfree.core.words import Signature
from starfree.engines.evidence import Automata, Evidence
from starfree.engines.induction.evidence import OrderedLemmas
from starfree.engines.interface import Problem
from starfree.inputs.files import Input, read
from starfree.inputs.kinds import BINARY_KINDS
from starfree.inputs.raw import RawInput
from starfree.inputs.records import as_raw, record_of
from starfree.proof.advice import Adviser
from starfree.proof.auditor.certificate import Refused
from starfree.proof.auditor.inputs import pose
from starfree.proof.writer import Writer
from starfree.results import Result
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_dfa

_CLAIM_OPTIONS = ("nonempty", "max_length", "vectors")  # besides those of reading


class Certifier:
    """`inputs` are the sides, and then any assumption. `about` says what the check is about."""

    def __init__(
        self, inputs: Sequence[Input], options: Options, about: Result, budget: Budget
    ) -> None:
        self._inputs, self._options, self._about, self._budget = inputs, options, about, budget
        self._signature = Signature(about.alphabet, about.props)
        self._writer: Writer | None = None

    @contextmanager
    def prepared(self, problem: Problem) -> Iterator[Problem]:
        """The problem to solve in this block. Programs and LTL come in the auditor's circuit.

        A proof by induction is then the certificate's, and need not be found a second time.
        """
        options, configuration = self._options, self._budget.configuration
        direct = not (self._about.vectors or options.cross_check or problem.transformers)
        circuits = all(spec.has_circuit for spec in problem.inputs)
        if direct and circuits and options.engine in ("auto", "induction"):
            with suppress(TooManyCases, InputError, *EXHAUSTED):  # it may yet be refuted
                self._writer = self._begin(configuration.circuit.max_cases)
        if self._writer is not None:
            problem = replace(problem, miter=self._writer.lemmas.miter)
            configuration = self._writer.lemmas.miter.circuit.budget.configuration
        with configured(configuration):  # for a second process
            yield problem

    def content(self, engine: str, proof: Evidence | None = None) -> bytes:
        """The certificate, once that engine has proved the problem."""
        writer = self._writer or self._begin(math.inf)
        if self._writer and isinstance(proof, OrderedLemmas):
            fields = writer.lemmas.fields(proof)
        else:
            mirrored = isinstance(proof, Automata) and proof.backward
            fields = writer.proof_again(self._options, "mirrored automaton" if mirrored else engine)
        content = writer.content(fields)
        if len(content) > input_limits.CERTIFICATE_MEGABYTES * 2**20:
            raise Undecided(f"it would pass the limit of {input_limits.CERTIFICATE_MEGABYTES} MiB")
        return content

    def _begin(self, most_cases: float) -> Writer:
        about, budget, given = self._about, self._budget, list(map(as_raw, self._inputs))
        for raw, _ in given if self._options.max_length is None else ():
            if raw.kind == "crasp":  # the auditor would list its states for ever, if they never end
                to_dfa(read(raw, Options(), budget), Signature(about.alphabet, ()), budget)
        sides = given[: len(about.inputs)]
        claim: dict[str, Any] = {
            "query": about.query,
            "inputs": [
                {"name": raw.name, "sha256": record_of(raw, budget).sha256, **_reading(raw, how)}
                for raw, how in sides
            ],
            "options": options_given(self._options, READING, *_CLAIM_OPTIONS),
        }
        for raw, how in given[len(sides) :]:
            claim["assume"] = _reading(raw, how) | _embedded(raw)
        raws, adviser = [raw for raw, _ in sides], Adviser(self._signature, most_cases)
        try:
            lenient = claim | {"lenient": True}
            question = pose(lenient, "the certificate", raws, program_of, budget, adviser)
        except Refused as refusal:
            raise InputError(f"this cannot have a certificate: {refusal}") from None
        if any(scope.is_partial for both in question.scopes for scope in both):
            claim["lenient"] = True
        if adviser.shortcuts:
            claim["shortcuts"] = adviser.shortcuts
        if (question.signature, question.empty_word) != (self._signature, about.empty_word):
            raise InternalError(
                "the auditor takes the claim to be about other words than the check"
            )
        return Writer(claim, question)


def _reading(raw: RawInput, loaded: Options | None) -> dict[str, Any]:
    return {"kind": raw.kind} | (
        {} if loaded is None else {"loaded": options_given(loaded, READING)}
    )


def _embedded(raw: RawInput) -> dict[str, str]:
    if isinstance(raw.content, str):
        return {"text": raw.content}
    with suppress(UnicodeDecodeError):
        if raw.kind not in BINARY_KINDS:
            return {"text": raw.content.decode()}
    return {"base64": b64encode(raw.content).decode()}
