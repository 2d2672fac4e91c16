"""How a result names its inputs, so that a reader can tell which files it is about."""

from __future__ import annotations

from contextlib import suppress
from hashlib import sha256
from weakref import WeakKeyDictionary

from starfree.core.errors import InputError
from starfree.inputs.raw import RawInput
from starfree.languages.spec import Spec
from starfree.results import InputRecord
from starfree.runtime.budget import EXHAUSTED, Budget

_PRINTING_SHARE = 0.1  # of the time that is left

# By identity, so that nothing that is derived from a loaded input inherits the digest of its file.
_digests: WeakKeyDictionary[Spec, str] = WeakKeyDictionary()


def remember_origin(spec: Spec, raw: RawInput) -> Spec:
    """Note that `spec` was loaded from this content."""
    _digests[spec] = _digest(raw.content)
    return spec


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


def _digest(content: str | bytes) -> str:
    data = content if isinstance(content, bytes) else content.encode(errors="surrogatepass")
    return sha256(data).hexdigest()
