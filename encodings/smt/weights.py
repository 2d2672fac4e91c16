"""A transformer's weights in z3's exact linear arithmetic, with no translation to a program.

query · key is not linear, but a query takes finitely many values. For one value the scores are
linear, and a running maximum along the word gives the head's answer at every position. The values
are found lazily. A head's answer is left free at a query that has not been met, which can only add
models, and a model counts only once every query in it has been met.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple, TypeAlias

import z3

from starfree.languages.brasp.program import MASKS
from starfree.models.domains.exact import Exact, Linear, Vector
from starfree.models.graph import Activate, Attend, Operation, Project, Sum, TermwiseDomain, run
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget
from starfree.sat.gates import Constraint, OpenWord
from starfree.smt.activations import embeddings, split_verdict
from starfree.smt.solver import Z3Solver
from starfree.smt.text import number, term

_Point: TypeAlias = dict[int, str]  # the terms for one position; a missing coordinate is 0
_Stream: TypeAlias = list[_Point]
_Query: TypeAlias = tuple[int, ...]
_Met: TypeAlias = dict[str, list[_Query]]  # the queries that each head has met


class _Head(NamedTuple):
    """One head on the word: for each position, the terms for these vectors."""

    head: Attend
    queries: list[list[str]]
    keys: list[list[str]]
    values: list[list[str]]
    answers: list[list[str]]
    met: list[_Query]


def weight_solver(
    models: Iterable[Transformer], budget: Budget
) -> tuple[Z3Solver, Callable[[Transformer, OpenWord], int]]:
    """A solver, and how to encode a model's verdict for it."""
    limit = budget.configuration.smt.weight_limit
    arithmetic = {model for model in models if _has_short_weights(model.exact(budget), limit)}
    if not arithmetic:
        return Z3Solver(), split_verdict
    solver = WeightSolver()
    return solver, lambda model, word: (solver.verdict if model in arithmetic else split_verdict)(
        model, word
    )


def _has_short_weights(exact: Exact, limit: int) -> bool:
    operations = [op for op in exact.graph.operations if op.name.startswith("layers.")]
    maps = [op.linear for op in operations if isinstance(op, Project)]
    maps += [linear for op in operations if isinstance(op, Sum) for linear in op.maps]
    return all(abs(w) < limit for m in maps for row in m.values() for w in row.weights.values())


class WeightSolver(Z3Solver):
    """Each length gets its own arithmetic, since a head may read the end of the word."""

    def __init__(self) -> None:
        super().__init__("QF_LRA")
        self._booleans: list[str] = []
        self._length = 0
        self._encodings: list[_Encoding] = []
        self._met: dict[Transformer, _Met] = defaultdict(lambda: defaultdict(list))
        self._names = 0

    def verdict(self, model: Transformer, word: OpenWord) -> int:
        """A literal for the model's verdict on the word, if that ends at its newest position."""
        if len(word.letters) != self._length:
            self._length, self._encodings = len(word.letters), []
        encoding = _Encoding(word, self._fresh, self._met[model])
        self._encodings.append(encoding)
        return encoding.model(model)

    def _fresh(self) -> str:
        self._names += 1
        return f"x{self._names}"

    def add(self, constraints: Sequence[Constraint], budget: Budget) -> None:
        self._booleans.append(self._script.commands(constraints, budget))

    def solve(self, assumptions: Sequence[int], budget: Budget) -> bool:
        self._booleans.append(self._script.declare(self._encodings[-1].word.gates.variables))
        facts = [f"(assert {term(literal)})" for literal in assumptions]
        while True:  # z3 simplifies arithmetic far better when it is not asked incrementally
            self.start_over()
            arithmetic = (line for encoding in self._encodings for line in encoding.lines)
            self._read("\n".join([*self._booleans, *arithmetic, *facts]))
            if not super().solve((), budget):
                return False
            value = partial(self._value, self._solver.model())
            if not [encoding for encoding in self._encodings if encoding.meet(value)]:
                return True

    def _value(self, model: z3.ModelRef, name: str) -> int:
        value = model.eval(z3.Real(name, self._context), model_completion=True)
        return int(Decimal(value.numerator().as_string()))  # true activations are integers


