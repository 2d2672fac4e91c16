"""`starfree audit`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import replace
from functools import partial

from starfree.api.certificates import examine
from starfree.cli.outcome import NO, UNDECIDED, YES, Output
from starfree.cli.streams import input_of, is_piped
from starfree.core.errors import InputError
from starfree.core.options import LIMITS, Options
from starfree.results.audit import Audit
from starfree.runtime.supervisor import supervise
from starfree.runtime.threads import within


def audit(arguments: Namespace) -> Output:
    options = Options.of({"timeout": arguments.timeout, "memory": arguments.memory}, LIMITS)
    texts = [text for text in (arguments.left, arguments.right) if text is not None]
    if sum(map(is_piped, texts)) > 1:
        raise InputError("only one input can be read from standard input")
    piped = any(map(is_piped, texts))
    inputs = within(options.timeout, lambda: list(map(input_of, texts))) if piped else texts

    work = partial(examine, arguments.certificate, inputs, arguments.witness, options)

    def cut_short(draft: Audit | None, reason: str, seconds: float) -> Audit:
        return replace(Audit(None) if draft is None else draft, reason=reason, seconds=seconds)

    found = supervise(work, options, cut_short, lambda *_: None)
    code = {True: YES, False: NO, None: UNDECIDED}[found.valid]
    return Output(code, f"{json.dumps(found.to_json()) if arguments.json else found}\n")
