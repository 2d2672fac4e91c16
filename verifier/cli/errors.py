"""The command `errors`."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from starfree.api.errors import count_errors
from starfree.cli.outcome import YES, Output
from starfree.cli.remote import client_of, is_remote
from starfree.core.errors import InputError, Undecided
from starfree.core.options import Options
from starfree.inputs.files import Input
from starfree.inputs.writing import require_separate, write_file
from starfree.results.errors import Errors
from starfree.results.plots import plot, require_plottable
from starfree.runtime.supervisor import Tick, supervise


def perform_errors(
    arguments: Namespace, inputs: Sequence[Input], options: Options, tick: Tick, spent: float
) -> Output:
    """The files are written outside the worker, and so after a limit too."""

    def cut_short(draft: Errors | None, reason: str, seconds: float) -> Errors:
        if draft is None:
            raise Undecided(reason)
        return draft

    if arguments.csv and arguments.json:
        raise InputError("--csv and --json both go to standard output", "give only one")
    files = [path for path in (arguments.words, arguments.plot) if path is not None]
    require_separate(files, [*inputs, options.assume])
    if arguments.plot is not None:
        require_plottable(arguments.plot)
    asked = inputs, options, arguments.samples, arguments.seed
    if is_remote(arguments):
        with client_of(arguments) as client:
            found = client._errors(*asked)
    else:
        found = supervise(partial(count_errors, *asked), options, cut_short, tick, spent)
    if arguments.words is not None:
        lines = (f"{json.dumps(word.to_json())}\n" for word in found.wrong_words)
        write_file(arguments.words, "".join(lines).encode())
    if arguments.plot is not None:
        write_file(arguments.plot, plot(found, arguments.plot))
    if arguments.csv:
        return Output(YES, found.to_csv())
    sys.set_int_max_str_digits(0)  # by default Python refuses to print a very large number
    return Output(YES, f"{json.dumps(found.to_json()) if arguments.json else found}\n")
