"""Random pairs of counting programs, put to each method by itself and held against enumeration."""

from collections import Counter
from itertools import product

import starfree
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.engines.counting import decide
from starfree.engines.interface import Problem
from starfree.engines.portfolio import members
from starfree.engines.portfolio.strategy import solve
from starfree.fuzz.counting_draws import varied_program
from starfree.fuzz.inputs.tables import random_table
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_dfa import LazyAutomaton

LISTED = {"a": 24, "ab": 6, "abc": 4}  # the length up to which all words are run


def random_pair(rng):
    symbols = rng.choice(["ab", "ab", "ab", "abc", "a"])
    left = varied_program(rng, symbols)
    match rng.choices(["rewrite", "mutant", "trap", "table"], [10, 8, 1, 1])[0]:
        case "rewrite":
            return left, left.rewritten(rng)
        case "mutant":
            return left, left.mutated(rng).rewritten(rng)
        case "trap":
            return left, left.trapped(rng, [(rng.choice(symbols), ()) for _ in range(6)])
    return left, random_table(rng, symbols, 3)


def trial(rng, methods, seconds=1.0):
    """Raises AssertionError at a contradiction. Counts what each method came to."""
    samples, query = random_pair(rng), rng.choice(["equiv", "equiv", "subset"])
    symbols, outcomes = samples[0].symbols, Counter()
    sides = tuple(starfree.parse(bytes(sample), sample.kind) for sample in samples)
    problem, longest = Problem(query, sides, Signature(tuple(symbols), ())), LISTED[symbols]
    automata = {s: LazyAutomaton(s, symbols, Budget()) for s in sides if s.kind == "crasp"}

    def verdicts(side, text):
        """After each prefix. A counting program looks only back, so one run gives them all."""
        if side.kind == "crasp":
            trace = side.evaluate(as_word([(s, ()) for s in text]), Budget()).trace["Out"]
            state = automata[side].start
            for symbol, accepted in zip(text, trace, strict=True):
                state = automata[side].successors(state)[symbols.index(symbol)]
                assert state[1] == accepted, f"the normal form is wrong on {text}:\n{side}"
            return trace
        return [side.accepts(text[: k + 1]) for k in range(len(text))]

    def failing(text):
        pairs = zip(*(verdicts(side, text) for side in sides), strict=True)
        return (text[:k] for k, (a, b) in enumerate(pairs, 1) if problem.fails[2 * a + b])

    texts = ["".join(word) for word in product(symbols, repeat=longest)]
    texts += ["".join(rng.choices(symbols, [rng.random() for _ in symbols], k=40)) for _ in "123"]
    for sample, side in zip(samples, sides, strict=True):
        assert sample.accepts([(s, ()) for s in texts[-1][:12]]) == side.accepts(texts[-1][:12])
    wrong = (prefix for text in texts for prefix in failing(text))
    known = min(wrong, key=lambda text: (len(text), text), default=None)
    findings = {name: _finding(name, problem, longest, Budget(seconds)) for name in methods}
    for name, found in findings.items():
        context = f"{name}, {query}:\n{samples[0]}\n{samples[1]}"
        if known is not None:
            assert not found.proved, context
            assert found.safe_depth < len(known), context
        if found.word is not None:
            text = "".join(found.word.symbols)
            assert text in failing(text), context
            assert found.left_accepts == sides[0].accepts(text), context
            assert not any(other.proved for other in findings.values()), context
            assert not (found.least and known) or (len(text), text) <= (len(known), known), context
        outcomes[name, "proved" if found.proved else "refuted" if found.word else "unknown"] += 1
    return outcomes


def _finding(method, problem, bound, budget):
    if method == "auto":
        return solve(problem, Options(jobs=1), budget, lambda _: None)
    if method == "bounded":
        return members.bounded(problem, Options(bound=bound), budget, lambda _: None)
    return decide(method, problem, budget, lambda _: None)
