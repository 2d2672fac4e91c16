"""The commands `count` and `sample`."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Mapping

from starfree.api.sampling import count, sample
from starfree.cli.outcome import YES, Output
from starfree.inputs.files import Input


def perform_sampling(arguments: Namespace, spec: Input, options: Mapping[str, object]) -> Output:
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
