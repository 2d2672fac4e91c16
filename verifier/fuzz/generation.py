"""Random questions about inputs of every kind, for the engines that decide all lengths."""

from __future__ import annotations

from random import Random
from typing import Any

from starfree.core.options import SOLVERS
from starfree.fuzz.cases import Trial, random_trials
from starfree.fuzz.draws import Draw, DrawnSide, props_of, shared_vectors
from starfree.fuzz.inputs.categorical import random_categorical_program
from starfree.fuzz.inputs.counting import random_counting_program
from starfree.fuzz.inputs.expressions import random_expression
from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.models import random_model
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import (
    SIGNATURES,
    Letters,
    Names,
    SampleInput,
    letters,
    short_words,
)
from starfree.fuzz.inputs.tables import random_table
from starfree.fuzz.inputs.temporal import SPELLINGS, random_ltl
from starfree.fuzz.peers import PEERS
from starfree.fuzz.switches import random_switches
from starfree.inputs.kinds import KINDS

_SIGNATURES = [*SIGNATURES, ("ab", ""), ("ab", ""), ("abc", ""), ("abc", "pq"), ("", "pqrs")]
_WEIGHTS = {"brasp": 5, "fo": 2, "ltl": 3, "re": 2, "dfa": 2, "transformer": 1}
_NOTATIONS = {
    "re": ["textbook", "python", "nfa", "att"],
    "dfa": ["nfa", "att"],
    "ltl": ["past-strict"],
}
_SHORT_BOUND = 8
_ENGINES = ("auto", "bounded", "automaton", "induction")


def random_draw(rng: Random) -> Draw:
    names = symbols, props = rng.choice(_SIGNATURES)
    alphabet = letters(symbols, props)

    def word(least: int, most: int) -> Letters:
        return tuple(rng.choices(alphabet, k=rng.randint(least, most)))

    factor = word(7, 14) if rng.random() < 0.8 else word(15, 40)
    left = varied_sample(rng, names)
    right, trapped = _relative(rng, left, names, factor)
    pair = [
        DrawnSide(left, random_route(rng, left, 0.15)),
        DrawnSide(right, random_route(rng, right, 0.3)),
    ]
    if right is left:
        pair[1] = DrawnSide(left, random_route(rng, left, 1))
    query = rng.choices(["equiv", "subset", "empty"], [14, 5, 1])[0]
    may_be_open = symbols and query != "empty" and left.kind in ("brasp", "fo", "re")
    if may_be_open and rng.random() < 0.15:
        pair[0] = DrawnSide(left, declares=False)
    pair = [side._replace(notation=_notation(rng, side)) for side in pair]
    rng.shuffle(pair)
    sides = dict(zip(["left", "right"][: 1 + (query != "empty")], pair, strict=False))
    options = _options(rng, query, sides, len(factor))
    if rng.random() < 0.15:
        sides["assume"] = DrawnSide(varied_sample(rng, (symbols, props_of(sides))))
    words = [(), *(word(n, n) for n in range(1, 9)), word(9, 24), word(25, 70)]
    words += [factor, *((*word(0, 3), *factor, *word(0, 3)) for _ in range(4))] * trapped
    weights = any((side.sample.kind, *side.route)[-1] == "transformer" for side in sides.values())
    trials = _trials(rng, len(factor) + 3 if trapped else _SHORT_BOUND, weights)
    peers = tuple(peer for peer in PEERS if rng.random() < (1 if peer == "spot" else 0.4))
    return Draw(query, sides, options, tuple(words), random_switches(rng), trials, peers)


def random_sample(rng: Random, kind: str, names: Names) -> SampleInput:
    match kind:
        case "brasp":
            if rng.random() < 0.3:
                return random_categorical_program(rng, names)
            return random_program(rng, names, rng.randint(6, 12) if rng.random() < 0.15 else None)
        case "crasp":
            return random_counting_program(rng, names[0])
        case "fo":
            return random_formula(rng, names)
        case "re":
            depth, stars, boolean = rng.choice([3, 4]), rng.random() < 0.6, rng.random() < 0.6
            return random_expression(rng, names[0], depth, stars, boolean)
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


def varied_sample(rng: Random, names: Names) -> SampleInput:
    """A random input of a random kind. Most are constant, so those are usually drawn again."""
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


def _relative(
    rng: Random, left: SampleInput, names: Names, factor: Letters
) -> tuple[SampleInput, bool]:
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
    return varied_sample(rng, names), False


def _notation(rng: Random, side: DrawnSide) -> str | None:
    choices = _NOTATIONS.get(side.sample.kind) if side.declares else None
    return rng.choice(choices) if choices and rng.random() < 0.5 else None


def random_route(rng: Random, sample: SampleInput, chance: float) -> tuple[str, ...]:
    """With this chance, one or two kinds to convert the input to."""
    steps = rng.choice([1, 1, 1, 2]) if rng.random() < chance else 0
    kinds = _kinds(sample.symbols, sample.props)
    return tuple(rng.choices(kinds + ["hoa"] * ("dfa" in kinds), k=steps))


def _options(rng: Random, query: str, sides: dict[str, DrawnSide], long: int) -> dict[str, Any]:
    symbols, vectors = sides["left"].sample.symbols, sorted(shared_vectors(sides))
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


def _trials(rng: Random, bound: int, weights: bool) -> tuple[Trial, ...]:
    calls: list[dict[str, Any]] = [{"engine": engine} for engine in _ENGINES]
    calls += [{"engine": "automaton"}, {"engine": "induction"}]  # each proves in several ways
    if rng.random() < 0.3 or weights:
        calls.append({"engine": "evaluation", "bound": rng.randint(1, 3)})
    if rng.random() < 0.05:
        calls.append({"engine": "auto", "jobs": 2})
    if rng.random() < 0.2 or weights:  # z3 has encodings of its own for those
        calls.append({"engine": "bounded", "solver": "z3"})
    if rng.random() < 0.15:
        calls.append({"engine": "auto", "cross_check": True})
    for call in calls:
        if call["engine"] not in ("automaton", "evaluation") and rng.random() < 0.5:
            call.setdefault("solver", rng.choice(SOLVERS))
        if call["engine"] == "bounded":
            call["bound"] = min(bound, 5) if call.get("solver") == "z3" else bound
    return random_trials(rng, calls)
