"""An equivalence checker for what hard-attention transformers can compute.

The names below are the public interface. The modules of this package are not.
"""

from starfree.checks import empty, equivalent, subset
from starfree.conversions import convert
from starfree.errors import Error, InputError, InternalError, Undecided
from starfree.files import load, parse, save
from starfree.inspection import info, run
from starfree.languages.spec import Spec
from starfree.results import Counterexample, Info, Result, Run
from starfree.words import Word

__version__ = "0.1.0"

__all__ = [
    "Counterexample",
    "Error",
    "Info",
    "InputError",
    "InternalError",
    "Result",
    "Run",
    "Spec",
    "Undecided",
    "Word",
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
