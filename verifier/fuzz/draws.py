"""Draws random cases. A draw keeps its inputs as syntax trees, so that it can be shrunk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

from starfree.core.options import ENGINES, SOLVERS
from starfree.fuzz.cases import Case, Side, Trial, file_name
from starfree.fuzz.inputs.expressions import random_expression
from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.models import random_model
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import (
    SIGNATURES,
    Letters,
    Names,
    Sample,
    letters,
    short_words,
    spliced,
)
from starfree.fuzz.inputs.tables import random_table
from starfree.fuzz.inputs.temporal import SPELLINGS, random_ltl
from starfree.fuzz.peers import PEERS
from starfree.fuzz.referee import as_word
from starfree.fuzz.switches import GENERAL, OF_AUTO, OF_INDUCTION
from starfree.inputs.kinds import KINDS
from starfree.inputs.raw import RawInput

_SIGNATURES = [*SIGNATURES, ("ab", ""), ("ab", ""), ("abc", ""), ("abc", "pq"), ("", "pqrs")]
_WEIGHTS = {"brasp": 5, "fo": 2, "ltl": 3, "re": 2, "dfa": 2, "transformer": 1}
_SHORT_BOUND = 8


class DrawnSide(NamedTuple):
    """A `Side` whose input is still a tree."""

    sample: Sample
    route: tuple[str, ...] = ()
    declares: bool = True  # its alphabet; if not, the other side does


@dataclass(frozen=True)
class Draw:
    """A `Case` whose inputs are still trees."""

    query: str
    sides: dict[str, DrawnSide]
    options: dict[str, Any]
    words: tuple[Letters, ...]
    switches: tuple[str, ...]
    trials: tuple[Trial, ...]
    peers: tuple[str, ...]

    def case(self) -> Case:
        sides = {}
        for role, (sample, route, declares) in self.sides.items():
            longest = 8 if sample.kind in ("fo", "transformer") else 24  # the definitions are slow
            words = [w for w in self.words if len(w) <= longest and (w or sample.judges_empty)]
            verdicts = {as_word(word): bool(sample.accepts(word)) for word in words}
            content = bytes(sample) if declares else bytes(sample).partition(b"\n")[2]
            file = RawInput(sample.kind, file_name(role, sample.kind), content)
            sides[role] = Side(file, route, verdicts)
        given = tuple(map(as_word, self.words))
        return Case(self.query, sides, self.options, given, self.switches, self.trials, self.peers)

    def smaller(self) -> Iterator[Draw]:
        """Draws with one thing less. Those that make every later attempt cheaper come first."""
        return (draw for draw in self._smaller() if draw._is_well_posed())

    def _is_well_posed(self) -> bool:
        assumed = self.sides["assume"].sample.props if "assume" in self.sides else ""
        vectors = self.options.get("vectors", ())
        return assumed in _props(self.sides) and _vectors(self.sides).issuperset(vectors)

    def _smaller(self) -> Iterator[Draw]:
        yield from (replace(self, trials=less) for less in _fewer(self.trials))
        yield from (replace(self, peers=less) for less in _fewer(self.peers))
        if "assume" in self.sides:
            yield replace(self, sides=_without(self.sides, "assume"))
        if len(self.sides) > 1:
            for side in self.sides.values():
                yield replace(self, query="empty", sides={"left": side._replace(declares=True)})
        yield from (replace(self, options=_without(self.options, name)) for name in self.options)
        yield from (replace(self, switches=less) for less in _fewer(self.switches))
        for k, trial in enumerate(self.trials):
            # Without the others, a fault may show only when its part happens to answer first.
            steadying = tuple(name for name in trial.switches if name not in GENERAL)
            general = tuple(name for name in trial.switches if name in GENERAL)
            plainer = [trial._replace(switches=less + steadying) for less in _fewer(general)]
            if "solver" in trial.options:
                plainer.append(trial._replace(options=_without(trial.options, "solver")))
            yield from (replace(self, trials=spliced(self.trials, k, new)) for new in plainer)
        for role, side in self.sides.items():
            yield from (self._with(role, side._replace(route=less)) for less in _fewer(side.route))
            yield from (self._with(role, side._replace(sample=s)) for s in side.sample.smaller())
        yield from (replace(self, words=less) for less in _fewer(self.words))

    def _with(self, role: str, side: DrawnSide) -> Draw:
        return replace(self, sides={**self.sides, role: side})


def random_draw(rng: Random) -> Draw:
    names = symbols, props = rng.choice(_SIGNATURES)
    alphabet = letters(symbols, props)

    def word(least: int, most: int) -> Letters:
        return tuple(rng.choices(alphabet, k=rng.randint(least, most)))

    factor = word(7, 14) if rng.random() < 0.8 else word(15, 40)
    left = _varied_sample(rng, names)
    right, trapped = _relative(rng, left, names, factor)
    pair = [DrawnSide(left, _route(rng, left, 0.15)), DrawnSide(right, _route(rng, right, 0.3))]
    if right is left:
        pair[1] = DrawnSide(left, _route(rng, left, 1))
    query = rng.choices(["equiv", "subset", "empty"], [14, 5, 1])[0]
    may_be_open = symbols and query != "empty" and left.kind in ("brasp", "fo", "re")
    if may_be_open and rng.random() < 0.15:
        pair[0] = DrawnSide(left, declares=False)
    rng.shuffle(pair)
    sides = dict(zip(["left", "right"][: 1 + (query != "empty")], pair, strict=False))
    options = _options(rng, query, sides, len(factor))
    if rng.random() < 0.15:
        sides["assume"] = DrawnSide(_varied_sample(rng, (symbols, _props(sides))))
    words = [(), *(word(n, n) for n in range(1, 9)), word(9, 24), word(25, 70)]
    words += [factor, *((*word(0, 3), *factor, *word(0, 3)) for _ in range(4))] * trapped
    weights = any((side.sample.kind, *side.route)[-1] == "transformer" for side in sides.values())
    trials = _trials(rng, len(factor) + 3 if trapped else _SHORT_BOUND, weights)
    peers = tuple(peer for peer in PEERS if rng.random() < (1 if peer == "spot" else 0.4))
    return Draw(query, sides, options, tuple(words), _switches(rng), trials, peers)


def random_sample(rng: Random, kind: str, names: Names) -> Sample:
    match kind:
        case "brasp":
            return random_program(rng, names, rng.randint(6, 12) if rng.random() < 0.15 else None)
        case "fo":
            return random_formula(rng, names)
        case "re":
            return random_expression(rng, names[0], rng.choice([3, 4]), stars=rng.random() < 0.6)
        case "dfa":
            return random_table(rng, names[0])
        case "transformer":
            return random_model(rng, rng.random() < 0.5, names)
    dialect = rng.choice([*SPELLINGS, None, None])
    tenses = {"spot": ["future"], "ltlf2dfa": ["future", "past"], "black": ["future", "past"]}
    tense = rng.choice(tenses.get(str(dialect), ["future", "past", "mixed"]))
    return random_ltl(rng, names, tense, dialect)


def _kinds(symbols: str, props: str) -> list[str]:
    """Those that can have these letters."""
    return [kind for kind in KINDS if kind not in ("re", "dfa") or (symbols and not props)]


def _varied_sample(rng: Random, names: Names) -> Sample:
    """Most random inputs accept everything or nothing. A few of those are enough."""
    symbols, _ = names
    if not symbols and rng.random() < 0.3:  # a question for Spot
        return random_ltl(rng, names, "future", "spot")
    kinds = _kinds(*names) + ["re", "dfa"] * all(names)  # they ignore the propositions
    (kind,) = rng.choices(kinds, [_WEIGHTS[kind] for kind in kinds])
    for _ in range(6):
        sample = random_sample(rng, kind, (symbols, "") if kind in ("re", "dfa") else names)
        if len({sample.accepts(word) for word in short_words(sample, 16)[1:]}) > 1:
            break
    return sample


def _relative(rng: Random, left: Sample, names: Names, factor: Letters) -> tuple[Sample, bool]:
    """An input to compare with this one, and whether they differ only where the factor occurs."""
    match rng.choices(["same", "rewrite", "mutant", "trap", "stranger"], [5, 4, 5, 5, 1])[0]:
        case "same":
            return left, False
        case "rewrite":
            return left.rewritten(rng), False
        case "mutant" if rng.random() < 0.5:
            return left.mutated(rng).rewritten(rng), False
        case "mutant":
            return left.rewritten(rng).mutated(rng), False
        case "trap":
            return (left.rewritten(rng) if rng.random() < 0.5 else left).trapped(rng, factor), True
    return _varied_sample(rng, names), False


def _route(rng: Random, sample: Sample, chance: float) -> tuple[str, ...]:
    steps = rng.choice([1, 1, 1, 2]) if rng.random() < chance else 0
    return tuple(rng.choices(_kinds(sample.symbols, sample.props), k=steps))


def _props(sides: dict[str, DrawnSide]) -> str:
    """The propositions of the check. A side has all of the draw's, or none."""
    return max(side.sample.props for role, side in sides.items() if role != "assume")


