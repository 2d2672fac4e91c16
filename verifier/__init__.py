"""An equivalence checker for what hard-attention transformers can compute.

The public interface is the names below, and the modules `testing`, `torch` and `weights`.
"""

from importlib import import_module
from types import ModuleType

from starfree.checks import empty, equivalent, subset
from starfree.classification import classify
from starfree.conversions import convert
from starfree.errors import Error, InputError, InternalError, RemoteError, Undecided
from starfree.files import load, parse, save
from starfree.inspection import info, run
from starfree.languages.spec import Spec
from starfree.remote import connect
from starfree.results import Classification, Counterexample, Info, Result, Run, Witness
from starfree.words import Word

__version__ = "0.1.0"

__all__ = [
    "Classification",
    "Counterexample",
    "Error",
    "Info",
    "InputError",
    "InternalError",
    "RemoteError",
    "Result",
    "Run",
    "Spec",
    "Undecided",
    "Witness",
    "Word",
    "classify",
    "connect",
    "convert",
    "empty",
    "equivalent",
    "info",
    "load",
    "parse",
    "run",
    "save",
    "subset",
]


def __getattr__(name: str) -> ModuleType:
    """The public modules, imported when first used."""
    if name not in ("testing", "torch", "weights"):
        raise AttributeError(f"module 'starfree' has no attribute {name!r}")
    return import_module(f"starfree.{name}")
