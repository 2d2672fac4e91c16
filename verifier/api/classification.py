"""What kind of transformer a language needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from starfree.core.errors import InputError
from starfree.core.options import LIMITS, Options
from starfree.core.words import Signature
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, read_alone
from starfree.languages.spec import Spec
from starfree.results import Classification, Witness
from starfree.runtime.budget import EXHAUSTED, Budget, why


def classify(spec: Input, **options: object) -> Classification:
    """Is the language star-free, stutter-invariant, and in AC⁰? Each no has a witness."""
    return examine(spec, Options.of(options, LIMITS))


def examine(
    given: Input, options: Options, watch: Callable[[Classification], None] = lambda _: None
) -> Classification:
    """`watch` is told the answers so far."""
    with Budget(options.timeout, options.memory) as budget:
        spec = read_alone(given, options, budget)
        spec.require_verdict()
        if spec.longest is not None:
            message = f"its absolute position table covers words of up to {spec.longest} symbols"
            raise InputError(message, "a class is a matter of all lengths", spec.name)
        signature = signature_of([spec], options)
        known = Classification(signature.symbols, signature.props, notes=tuple(spec.notes(budget)))
    try:
        for more in _answers(spec, signature, known, budget):
            watch(known := more)
    except EXHAUSTED as stop:
        return replace(known, reason=why(stop))
    return known


def _answers(
    spec: Spec, signature: Signature, known: Classification, budget: Budget
) -> Iterator[Classification]:
    from starfree.automata.algebra.counters import Components
    from starfree.automata.guards import Guards
    from starfree.logic.witnesses import counting_witness, stutter_witness
    from starfree.translate.routes import may_count, to_dfa

    def shown(name: str, witness: Witness) -> dict[str, Witness]:
        return {**known.witnesses, name: witness}

    if not may_count(spec):
        known = replace(known, star_free=True, ac0=True, modulus=1)
    yield known
    guards = Guards(to_dfa(spec, signature, budget), budget)
    if witness := stutter_witness(spec, guards):
        known = replace(known, witnesses=shown("stutter_invariant", witness))
    yield (known := replace(known, stutter_invariant=witness is None))
    if known.star_free:
        return
    components = Components(guards)
    for counter in (counter for component in components for counter in component.counters()):
        if known.star_free is False and not counter.filler:
            continue
        witness = counting_witness(spec, guards, counter, spec.judges_empty_word)
        if counter.filler:
            yield replace(known, ac0=False, witnesses=shown("ac0", witness))
            return
        yield (known := replace(known, star_free=False, witnesses=shown("star_free", witness)))
    modulus = math.lcm(*(component.modulus for component in components))
    yield replace(known, star_free=modulus == 1, ac0=True, modulus=modulus)
