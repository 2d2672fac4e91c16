"""The symbols and propositions that a check is about."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import listed
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.languages.spec import Spec


def signature_of(sides: Sequence[Spec], options: Options) -> Signature:
    declaring = [side for side in sides if side.vocabulary.alphabet is not None]
    for side in declaring:
        _require_fit(side, options.alphabet or declaring[0].alphabet, options, declaring[0].name)
    known = _known(sides, options)
    for side in sides:
        side.vocabulary.require_within(known)
    symbols, props = options.alphabet or known, {prop for side in sides for prop in side.props}
    if len(symbols) > input_limits.SYMBOLS or len(props) > input_limits.PROPOSITIONS:
        raise InputError(
            f"the limit for a check is {input_limits.SYMBOLS:,} symbols, and as many propositions"
        )
    return Signature(tuple(sorted(symbols)), tuple(sorted(props)))


def require_assumable(
    assumption: Spec, sides: Sequence[Spec], signature: Signature, options: Options
) -> None:
    """An assumption adds no symbols and no propositions."""
    if assumption.vocabulary.alphabet is None:
        assumption.vocabulary.require_within(
            _known(sides, options), "an assumption adds no symbols"
        )
    else:
        _require_fit(assumption, signature.symbols, options, "the check")
    if extra := set(assumption.props).difference(signature.props):
        message = f"an assumption adds no propositions, and the check does not have {listed(extra)}"
        raise InputError(message, path=assumption.name)


def require_next_symbols(spec: Spec, signature: Signature, option: str = "--next-symbols") -> None:
    """Refuse a language in which it makes no sense to ask which symbols may come next."""
    if signature.props or not signature.symbols:
        hint = "--alphabet makes the atoms of an LTL formula symbols"
        raise InputError(f"{option} needs symbols, and no propositions", hint, spec.name)
    if not spec.can_unroll and (spec.longest is not None or not spec.has_dfa):
        message = f"{option} needs a language that is known for every length"
        raise InputError(message, "the model goes on the left, and the language second", spec.name)


def _known(sides: Sequence[Spec], options: Options) -> tuple[str, ...]:
    """The symbols that may be mentioned."""
    declared = [side.alphabet for side in sides if side.vocabulary.alphabet is not None]
    sources = declared or [options.alphabet or s.alphabet for s in sides]
    return tuple({symbol for source in sources for symbol in source})


def _require_fit(spec: Spec, symbols: Sequence[str], options: Options, other: str) -> None:
    missing, surplus = set(symbols) - set(spec.alphabet), set(spec.alphabet) - set(symbols)
    if options.alphabet and missing:
        message = f"--alphabet has {listed(missing)}, which the declared alphabet does not"
        raise InputError(message, f"it can only narrow {listed(spec.alphabet)}", spec.name)
    if not options.alphabet and (missing or surplus):
        owners = [(other, missing), (spec.name, surplus)]
        parts = ", and ".join(f"only {name} has {listed(own)}" for name, own in owners if own)
        hint = "declare the same symbols, or name those to compare over with --alphabet"
        raise InputError(f"the alphabets differ: {parts}", hint)
