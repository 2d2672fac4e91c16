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
from typing import NamedTuple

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


class Configuration(NamedTuple):
    """One section of settings for each part of starfree. Named tuples are quick to define."""

    evaluator: EvaluatorSettings = EvaluatorSettings()
    portfolio: PortfolioSettings = PortfolioSettings()
    constructions: ConstructionSettings = ConstructionSettings()
    formulas: FormulaSettings = FormulaSettings()
    expressions: ExpressionSettings = ExpressionSettings()
    compiler: CompilerSettings = CompilerSettings()
    cases: CaseSettings = CaseSettings()
    nearly_hard: NearlyHardSettings = NearlyHardSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    enclosure: EnclosureSettings = EnclosureSettings()
    circuit: CircuitSettings = CircuitSettings()
    induction: InductionSettings = InductionSettings()
    counting: CountingSettings = CountingSettings()
    certificates: CertificateSettings = CertificateSettings()
    simplifier: SimplifierSettings = SimplifierSettings()
    smt: SmtSettings = SmtSettings()

    def changed(self, settings: Mapping[str, object]) -> Configuration:
        """A copy with other values for these settings, each named as `section.field`."""
        result = self
        for path, value in settings.items():
            section, name = path.split(".")
            result = result._replace(
                **{section: getattr(result, section)._replace(**{name: value})}
            )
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
