"""The `starfree` command."""

from __future__ import annotations

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from starfree.cli.arguments import command_line
from starfree.cli.commands import Command, PartialResult
from starfree.cli.completion import completion
from starfree.cli.outcome import BAD_INPUT, INTERRUPTED, YES, Outcome, failure
from starfree.cli.remote import client_of, is_remote
from starfree.cli.terminal import Progress, coloured
from starfree.results import Result
from starfree.runtime.supervisor import supervise


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            outcome = _perform(command_line().parse_args(argv))
        except Exception as error:  # a crash must not look like a refutation
            outcome = failure(error)
        return _print(outcome)
    except KeyboardInterrupt:
        return INTERRUPTED


def _perform(arguments: Namespace) -> Outcome:
    if arguments.command == "gate":
        from starfree.cli.gate import gate

        return gate(arguments)
    if arguments.command == "fuzz":
        from starfree.cli.fuzz import fuzz

        return fuzz(arguments)
    if arguments.command == "serve":
        from starfree.cli.serve import serve

        return serve(arguments)
    if arguments.command == "completion":
        return Outcome(YES, completion(command_line(), arguments.shell))
    with Progress() as progress:

        def tick(draft: PartialResult, seconds: float) -> None:
            progress.show(_state(draft), seconds)

        remote, command = is_remote(arguments), Command(arguments)
        if not remote:
            return supervise(command.perform, command.options, command.cut_short, tick)
        with client_of(arguments) as client:
            return command.ask(client, tick)


def _state(draft: PartialResult) -> str:
    if not isinstance(draft, Result) or draft.engine is None:
        return "working"
    if draft.verdict == "refuted":
        return f"found a counterexample of length {draft.checked_up_to}"
    return f"{draft.engine} engine; no counterexample up to length {draft.checked_up_to}"


def _print(outcome: Outcome) -> int:
    try:
        text = coloured(outcome.stdout)
        if isinstance(sys.stdout, io.TextIOWrapper):  # what is redirected is a file, and so UTF-8
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        sys.stderr.write(outcome.stderr)
        sys.stdout.write(text)
        sys.stdout.flush()
    except (OSError, AttributeError) as error:  # the latter when a stream is closed
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):
            print(f"starfree: cannot write the output: {error}", file=sys.stderr)
            return BAD_INPUT
    return outcome.code