class _Encoding(TermwiseDomain[Linear, _Stream]):
    """One model on a word of one length, as lines of SMT-LIB."""

    def __init__(self, word: OpenWord, fresh: Callable[[], str], met: _Met) -> None:
        self.word = word
        self.budget = word.gates.budget
        self.lines: list[str] = []
        self._fresh = fresh
        self._met = met
        self._layers: list[list[_Head]] = []

    def model(self, model: Transformer) -> int:
        exact = model.exact(self.budget)
        stream = [self._embedding(summands) for summands in embeddings(model, self.word)]
        reached: Operation = exact.graph.embedding
        for mixing in exact.graph.mixings:
            self._layers.append([])
            (stream,), reached = run([mixing.result], self, {reached: stream}), mixing.result
        ((output,),) = run([exact.graph.result], self, {reached: [stream[model.read_at]]})
        accepted, sign = self.word.gates.fresh(), ">" if exact.least_true else ">="
        self.lines.append(f"(assert (= {term(accepted)} ({sign} {output.get(0, '0.0')} 0.0)))")
        return accepted

    def meet(self, value: Callable[[str], int]) -> bool:
        """Add the new queries of the first layer that has any. Those above it may be made up."""
        for heads in self._layers:
            count = len(self.lines)
            for head in heads:
                for query in dict.fromkeys(tuple(map(value, names)) for names in head.queries):
                    if query not in head.met:
                        head.met.append(query)
                        self._answer(head, query)
            if len(self.lines) > count:
                return True
        return False

    def _declare(self) -> str:
        self.budget.tick()
        name = self._fresh()
        self.lines.append(f"(declare-const {name} Real)")
        return name

    def _define(self, value: str) -> str:
        name = self._declare()
        self.lines.append(f"(assert (= {name} {value}))")
        return name

    def _sum(self, terms: Iterable[str], constant: int = 0) -> str:
        return self._define(f"(+ 0.0 {number(constant)} {' '.join(terms)})")

    def affine(self, linear: Linear, x: _Stream) -> _Stream:
        def row(point: _Point, weights: Vector, bias: int) -> str:
            terms = (f"(* {number(w)} {point[c]})" for c, w in weights.items() if c in point)
            return self._sum(terms, bias)

        return [{k: row(point, *linear[k]) for k in linear} for point in x]

    def activate(self, op: Activate, x: _Stream) -> _Stream:
        return [{k: self._define(f"(ite (> {u} 0.0) {u} 0.0)") for k, u in p.items()} for p in x]

    def add(self, skip: int, x: _Stream, parts: Sequence[_Stream]) -> _Stream:
        return [self._add(point, skip, added) for point, *added in zip(x, *parts, strict=True)]

    def _add(self, point: _Point, scale: int, parts: Sequence[_Point]) -> _Point:
        result = dict(point)
        for k in set().union(*parts, point if scale != 1 else ()):
            old = f"(* {number(scale)} {point.get(k, '0.0')})"
            result[k] = self._sum([old, *(part[k] for part in parts if k in part)])
        return result

    def _embedding(self, summands: Iterable[Iterable[tuple[int, Vector]]]) -> _Point:
        parts = [
            {k: f"(ite {term(holds)} {number(x)} 0.0)" for k, x in row.items()}
            for choices in summands
            for holds, row in choices
        ]
        return self._add({}, 1, parts)

    def attend(self, op: Attend, queries: _Stream, keys: _Stream, values: _Stream) -> _Stream:
        shared = sorted(queries[0].keys() & keys[0].keys())
        asked, offered = ([[p[k] for k in shared] for p in points] for points in (queries, keys))
        answers = [[self._declare() for _ in point] for point in values]
        fetchable = [list(point.values()) for point in values]
        encoded = _Head(op, asked, offered, fetchable, answers, self._met[op.name])
        self._layers[-1].append(encoded)
        for query in encoded.met:
            self._answer(encoded, query)
        return [dict(zip(values[0], answer, strict=True)) for answer in answers]

    def _answer(self, encoded: _Head, query: _Query) -> None:
        """Tie the answer of every position that has this query."""
        head, queries, keys, values, answers, _ = encoded
        before, here, after = MASKS[head.rule.mask]
        scan = range(len(keys)) if before else range(len(keys) - 1, -1, -1)
        beats = ">=" if (head.rule.tie == "rightmost") == before else ">"
        best: list[str] = []  # the score so far, and then the value
        found = {}
        for j in scan:
            found[j] = best
            new = [
                self._sum(f"(* {number(q)} {k})" for q, k in zip(query, keys[j], strict=True)),
                *values[j],
            ]
            if best:
                wins = f"({beats} {new[0]} {best[0]})"
                new = [
                    self._define(f"(ite {wins} {a} {b})") for a, b in zip(new, best, strict=True)
                ]
            best = new
            if here:
                found[j] = best
        for i in scan:
            value = (best if before and after else found[i])[1:] or ["0.0"] * len(answers[i])
            asked = _equal(queries[i], list(map(number, query)))
            self.lines.append(f"(assert (=> {asked} {_equal(answers[i], value)}))")


def _equal(left: Sequence[str], right: Sequence[str]) -> str:
    return f"(and true true {' '.join(f'(= {a} {b})' for a, b in zip(left, right, strict=True))})"