def _vectors(sides: dict[str, DrawnSide]) -> set[str]:
    """The vectors that both sides have."""
    if "right" not in sides or sides["left"].route or sides["right"].route:
        return set()
    left, right = (getattr(sides[role].sample, "vectors", ()) for role in ("left", "right"))
    return set(left) & set(right)


def _options(rng: Random, query: str, sides: dict[str, DrawnSide], long: int) -> dict[str, Any]:
    symbols, vectors = sides["left"].sample.symbols, sorted(_vectors(sides))
    options: dict[str, Any] = {}
    if rng.random() < 0.5:
        options["nonempty"] = True
    if rng.random() < 0.15:
        options["max_length"] = rng.choice([rng.randint(0, 6), long + rng.randint(-1, 2)])
    if len(symbols) > 1 and rng.random() < 0.08:
        options["alphabet"] = sorted(rng.sample(symbols, rng.randint(1, len(symbols) - 1)))
    if query == "equiv" and vectors and rng.random() < 0.25:
        options["vectors"] = rng.sample(vectors, rng.randint(1, len(vectors)))
    return options


def _switches(rng: Random, engine: str | None = None) -> tuple[str, ...]:
    chance = rng.choice([0, 0.1, 0.3])
    own = {"induction": [*OF_INDUCTION], "auto": [*OF_INDUCTION, *OF_AUTO]}.get(str(engine), [])
    chances = dict.fromkeys(GENERAL, chance) | dict.fromkeys(own, 0.6 if chance else 0)
    return tuple(name for name in chances if rng.random() < chances[name])


def _trials(rng: Random, bound: int, weights: bool) -> tuple[Trial, ...]:
    calls: list[dict[str, Any]] = [{"engine": engine} for engine in ENGINES]
    calls += [{"engine": "automaton"}, {"engine": "induction"}]  # each proves in several ways
    if rng.random() < 0.05:
        calls.append({"engine": "auto", "jobs": 2})
    if rng.random() < 0.2 or weights:  # z3 has encodings of its own for those
        calls.append({"engine": "bounded", "solver": "z3"})
    if rng.random() < 0.15:
        calls.append({"engine": "auto", "cross_check": True})
    for call in calls:
        if call["engine"] != "automaton" and rng.random() < 0.5:
            call.setdefault("solver", rng.choice(SOLVERS))
        if call["engine"] == "bounded":
            call["bound"] = min(bound, 5) if call.get("solver") == "z3" else bound
    return tuple(Trial(call, _switches(rng, call["engine"])) for call in calls)


def _fewer(parts: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    if len(parts) > 1:
        yield ()
    yield from (spliced(parts, k) for k in range(len(parts)))


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != key}
