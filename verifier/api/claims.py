"""How a claim is put to the engines, and what a user should know about that."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from starfree.core.errors import InputError
from starfree.core.names import listed
from starfree.core.words import EMPTY_WORD
from starfree.engines.interface import Problem
from starfree.inputs.alphabets import require_next_symbols
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.languages.spec import Spec
from starfree.questions.claim import Claim
from starfree.questions.judge import Failure, admits
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_program

_VACUITY_SHARE = 0.25  # of the time, for showing that a claim is about some word


class Posed(NamedTuple):
    """A claim in the two forms that a check needs. They have the same counterexamples."""

    claim: Claim  # for the judge: about the inputs as they were given
    problem: Problem  # for the engines
    notes: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()  # that lead from the one to the other, which all engines rest on
    # A failure of `claim`, in the user's terms.
    present: Callable[[Failure, Budget], Failure] = lambda failure, _: failure
    proof_obstacle: str | None = None  # the reason to answer `unknown` in spite of a proof


def pose_acceptance(claim: Problem, budget: Budget) -> Posed:
    problem = claim.map(lambda spec: acceptor(claim, spec, budget))
    return Posed(claim, problem, steps=expansions(claim))


def pose_prediction(claim: Problem, budget: Budget) -> Posed:
    """A prefix is *viable* if some word that the right side accepts starts with it."""
    model, language = claim.sides
    option = "--greedy" if claim.greedy else "--next-symbols"
    outputs = model.token_outputs if claim.greedy else model.output_names
    if claim.greedy and not (model.is_model and outputs):
        message = "--greedy needs a model with a logit for each token on the left side"
        hint = None if model.is_model else "the model goes first, and the language or task second"
        raise InputError(message, hint, model.name)
    if claim.task:
        return _pose_task(claim, budget)
    require_next_symbols(language, claim.signature, option)
    if missing := set(claim.signature.symbols).difference(outputs):
        message = f"{option} needs an output for each symbol on the left side"
        hint = f"its outputs are {listed(outputs)}" if outputs else "the model goes on the left"
        raise InputError(f"{message}, and there is none for {listed(missing)}", hint, model.name)
    if claim.greedy and claim.assumption and not claim.has_automaton(claim.assumption):
        message = "--greedy needs an assumption that has an automaton"
        raise InputError(message, path=claim.assumption.name)
    sides = _expanded(fitted(claim, model), budget), acceptor(claim, language, budget)
    assumption = claim.assumption and acceptor(claim, claim.assumption, budget)
    problem = replace(claim, sides=sides, assumption=assumption)
    if 0 not in problem.automaton(sides[1], budget).viable:
        message = "it accepts nothing, so no prefix is viable"
        raise InputError(message, "any model would pass", language.name)
    notes: tuple[str, ...] = ()
    if claim.horizon is not None and not language.can_unroll:
        notes += (f"the horizon does not matter, since {language.name} is known for every length",)
    if language.can_unroll:
        longest = f"a word of at most {claim.viable_within} symbols (the horizon)"
        notes += (f"a prefix is viable if {language.name} accepts {longest} that starts with it",)
    vacuity = None
    with suppress(*EXHAUSTED):
        if _admits_no_viable_prefix(problem, budget.share(_VACUITY_SHARE)):
            vacuity = "the assumption accepts no viable prefix, so any model would pass"
    return Posed(claim, problem, notes, expansions(claim), proof_obstacle=vacuity)


def _admits_no_viable_prefix(claim: Claim, budget: Budget) -> bool:
    """Walks the automata of the language and the assumption together, length by length."""
    (model, language), assumption = claim.sides, claim.assumption
    if assumption is None or not claim.has_automaton(assumption):
        return False
    if model.judges_empty_word and admits(claim, EMPTY_WORD, budget):
        return False
    wanted, assumed = (claim.automaton(spec, budget) for spec in (language, assumption))
    seen, frontier, length = set[tuple[int, int]](), {(0, 0)}, 0
    while frontier and length != claim.max_length:
        budget.check()
        steps = (zip(wanted.rows[p], assumed.rows[q], strict=True) for p, q in frontier)
        frontier = {(p, q) for step in steps for p, q in step if p in wanted.viable} - seen
        if any(q in assumed.final for _, q in frontier):
            return False
        seen |= frontier
        length += 1
    return True


def _pose_task(claim: Problem, budget: Budget) -> Posed:
    task, assumption = claim.sides[1], claim.assumption
    if not claim.greedy:
        task.require_verdict()
    if claim.signature.props:
        raise InputError("a task has symbols, and no propositions", path=task.name)
    if missing := set(task.vocabulary.symbols).difference(claim.signature.symbols):
        raise InputError(
            f"--alphabet leaves out {listed(missing)}, which the task has", path=task.name
        )
    problem = replace(claim, assumption=assumption and acceptor(claim, assumption, budget))
    return Posed(claim, problem)


def fitted(claim: Claim, spec: Spec) -> Spec:
    """The input for this check's lengths and symbols, which `token(i)` ranges over."""
    if isinstance(spec, ExtendedProgram):
        spec = spec.over(claim.signature.symbols)
    length = claim.max_length  # what can only be run is searched as far as it reads
    return spec.up_to(length) if spec.has_dfa or length is not None else spec


def acceptor(claim: Claim, spec: Spec, budget: Budget) -> Spec:
    """The input as the engines take it, where only its verdicts matter."""
    spec.require_verdict()
    return _expanded(fitted(claim, spec), budget)


def _expanded(spec: Spec, budget: Budget) -> Spec:
    return to_program(spec, budget) if isinstance(spec, ExtendedProgram) else spec


def expansions(claim: Claim) -> tuple[str, ...]:
    extended = (spec for spec in claim.inputs if isinstance(spec, ExtendedProgram))
    return tuple(f"the expansion of {spec.name} to Boolean vectors" for spec in extended)


def notes_on(claim: Claim, budget: Budget) -> tuple[str, ...]:
    notes = [note for spec in claim.inputs for note in spec.notes(budget)]
    for side in () if claim.predicts else claim.sides:
        if side.kind == "brasp" and len(outputs := side.all_outputs) > 1:
            notes.append(
                f"{side.name} has {len(outputs)} outputs, and this is about the first,"
                f" {outputs[0]}; --vectors compares others"
            )
    return tuple(dict.fromkeys(notes))


def categorical_pair(claim: Claim) -> tuple[tuple[str, str], ...]:
    """The first outputs, if both are categorical: these are what `equiv` then compares."""
    if claim.query != "equiv":
        return ()
    left, right = (side.categorical_output for side in claim.sides)
    if any(isinstance(s, ExtendedProgram) and s.scope.tolerance is not None for s in claim.sides):
        left, right = (  # a model's first output then counts as a number
            s.all_outputs[0] if s.has_weights else s.categorical_output for s in claim.sides
        )
    return () if left is None or right is None else ((left, right),)
