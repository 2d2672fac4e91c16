"""The commands `count` and `sample`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from starfree.cli.outcome import YES, Output
from starfree.cli.parser import whole
from starfree.inputs.files import Input


def add_sampling_arguments(name: str, command: ArgumentParser) -> None:
    add = command.add_argument
    add("--length", required=True, metavar="N|M..N", help="one length, or a range with both ends")
    if name == "sample":
        add("-n", type=whole(0), default=1, metavar="COUNT", help="how many words (1)")
        add("--seed", type=whole(0, 10**18), metavar="S", help="fixes the words; random by default")
        text = "this fraction of the words is outside the language (0)"
        add("--rejected", type=float, default=0.0, metavar="FRACTION", help=text)
        text = "also write the legal next symbols after each prefix"
        add("--next-symbols", dest="continuations", action="store_true", help=text)
        text = "for those of a counting program: how long a word may be (2N + 2)"
        add("--horizon", dest="viable_within", type=whole(0), metavar="H", help=text)


def perform_sampling(arguments: Namespace, spec: Input, options: Mapping[str, object]) -> Output:
    from starfree.api.sampling import count, sample

    if arguments.command == "count":
        number = count(spec, arguments.length, **options)
        sys.set_int_max_str_digits(0)  # by default Python refuses to print a very large number
        return Output(YES, f"{json.dumps({'count': number}) if arguments.json else number}\n")
    words = sample(
        spec,
        arguments.length,
        arguments.n,
        seed=arguments.seed,
        rejected=arguments.rejected,
        next_symbols=arguments.continuations,
        horizon=arguments.viable_within,
        **options,
    )
    return Output(YES, "".join(f"{json.dumps(word.to_json())}\n" for word in words))
