"""How a result names its inputs, so that a reader can tell which files it is about."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.inputs.raw import Path, RawInput, fetch
from starfree.languages.spec import Spec
from starfree.results import InputRecord
from starfree.runtime.budget import EXHAUSTED, Budget

_PRINTING_SHARE = 0.1  # of the time that is left


class LoadedFrom(NamedTuple):
    """What `load` or `parse` was given. Reading it again gives the same `Spec`."""

    raw: RawInput
    options: Options


# By identity, so that nothing that is derived from a loaded input inherits its file.
origins: WeakKeyDictionary[Spec, LoadedFrom] = WeakKeyDictionary()
_digests: WeakKeyDictionary[Spec, str] = WeakKeyDictionary()


def remember_origin(spec: Spec, raw: RawInput, options: Options) -> Spec:
    """Note that `spec` was loaded from this content, with these options."""
    origins[spec], _digests[spec] = LoadedFrom(raw, options), _digest(raw.content)
    return spec


def as_raw(given: Spec | RawInput | Path) -> tuple[RawInput, Options | None]:
    """Content that reads as this input, and the options to `load` it with if it must be loaded."""
    if not isinstance(given, Spec):
        return fetch(given), None
    if origin := origins.get(given):
        return RawInput(origin.raw.kind, given.name, origin.raw.content), origin.options
    if unbound := getattr(given, "unbound", None):  # the check may change its meaning
        return RawInput(given.kind, given.name, given.vocabulary.source.text), unbound.options
    # A printed expression names no dialect, and must not be read in that of the check.
    alone = Options() if given.kind == "re" else None
    return RawInput(given.kind, given.name, given.content(Budget())), alone


def record_of(given: Spec | RawInput, budget: Budget) -> InputRecord:
    """The digest is of the content as it was given or, for what was computed, as `save` writes it.

    There is none for an input that cannot be saved, such as a Python function.
    """
    if isinstance(given, RawInput):
        return InputRecord(given.name, given.kind, _digest(given.content))
    if given not in _digests:
        with suppress(InputError, *EXHAUSTED):
            _digests[given] = _digest(given.content(budget.share(_PRINTING_SHARE)))
    return InputRecord(given.name, given.kind, _digests.get(given))


def as_read(record: InputRecord, spec: Spec) -> InputRecord:
    return replace(record, reading=spec.reading)


def _digest(content: str | bytes) -> str:
    from hashlib import sha256  # only here, since it loads OpenSSL

    data = content if isinstance(content, bytes) else content.encode(errors="surrogatepass")
    return sha256(data).hexdigest()
