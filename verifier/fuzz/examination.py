"""One case from start to end: read, convert, evaluate, and put the question to every party."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from starfree.api.classification import classify
from starfree.api.conversions import convert
from starfree.api.procedure import Check
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.options import EQUIVALENCE, Options
from starfree.core.words import EMPTY_WORD, Word
from starfree.fuzz import peers
from starfree.fuzz.answers import Disagreement, PartyAnswer, blaming, require_agreement
from starfree.fuzz.audits import audit_flaw, can_certify
from starfree.fuzz.cases import Case, CaseSide, Trial, file_name
from starfree.fuzz.flaws import conversion_flaw, counting_flaw, softmax_flaw
from starfree.fuzz.referee import Referee
from starfree.fuzz.switches import switched
from starfree.inputs.files import read
from starfree.inputs.raw import RawInput
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.runtime.budget import Budget
from starfree.runtime.supervisor import supervise

_MEGABYTES = 1024
_CALLS = 4  # the most that one step makes, each with its own time limit
_SLACK = 20  # seconds, for what has none


@dataclass
class CaseRecord:
    """How far a case has come. `busy` is the party at work, which is blamed for a crash."""

    busy: str = "the generators"
    asked: Counter[str] = field(default_factory=Counter)  # by party
    answered: Counter[str] = field(default_factory=Counter)
    converted: dict[str, RawInput] = field(default_factory=dict)  # by role
    verdict: str = "unknown"
    disagreement: Disagreement | None = None


def examine(case: Callable[[], Case], seconds: float, tick: Callable[[], None]) -> CaseRecord:
    """`seconds` is for each step. The work has its own process, so a crash is one more fault."""
    last, heard = CaseRecord(), 0.0

    def watch(draft: CaseRecord | None, now: float) -> None:
        nonlocal last, heard
        if draft is not None and draft is not last:
            last, heard = draft, now
        if now - heard > _CALLS * seconds + _SLACK:
            raise Disagreement(last.busy, "it ignores the time limit", "an overrun")
        tick()

    limits = Options(timeout=math.inf, memory=2 * _MEGABYTES)
    try:
        return supervise(partial(_perform, case, seconds), limits, _cut_short, watch)
    except InternalError as death:
        found = Disagreement(last.busy, f"it crashes: {death}", "a crash")
    except Disagreement as overrun:
        found = overrun
    return replace(last, disagreement=found)


def _perform(
    case: Callable[[], Case], seconds: float, watch: Callable[[CaseRecord], None]
) -> CaseRecord:
    examination = _Examination(case(), seconds, watch)
    try:
        examination.run()
    except Disagreement as found:
        examination.record.disagreement = found
    return examination.record


def _cut_short(draft: CaseRecord | None, reason: str, seconds: float) -> CaseRecord:
    draft = draft or CaseRecord()
    found = Disagreement(draft.busy, f"it is cut short: {reason}", "cut short")
    return replace(draft, disagreement=found)


class _Examination:
    """Reads and converts the inputs of a case, asks every party, and compares the answers."""

    def __init__(self, case: Case, seconds: float, watch: Callable[[CaseRecord], None]) -> None:
        self.record = CaseRecord()
        self._case = case
        self._seconds = seconds
        self._limits: dict[str, Any] = {"timeout": seconds, "memory": _MEGABYTES}
        self._watch = watch
        self._specs: dict[str, Spec] = {}
        self._decided: list[tuple[Trial, Result]] = []

    def run(self) -> None:
        case = self._case
        for role, side in case.sides.items():
            spec = self._read(side)
            if spec is None:
                return
            for kind in side.route:
                spec = self._converted(role, spec, kind) or spec
            self._specs[role] = spec
        left = self._specs["left"]
        if (left.has_dfa or left.can_unroll) and not left.categorical_output:
            self._count(left)
        referee, answers = Referee(case, self._specs), list[PartyAnswer]()
        with blaming(self._begin("the evaluators")):
            answers.append(self._answered(referee.answer(self._budget())))
        for trial in case.trials:
            with blaming(self._begin(trial.name)), switched(trial.switches):
                answers.append(self._checked(trial, referee))
                if trial.options.get("arithmetic") == "float32":
                    self._run_in_float32(answers[-1])
        if answers and answers[0].safe_depth >= 0:  # no other tool has an empty word
            for peer in filter(peers.is_installed, case.peers):
                self._ask(peer, answers)
        require_agreement(answers)
        self._audit()
        if any(answer.length is not None for answer in answers):
            self.record.verdict = "refuted"
        elif any(answer.safe_depth >= referee.longest for answer in answers):
            self.record.verdict = "proved"

    def _budget(self) -> Budget:
        return Budget(self._seconds, _MEGABYTES)

    def _begin(self, party: str) -> str:
        self.record.busy = party
        self.record.asked[party] += 1
        self._watch(self.record)
        return party

    def _answered(self, answer: PartyAnswer) -> PartyAnswer:
        self.record.answered[answer.party] += 1
        return answer

    def _read(self, side: CaseSide) -> Spec | None:
        with blaming(party := self._begin(f"reading {side.file.kind}")):
            spec = read(side.file, Options(), budget := self._budget())
            for word, accepted in side.verdicts.items():
                if spec.evaluate(word, budget).accepted != accepted:
                    message = f'{side.file.name} is wrong on "{word}", by the definitions'
                    raise Disagreement(party, message)
            self.record.answered[party] += 1
            return spec
        return None

    def _converted(self, role: str, source: Spec, kind: str) -> Spec | None:
        """The conversion as its file gives it, unless it is rightly refused or meets a limit."""
        limits = self._limits
        with blaming(party := self._begin(f"{source.kind} to {kind}")):
            try:
                with switched(self._case.switches):
                    made = convert(source, kind, **limits)
            except InputError as refusal:
                classes = classify(source, **limits)
                fits = {"ltl": classes.star_free, "re": True, "dfa": True, "hoa": True}.get(
                    kind, classes.ac0
                )
                if fits:
                    raise Disagreement(party, f"it is refused: {refusal.message}") from None
                self.record.answered[party] += fits is not None
                return None
            budget, name = self._budget(), f"{role}-converted"
            if isinstance(made, Spec):
                file = RawInput(kind, file_name(name, kind), made.content(budget))
            else:
                file = RawInput("dfa", f"{name}.{kind}", str(made).encode())
            self.record.converted[role] = file
            output = read(file, Options(), budget)
            if flaw := conversion_flaw(source, output, self._case.words, budget):
                raise Disagreement(party, flaw)
            if kind == "transformer" and (flaw := softmax_flaw(source, self._case.words, budget)):
                raise Disagreement(party, flaw)
            if self._check("equiv", [source, output], {}).counterexample:
                raise Disagreement(party, "the output is not equivalent to the input")
            self.record.answered[party] += 1
            return output
        return None

    def _count(self, spec: Spec) -> None:
        with blaming(party := self._begin("count")):
            if flaw := counting_flaw(spec, self._budget(), self._limits):
                raise Disagreement(party, flaw)
            self.record.answered[party] += 1

    def _check(
        self,
        query: str,
        sides: list[Spec],
        options: dict[str, object],
        write: Callable[[str, bytes], None] = lambda *_: None,
    ) -> Result:
        limits = self._limits | {"jobs": 1, "arithmetic": "real"}
        return Check(query, Options.of(limits | options, EQUIVALENCE), write=write).decide(sides)

    def _decide(
        self, options: dict[str, object], write: Callable[[str, bytes], None] = lambda *_: None
    ) -> Result | None:
        """The case's question. None says that the assumption was refused, as nothing meets it."""
        sides = [spec for role, spec in self._specs.items() if role != "assume"]
        options = {**self._case.options, "assume": self._specs.get("assume"), **options}
        try:
            return self._check(self._case.query, sides, options, write)
        except InputError as refusal:
            if "the assumption accepts nothing" not in refusal.message:
                raise
        return None

    def _checked(self, trial: Trial, referee: Referee) -> PartyAnswer:
        party, result = trial.name, self._decide(trial.options)
        if result is None:
            if (word := referee.admitted(self._budget())) is not None:
                raise Disagreement(party, f'it refuses an assumption that accepts "{word}"')
            # The empty word is still in question if the assumption has no verdict on it.
            safe_depth = -1 if referee.fails(EMPTY_WORD, self._budget()) else math.inf
            return self._answered(PartyAnswer(party, safe_depth))
        if result.verdict != "unknown":
            self._decided.append((trial, result))
        if result.verdict == "proved":
            return self._answered(PartyAnswer(party, math.inf))
        if (found := result.counterexample) is None:
            answer = PartyAnswer(
                party, -1 if result.checked_up_to is None else result.checked_up_to
            )
            return (
                self._answered(answer)
                if answer.safe_depth == trial.options.get("bound")
                else answer
            )
        word = Word(found.symbols, found.props)
        covered = result.checked_up_to  # below a word that may not be the least, if it is known
        safe_depth = len(word) - 1 if found.shortest else -1
        if covered is not None and covered < len(word):
            safe_depth = max(safe_depth, covered)
        if found.arithmetic == "float32":  # another order of summation need not confirm it
            return self._answered(PartyAnswer(party, safe_depth))
        if not referee.fails(word, self._budget()):
            raise Disagreement(party, f'its counterexample "{word}" is none')
        return self._answered(PartyAnswer(party, safe_depth, len(word), word, found.shortest))

    def _run_in_float32(self, answer: PartyAnswer) -> None:
        """What is cleared for every float32 run must hold in the referee's own."""
        found = Referee(self._case, self._specs, float32=True).answer(self._budget())
        if found.length is not None and found.length <= answer.safe_depth:
            message = f"it says that {PartyAnswer('', answer.safe_depth)}, but in float32 {found}"
            raise Disagreement(answer.party, message)

    def _audit(self) -> None:
        """Each proof gets a certificate, which must pass. Those of a false claim must not."""
        inputs = list(self._specs.values())
        exact = all(spec.has_dfa or spec.can_unroll for spec in inputs)
        for trial, result in self._decided if exact else ():
            given = {**self._limits, **self._case.options, **trial.options}
            options = Options.of(given, EQUIVALENCE)
            if not can_certify(options, result):
                continue
            party = "audit of a proof" if result.verdict == "proved" else "audit of a forgery"
            with blaming(self._begin(party)), switched(trial.switches):
                if flaw := audit_flaw(inputs, options, result):
                    raise Disagreement(party, f"after the {trial.name} engine, {flaw}")
                self.record.answered[party] += 1

    def _ask(self, peer: str, answers: list[PartyAnswer]) -> None:
        def emit(extension: str, bound: int) -> bytes:
            files: list[bytes] = []
            options = {"engine": "bounded", "bound": bound, "emit": f"question{extension}"}
            with switched(self._case.switches):
                self._decide(options, lambda _, content: files.append(content))
            if not files:
                raise Undecided("the question was not written")
            return files[0]

        with blaming(self._begin(peer)):
            if answer := peers.ask(peer, self._case, emit, self._seconds):
                answers.append(self._answered(answer))
            elif peer == "spot":  # it was not one of its questions
                self.record.asked[peer] -= 1
