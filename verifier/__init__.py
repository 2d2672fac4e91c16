"""An equivalence checker for what transformers compute.

The public interface is the names below, and the modules `brasp`, `testing`, `torch` and `weights`.
Each is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from starfree.core.version import VERSION

if TYPE_CHECKING:
    from starfree.api.certificates import audit
    from starfree.api.checks import empty, equivalent, subset
    from starfree.api.classification import classify
    from starfree.api.conversions import convert
    from starfree.api.errors import errors
    from starfree.api.inspection import info, run
    from starfree.api.sampling import count, sample
    from starfree.api.simplification import simplify
    from starfree.core.errors import Error, InputError, InternalError, RemoteError, Undecided
    from starfree.core.words import Word
    from starfree.inputs.files import load, parse, save
    from starfree.languages.spec import Spec
    from starfree.models.blackbox.function import blackbox
    from starfree.questions.task import task
    from starfree.results import Counterexample, Result, Run
    from starfree.results.audit import Audit
    from starfree.results.descriptions import AttentionDepth, Classification, Info, Witness
    from starfree.results.errors import Errors
    from starfree.results.samples import Sample
    from starfree.service.connection import connect

__version__ = VERSION

__all__ = [
    "AttentionDepth",
    "Audit",
    "Classification",
    "Counterexample",
    "Error",
    "Errors",
    "Info",
    "InputError",
    "InternalError",
    "RemoteError",
    "Result",
    "Run",
    "Sample",
    "Spec",
    "Undecided",
    "Witness",
    "Word",
    "audit",
    "blackbox",
    "classify",
    "connect",
    "convert",
    "count",
    "empty",
    "equivalent",
    "errors",
    "info",
    "load",
    "parse",
    "run",
    "sample",
    "save",
    "simplify",
    "subset",
    "task",
]

_MODULES = ("brasp", "testing", "torch", "tracr", "weights")
_NAMES_BY_MODULE = {
    "api.certificates": ("audit",),
    "api.checks": ("empty", "equivalent", "subset"),
    "api.classification": ("classify",),
    "api.conversions": ("convert",),
    "api.errors": ("errors",),
    "api.inspection": ("info", "run"),
    "api.sampling": ("count", "sample"),
    "api.simplification": ("simplify",),
    "core.errors": ("Error", "InputError", "InternalError", "RemoteError", "Undecided"),
    "core.words": ("Word",),
    "inputs.files": ("load", "parse", "save"),
    "models.blackbox.function": ("blackbox",),
    "languages.spec": ("Spec",),
    "questions.task": ("task",),
    "results": ("Counterexample", "Result", "Run"),
    "results.audit": ("Audit",),
    "results.descriptions": ("AttentionDepth", "Classification", "Info", "Witness"),
    "results.errors": ("Errors",),
    "results.samples": ("Sample",),
    "service.connection": ("connect",),
}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return import_module(f"starfree.{name}")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            globals()[name] = getattr(import_module(f"starfree.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'starfree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})
