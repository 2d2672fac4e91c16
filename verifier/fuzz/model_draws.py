"""Random questions about a model, up to a length at which every word can be tried.

The model's read-out is fitted to the question, so that the claim barely holds or barely fails.
"""

from __future__ import annotations

from random import Random
from typing import Any

from starfree.fuzz.cases import Trial, random_trials
from starfree.fuzz.draws import Draw, DrawnSide
from starfree.fuzz.generation import random_route, varied_sample
from starfree.fuzz.inputs.fitting import Demands, barely_greedy, barely_near, fitted
from starfree.fuzz.inputs.models import random_model
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.real_models import RealModel, random_real_model
from starfree.fuzz.inputs.sample import Letters, SampleInput, letters, short_words
from starfree.fuzz.inputs.tables import SampleDfa, random_table
from starfree.fuzz.referee import HORIZON

_SIGNATURES = [("ab", "")] * 5 + [("abc", "")] * 2 + [("a", ""), ("ab", "p"), ("", "p")]
# A query and the model's side -> what the model must say of a word that the other side rejects,
# and of one that it accepts.
_WANTED = {
    ("empty", "left"): (False, False),
    ("empty", "assume"): (None, False),
    ("subset", "left"): (False, None),
    ("subset", "right"): (None, True),
    ("equiv", "left"): (False, True),
    ("equiv", "right"): (False, True),
}


def random_model_draw(rng: Random) -> Draw:
    if rng.random() < 0.12:
        return _with_tolerance(rng)
    while (draw := _attempt(rng)) is None:
        pass
    return draw


def _with_tolerance(rng: Random) -> Draw:
    names = rng.choice(_SIGNATURES)
    model = random_real_model(rng, names, causal=rng.random() < 0.7)
    words = short_words(model, 40)[1:]
    program = barely_near(rng, model, random_program(rng, names), words)
    pair = rng.sample([DrawnSide(model), DrawnSide(program)], 2)
    options = {"max_length": len(words[-1]) + (rng.random() < 0.25)}
    trials = _trials(rng, ["auto", "evaluation", "bounded"])
    return Draw("equiv", {"left": pair[0], "right": pair[1]}, options, (), (), trials, ())


def _attempt(rng: Random) -> Draw | None:
    """None if the question turns out to demand nothing of the model."""
    names = symbols, props = rng.choice(_SIGNATURES)
    real, causal, dense = (rng.random() < chance for chance in (0.8, 0.85, 0.5))
    model = random_real_model(rng, names, causal) if real else random_model(rng, dense, names)
    options: dict[str, Any] = {"nonempty": True} if rng.random() < 0.5 else {}
    sides = {"assume": DrawnSide(varied_sample(rng, names))} if rng.random() < 0.3 else {}
    words = short_words(model, rng.choice([40, 64, 130]))
    words = words[bool(options) or not model.judges_empty :]
    for assumption in [side.sample for side in sides.values()]:
        words = [w for w in words if not (w or assumption.judges_empty) or assumption.accepts(w)]
    other: SampleInput
    if predicts := not props and rng.random() < 0.4:
        greedy = real and causal and rng.random() < 0.5
        options["greedy" if greedy else "next_symbols"], query, role = True, "equiv", "left"
        other = random_table(rng, symbols, HORIZON)
        outputs = _next_symbols(other, words, ends=greedy or rng.random() < 0.5)
    else:
        query, role = rng.choice([key for key in _WANTED if key[1] not in sides])
        second_model = rng.random() < 0.25
        other = random_real_model(rng, names) if second_model else varied_sample(rng, names)
        wanted = {
            w: _WANTED[query, role][bool(other.accepts(w))]
            for w in words
            if w or other.judges_empty
        }
        outputs = {"Y": {word: holds for word, holds in wanted.items() if holds is not None}}
    if not all(any(demands) for demands in outputs.values()):  # of a non-empty word
        return None
    model, length = fitted(rng, model, outputs)
    if "greedy" in options:
        model = barely_greedy(rng, model, outputs, length)
    options["max_length"] = length + (rng.random() < 0.25)
    if query != "empty" and not predicts and rng.random() < 0.1:
        other = model.rewritten(rng).mutated(rng)
    as_it_is = other.kind == "transformer" or "greedy" in options
    route = () if as_it_is else random_route(rng, other, 0.2)
    pair = [DrawnSide(model), DrawnSide(other, route)]
    engines = ["auto", "evaluation", "evaluation", "bounded"]
    # In float32 not even a hard-attention model has an automaton, and enclosure needs those.
    kinds = [(side.sample.kind, *side.route)[-1] for side in (pair[1], *sides.values())]
    if real and causal and "transformer" not in kinds and role != "assume":
        engines += ["enclosure", "enclosure"]
    engines += [] if real else ["automaton", "induction"]
    roles = [role, "right" if role == "left" else "left"][
        : 1 + ((query, role) != ("empty", "left"))
    ]
    sides |= dict(zip(roles, pair, strict=False))
    sides = {role: sides[role] for role in ("left", "right", "assume") if role in sides}
    some = rng.sample(words, min(len(words), 4))
    tried = tuple(word for word in some if all(_is_clear(s.sample, word) for s in pair))
    return Draw(query, sides, options, tried, (), _trials(rng, engines), ())


def _is_clear(sample: SampleInput, word: Letters) -> bool:
    """Whether floats are enough to judge the word by the definitions."""
    if not isinstance(sample, RealModel):
        return True
    if not (word or sample.judges_empty):
        return False
    return all(abs(logits[0]) > 1e-6 for logits in sample.forward(word)[0])


def _next_symbols(dfa: SampleDfa, words: list[Letters], ends: bool) -> dict[str, Demands]:
    prefixes = [word for word in words if dfa.is_viable(word)]
    outputs: dict[str, Demands] = {
        letter[0]: {word: dfa.is_viable((*word, letter)) for word in prefixes}
        for letter in letters(dfa.symbols, "")
    }
    return outputs | ({"EOS": {word: dfa.accepts(word) for word in prefixes}} if ends else {})


def _trials(rng: Random, engines: list[str]) -> tuple[Trial, ...]:
    calls: list[dict[str, Any]] = [{"engine": engine} for engine in engines]
    calls += [
        {"engine": engine, "arithmetic": "float32"} for engine in engines if rng.random() < 0.2
    ]
    if rng.random() < 0.05:
        calls.append({"engine": rng.choice(engines[:2]), "jobs": 2})
    if rng.random() < 0.15:
        calls.append({"engine": "auto", "cross_check": True})
    return random_trials(rng, calls)
