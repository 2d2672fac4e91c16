"""Certificates: `audit`, and what a check does to write one."""

from __future__ import annotations

import json
import os
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.options import LIMITS, READING, Options
from starfree.core.words import Signature
from starfree.inputs.files import Input, read
from starfree.inputs.kinds import BINARY_KINDS
from starfree.inputs.raw import Path, RawInput, cause_of, path_name
from starfree.inputs.records import as_raw, record_of
from starfree.inputs.writing import require_not_input, write_file
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.spec import Spec
from starfree.proof.auditor import check
from starfree.proof.auditor.certificate import Refused, read_certificate, require
from starfree.proof.auditor.inputs import assumption_of, pose
from starfree.proof.auditor.question import Question
from starfree.proof.statement import described
from starfree.results import Result
from starfree.results.audit import Audit
from starfree.runtime.budget import EXHAUSTED, Budget, why

WITNESS_FILES = ("model.aig", "witness.aig")
_CLAIM_OPTIONS = ("nonempty", "max_length", "vectors")  # besides those of reading


def audit(
    certificate: Path | bytes, *inputs: Input, witness: Path | None = None, **limits: object
) -> Audit:
    """Does the certificate prove its claim of these inputs? It is a path, or a file's content.

    The question and its options come from the certificate, so the only options are `timeout` and
    `memory`. If it is valid, `witness` names a folder for the same proof as AIGER circuits.
    """
    options = Options.of(limits, LIMITS)
    if given := _given(options, READING):
        raise InputError(f"{min(given)} is not an option here", "the certificate has the options")
    return examine(certificate, inputs, witness, options)


def examine(
    certificate: Path | bytes,
    inputs: Sequence[Input],
    witness: Path | None,
    options: Options,
    watch: Callable[[Audit], None] = lambda _: None,
) -> Audit:
    """`watch` is told what the answer would be if the audit were cut short."""
    budget, found = Budget(options.timeout, options.memory), Audit(None)
    name = "<certificate>" if isinstance(certificate, bytes) else path_name(certificate)
    try:
        sides = list(map(as_raw, inputs))
        data = read_certificate(
            certificate if isinstance(certificate, bytes) else _content(name), name
        )
        raws = [raw for raw, _ in sides]
        found = replace(found, query=data["query"], options=data["options"], method=data["method"])
        found = replace(found, inputs=tuple(record_of(raw, budget) for raw in raws))
        for (raw, loaded), record in zip(sides, data["inputs"], strict=False):
            same = loaded is None or _given(loaded, READING) == record.get("loaded", {})
            require(same, f"{raw.name} was loaded with other options than the certificate names")
        question = pose(data, name, raws, _program_of, budget)
        claim, *scope = described(data, raws, question)
        trusted = (
            f"the translation of {m.name} from weights to B-RASP ({m.semantics})"
            for m in question.models
        )
        found = replace(found, claim=claim, scope=tuple(scope), trusted=tuple(trusted))
        if "assume" in data:
            found = replace(found, assume=record_of(assumption_of(data["assume"], name), budget))
        if witness is not None and question.formulas.numbers:
            raise InputError("a witness is written only for programs, LTL and transformers")
        watch(found)
        check(data, question)
        if witness is not None:
            _write_witness(path_name(witness), data, question, [name, *inputs])
        found = replace(found, valid=True)
    except Refused as refusal:
        found = replace(found, valid=False, reason=str(refusal))
    except EXHAUSTED as stop:
        found = replace(found, reason=why(stop))
    return replace(found, seconds=budget.elapsed())


def _content(name: str) -> bytes:
    limit, blocks = input_limits.CERTIFICATE_MEGABYTES, list[bytes]()
    try:
        with open(name, "rb") as file:
            while len(blocks) <= limit and (block := file.read(2**20)):
                blocks.append(block)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {cause_of(error)}", path=name) from None
    if len(blocks) > limit:
        raise InputError(f"the limit for a certificate is {limit} MiB", path=name)
    return b"".join(blocks)


def _write_witness(
    folder: str, proof: Mapping[str, Any], question: Question, inputs: Sequence[object]
) -> None:
    from starfree.proof.witness import circuits

    if proof["method"] == "automata":  # other tools check the witness, so an engine may find it
        from starfree.proof.auditor.automata import Automata
        from starfree.proof.by_lemmas import by_lemmas

        proof = by_lemmas(question, Automata(question.circuit, ()), Options())
    contents = circuits(question, proof)
    try:
        os.makedirs(folder, exist_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be written: {cause_of(error)}", path=folder) from None
    for file, content in zip(WITNESS_FILES, contents, strict=True):
        require_not_input(os.path.join(folder, file), inputs)
        write_file(os.path.join(folder, file), content)


def certify(inputs: Sequence[Input], options: Options, proved: Result, budget: Budget) -> bytes:
    """The certificate of a proof. `inputs` are the sides, and then any assumption."""
    from starfree.proof.writer import certificate_of
    from starfree.translate.routes import to_dfa

    given = list(map(as_raw, inputs))
    for raw, _ in given if options.max_length is None else ():
        if raw.kind == "crasp":  # the auditor would list its states for ever, if they never end
            to_dfa(read(raw, Options(), budget), Signature(proved.alphabet, ()), budget)
    sides = given[: len(proved.inputs)]
    claim: dict[str, Any] = {
        "query": proved.query,
        "inputs": [
            {"name": raw.name, "sha256": record_of(raw, budget).sha256, **_reading(raw, how)}
            for raw, how in sides
        ],
        "options": _given(options, READING, *_CLAIM_OPTIONS),
    }
    for raw, how in given[len(sides) :]:
        claim["assume"] = _reading(raw, how) | _embedded(raw)
    raws = [raw for raw, _ in sides]
    try:
        question = pose(claim | {"lenient": True}, "the certificate", raws, _program_of, budget)
    except Refused as refusal:
        raise InputError(f"this cannot have a certificate: {refusal}") from None
    if any(scope.is_partial for both in question.scopes for scope in both):
        claim["lenient"] = True
    ours = question.signature.symbols, question.signature.props, question.empty_word
    if ours != (proved.alphabet, proved.props, proved.empty_word):
        raise InternalError("the auditor takes the claim to be about other words than the check")
    content = certificate_of(claim, question, options, str(proved.engine))
    if len(content) > input_limits.CERTIFICATE_MEGABYTES * 2**20:
        raise Undecided(f"it would pass the limit of {input_limits.CERTIFICATE_MEGABYTES} MiB")
    return content


def _program_of(model: Spec, max_length: int | None, budget: Budget) -> ProgramBase:
    from starfree.translate.routes import to_brasp

    require(model.has_dfa, f"{model.name} has no exact automaton ({model.semantics})")
    return to_brasp(model.up_to(max_length), budget)


def _given(options: Options, group: int, *more: str) -> dict[str, Any]:
    """The options that are set, as JSON has them."""
    values = options.keywords(group) | {name: getattr(options, name) for name in more}
    given = {name: value for name, value in values.items() if value != getattr(Options, name)}
    return dict(json.loads(json.dumps(given)))


def _reading(raw: RawInput, loaded: Options | None) -> dict[str, Any]:
    return {"kind": raw.kind} | ({} if loaded is None else {"loaded": _given(loaded, READING)})


def _embedded(raw: RawInput) -> dict[str, str]:
    if isinstance(raw.content, str):
        return {"text": raw.content}
    with suppress(UnicodeDecodeError):
        if raw.kind not in BINARY_KINDS:
            return {"text": raw.content.decode()}
    return {"base64": b64encode(raw.content).decode()}
