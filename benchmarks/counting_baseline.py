"""The baseline for two counting programs: z3's Spacer on one Horn relation over all their counts.

    python benchmarks/counting_baseline.py LEFT RIGHT

prints `proved`, `refuted` or `unknown`. starfree only reads the files.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any, cast

import z3

import starfree
from starfree.languages.crasp.program import COMPARISONS, CountingProgram
from starfree.runtime.budget import Budget

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": z3.Not,
    "and": z3.And,
    "or": z3.Or,
    "if": z3.If,
    "add": operator.add,
    "subtract": operator.sub,
    "min": lambda x, y: z3.If(x < y, x, y),
    "max": lambda x, y: z3.If(x < y, y, x),
}


def verdict(program: CountingProgram, letter: Any, steps: list[tuple[Any, Any]]) -> Any:
    """Its output at one position. Each variable of the state joins `steps` with its next value."""
    values: dict[int, Any] = {}
    for term in program.terms.below([program.output], Budget()):
        op, operands, label, _ = program.terms.nodes[term]
        parts, state = [values[k] for k in operands], z3.FreshInt()
        if op == "count":
            values[term] = state + z3.If(parts[0], 1, 0)
            steps.append((state, values[term]))
        elif op == "window":
            back = [z3.FreshInt() for _ in range(label[1])]
            steps += zip(back, [z3.If(parts[0], 1, 0), *back], strict=False)
            values[term] = z3.Sum(back[label[0] - 1 :])
        elif op == "mod":
            values[term] = state == label[1]
            steps.append((state, z3.If(state == label[0] - 1, 0, state + 1)))
        elif op == "symbol":
            values[term] = letter == program.alphabet.index(label)
        elif op in ("number", "scale"):
            values[term] = label * (parts[0] if parts else z3.IntVal(1))
        else:
            values[term] = (COMPARISONS[label] if op == "compare" else _OPERATIONS[op])(*parts)
    return values[program.output]


def main() -> None:
    left, right = (cast(CountingProgram, starfree.load(path)) for path in sys.argv[1:])
    letter, steps = z3.Int("letter"), list[tuple[Any, Any]]()
    differ = verdict(left, letter, steps) != verdict(right, letter, steps)
    before, after = zip(*steps, strict=True)
    reached = z3.Function("reached", *[z3.IntSort()] * len(steps), z3.BoolSort())
    moving = z3.And(reached(*before), letter >= 0, letter < len(left.alphabet))
    solver = z3.SolverFor("HORN")
    solver.add(reached(*[0] * len(steps)))
    solver.add(z3.ForAll([*before, letter], z3.Implies(moving, reached(*after))))
    solver.add(z3.ForAll([*before, letter], z3.Implies(z3.And(moving, differ), False)))
    print({"sat": "proved", "unsat": "refuted"}.get(str(solver.check()), "unknown"))


if __name__ == "__main__":
    main()
