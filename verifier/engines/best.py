"""What several engines have found between them."""

from __future__ import annotations

from dataclasses import replace

from starfree.core.errors import InternalError
from starfree.engines.interface import EngineResult, Report


class BestResult:
    """Keeps the best finding, passes it on, and refuses findings that contradict each other."""

    def __init__(self, engine: str, report: Report) -> None:
        self.finding = self._proof = EngineResult(engine)
        self._report = report
        report(self.finding)

    @property
    def settled(self) -> bool:
        return self.finding.proved or (self.finding.word is not None and self.finding.least)

    def require_no_word(self, proof: EngineResult) -> None:
        """Check a proof that does not count by itself."""
        _compare(self.finding, proof)
        self._proof = proof

    def note(self, found: EngineResult) -> None:
        best = self.finding
        for pair in ((best, found), (found, best), (found, self._proof)):
            _compare(*pair)
        safe_depth = max(best.safe_depth, found.safe_depth)
        self.finding = replace(
            min(found, best, key=_rank),
            safe_depth=safe_depth,
            reason=None,
            limit=None,
            in_doubt=False,
            end_in_reach=False,
        )
        if self.finding != best:
            self._report(self.finding)


def _rank(finding: EngineResult) -> tuple[int, int]:
    if finding.word is not None:
        return 1 - finding.least, len(finding.word)
    return (0 if finding.proved else 2), 0


def _compare(one: EngineResult, other: EngineResult) -> None:
    if one.word is not None and (other.proved or len(one.word) <= other.safe_depth):
        engines = f"the {one.engine} engine and the {other.engine} engine"
        raise InternalError(f"{engines} contradict each other on the word {one.word}")
