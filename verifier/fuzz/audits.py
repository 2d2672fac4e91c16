"""The auditor as a party: it must accept what is proved, and refuse what is refuted."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.api.certificates import examine
from starfree.api.certification import Certifier
from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.runtime.budget import Budget


def can_certify(options: Options, result: Result) -> bool:
    """Two methods write their certificate without looking at the answer, and so make forgeries."""
    if options.next_symbols or options.greedy or options.arithmetic == "float32":
        return False
    if result.verdict == "proved":
        return options.engine not in ("evaluation", "enclosure")
    bounded = options.engine == "bounded" and options.max_length is not None
    return bounded or options.engine == "automaton"


def audit_flaw(inputs: Sequence[Spec], options: Options, result: Result) -> str | None:
    """What is wrong with the audit, if anything. `inputs` are the sides, and any assumption."""
    budget = Budget(options.timeout, options.memory)
    content = Certifier(inputs, options, result, budget).content(str(result.engine))
    limits = Options(timeout=options.timeout, memory=options.memory)
    found = examine(content, inputs[: len(result.inputs)], None, limits)
    if found.valid is None:
        raise Undecided(found.reason)
    if found.valid == (result.verdict == "proved"):
        return None
    return "a false claim passes" if found.valid else f"the proof is refused: {found.reason}"
