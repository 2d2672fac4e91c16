"""The tuning constants and the switches of optimisations, as one value.

No setting may change a verdict, though one may make it `unknown`. The fuzzer varies them to check
that. Code reads them from `budget.configuration`, so they follow the work into other threads and
processes. They are not part of the public interface. A number that no test would vary is a plain
constant, beside the code that uses it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starfree.core.configuration.cases import CaseSettings
    from starfree.core.configuration.certificates import CertificateSettings
    from starfree.core.configuration.circuit import CircuitSettings
    from starfree.core.configuration.compiler import CompilerSettings
    from starfree.core.configuration.constructions import ConstructionSettings
    from starfree.core.configuration.counting import CountingSettings
    from starfree.core.configuration.enclosure import EnclosureSettings
    from starfree.core.configuration.evaluation import EvaluationSettings
    from starfree.core.configuration.evaluator import EvaluatorSettings
    from starfree.core.configuration.expressions import ExpressionSettings
    from starfree.core.configuration.formulas import FormulaSettings
    from starfree.core.configuration.induction import InductionSettings
    from starfree.core.configuration.nearly_hard import NearlyHardSettings
    from starfree.core.configuration.portfolio import PortfolioSettings
    from starfree.core.configuration.simplifier import SimplifierSettings
    from starfree.core.configuration.smt import SmtSettings


class Configuration:
    """One section of settings for each part of starfree, in the module of the same name.

    A small check reads only a few sections, so each is imported when it is first read.
    """

    evaluator: EvaluatorSettings
    portfolio: PortfolioSettings
    constructions: ConstructionSettings
    formulas: FormulaSettings
    expressions: ExpressionSettings
    compiler: CompilerSettings
    cases: CaseSettings
    nearly_hard: NearlyHardSettings
    evaluation: EvaluationSettings
    enclosure: EnclosureSettings
    circuit: CircuitSettings
    induction: InductionSettings
    counting: CountingSettings
    certificates: CertificateSettings
    simplifier: SimplifierSettings
    smt: SmtSettings

    if not TYPE_CHECKING:  # or a misspelt section would pass for a valid one

        def __getattr__(self, section: str) -> object:
            if (kind := Configuration.__annotations__.get(section)) is None:
                raise AttributeError(section)
            defaults = getattr(import_module(f"{__name__}.{section}"), kind)()
            setattr(Configuration, section, defaults)
            return defaults

    def settings(self) -> dict[str, object]:
        """The value of every setting, each named as `section.field`."""
        return {
            f"{section}.{name}": value
            for section in Configuration.__annotations__
            for name, value in getattr(self, section)._asdict().items()
        }

    def changed(self, settings: Mapping[str, object]) -> Configuration:
        """A copy with other values for these settings."""
        result = copy(self)
        for path, value in settings.items():
            section, name = path.split(".")
            setattr(result, section, getattr(result, section)._replace(**{name: value}))
        return result


_DEFAULT = Configuration()
_current = ContextVar("configuration", default=_DEFAULT)


def current() -> Configuration:
    """The configuration that a new budget takes."""
    return _current.get()


@contextmanager
def configured(configuration: Configuration) -> Iterator[None]:
    """Give this configuration to every budget that is made inside the block."""
    token = _current.set(configuration)
    try:
        yield
    finally:
        _current.reset(token)
