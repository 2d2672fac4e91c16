"""`audit`, which checks a certificate."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.options import LIMITS, READING, Options
from starfree.inputs.files import Input
from starfree.inputs.raw import Path, cause_of, path_name
from starfree.inputs.records import as_raw, record_of
from starfree.inputs.writing import require_not_input, write_file
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.spec import Spec
from starfree.proof.auditor import check
from starfree.proof.auditor.certificate import FORMAT, Refused, flaw_in, require
from starfree.proof.auditor.inputs import assumption_of, pose
from starfree.proof.auditor.question import Question
from starfree.proof.statement import described
from starfree.results.audit import Audit
from starfree.runtime.budget import EXHAUSTED, Budget, why

WITNESS_FILES = ("model.aig", "witness.aig")


def audit(
    certificate: Path | bytes, *inputs: Input, witness: Path | None = None, **limits: object
) -> Audit:
    """Does the certificate prove its claim of these inputs? It is a path, or a file's content.

    The question and its options come from the certificate, so the only options are `timeout` and
    `memory`. If it is valid, `witness` names a folder for the same proof as AIGER circuits.
    """
    options = Options.of(limits, LIMITS)
    if given := options_given(options, READING):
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
        data = _read(certificate if isinstance(certificate, bytes) else _content(name), name)
        raws = [raw for raw, _ in sides]
        found = replace(found, query=data["query"], options=data["options"], method=data["method"])
        found = replace(found, inputs=tuple(record_of(raw, budget) for raw in raws))
        for (raw, loaded), record in zip(sides, data["inputs"], strict=False):
            same = loaded is None or options_given(loaded, READING) == record.get("loaded", {})
            require(same, f"{raw.name} was loaded with other options than the certificate names")
        question = pose(data, name, raws, program_of, budget)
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


def _read(content: bytes, name: str) -> dict[str, Any]:
    try:
        data = json.loads(content)
    except json.JSONDecodeError as error:
        message = f"this is not JSON, as a certificate is: {error.msg.lower()}"
        raise InputError(message, None, name, error.lineno, error.colno) from None
    except (ValueError, RecursionError):  # no text, or a number or a nesting beyond Python's limits
        raise InputError("this is not a certificate", "a certificate is JSON", name) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError("this is not a certificate", "`--certificate FILE` writes one", name)
    if data.get("version") not in (1, 2):
        raise InputError("this starfree reads certificates of versions 1 and 2 only", path=name)
    if flaw := flaw_in(data):
        raise InputError(f"certificate{flaw}", path=name)
    return data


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
        from starfree.proof.by_lemmas import LemmaWriter

        proof = LemmaWriter(question).prove(Options())
    contents = circuits(question, proof)
    try:
        os.makedirs(folder, exist_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be written: {cause_of(error)}", path=folder) from None
    for file, content in zip(WITNESS_FILES, contents, strict=True):
        require_not_input(os.path.join(folder, file), inputs)
        write_file(os.path.join(folder, file), content)


def program_of(model: Spec, max_length: int | None, budget: Budget) -> ProgramBase:
    from starfree.translate.routes import to_brasp

    require(model.has_dfa, f"{model.name} has no exact automaton ({model.semantics})")
    return to_brasp(model.up_to(max_length), budget)


def options_given(options: Options, group: int, *more: str) -> dict[str, Any]:
    """The options that are set, as JSON has them."""
    values = options.keywords(group) | {name: getattr(options, name) for name in more}
    given = {name: value for name, value in values.items() if value != getattr(Options, name)}
    return dict(json.loads(json.dumps(given)))
