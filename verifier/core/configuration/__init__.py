"""The tuning constants and the switches of optimisations, as one value.

No setting may change a verdict, though one may make it `unknown`. The fuzzer varies them to check
that. Code reads them from `budget.configuration`, so they follow the work into other threads and
processes. They are not part of the public interface.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from starfree.core.configuration.cases import CaseSettings
from starfree.core.configuration.certificates import CertificateSettings
from starfree.core.configuration.circuit import CircuitSettings
from starfree.core.configuration.compiler import CompilerSettings
from starfree.core.configuration.constructions import ConstructionSettings
from starfree.core.configuration.enclosure import EnclosureSettings
from starfree.core.configuration.evaluation import EvaluationSettings
from starfree.core.configuration.evaluator import EvaluatorSettings
from starfree.core.configuration.expressions import ExpressionSettings
from starfree.core.configuration.formulas import FormulaSettings
from starfree.core.configuration.induction import InductionSettings
from starfree.core.configuration.portfolio import PortfolioSettings
from starfree.core.configuration.runtime import RuntimeSettings
from starfree.core.configuration.simplifier import SimplifierSettings
from starfree.core.configuration.smt import SmtSettings


@dataclass(frozen=True)
class Configuration:
    """One section of settings for each part of starfree."""

    evaluator: EvaluatorSettings = field(default_factory=EvaluatorSettings)
    portfolio: PortfolioSettings = field(default_factory=PortfolioSettings)
    constructions: ConstructionSettings = field(default_factory=ConstructionSettings)
    formulas: FormulaSettings = field(default_factory=FormulaSettings)
    expressions: ExpressionSettings = field(default_factory=ExpressionSettings)
    compiler: CompilerSettings = field(default_factory=CompilerSettings)
    cases: CaseSettings = field(default_factory=CaseSettings)
    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)
    enclosure: EnclosureSettings = field(default_factory=EnclosureSettings)
    circuit: CircuitSettings = field(default_factory=CircuitSettings)
    induction: InductionSettings = field(default_factory=InductionSettings)
    certificates: CertificateSettings = field(default_factory=CertificateSettings)
    runtime: RuntimeSettings = field(default_factory=RuntimeSettings)
    simplifier: SimplifierSettings = field(default_factory=SimplifierSettings)
    smt: SmtSettings = field(default_factory=SmtSettings)

    def changed(self, settings: Mapping[str, object]) -> Configuration:
        """A copy with other values for these settings, each named as `section.field`."""
        result = self
        for path, value in settings.items():
            section, name = path.split(".")
            result = replace(
                result, **{section: replace(getattr(result, section), **{name: value})}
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
