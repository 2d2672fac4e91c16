"""The `starfree` command."""

from __future__ import annotations

import io
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout

from starfree.cli.arguments import command_line
from starfree.cli.commands import Command
from starfree.cli.outcome import BAD_INPUT, INTERRUPTED, YES, Output, failure
from starfree.cli.streams import deliver, occupy_closed_streams


def main(argv: Sequence[str] | None = None) -> int:
    occupy_closed_streams()
    try:
        try:
            outcome = _outcome(argv)
        except Exception as error:  # a crash must not look like a refutation
            outcome = failure(error)
        return deliver(outcome)
    except KeyboardInterrupt:
        return INTERRUPTED


def _outcome(argv: Sequence[str] | None) -> Output:
    words = sys.argv[1:] if argv is None else argv
    out, err = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err):  # argparse ignores a failure to write
            arguments = command_line(*words[:1]).parse_args(words)
    except SystemExit as end:  # after the help, the version or bad usage
        return Output(BAD_INPUT if end.code else YES, out.getvalue(), err.getvalue())
    return _perform(arguments)


def _perform(arguments: Namespace) -> Output:
    if arguments.command == "gate":
        from starfree.cli.gate import gate

        return gate(arguments)
    if arguments.command == "audit":
        from starfree.cli.audit import audit

        return audit(arguments)
    if arguments.command == "fuzz":
        from starfree.cli.fuzz import fuzz

        return fuzz(arguments)
    if arguments.command == "serve":
        from starfree.cli.serve import serve

        return serve(arguments)
    if arguments.command == "completion":
        from starfree.cli.completion import completion

        return Output(YES, completion(command_line(), arguments.shell))
    return Command(arguments).outcome()
