"""The question that a certificate is about, lowered to the circuit and the formulas."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeAlias, cast

from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.brasp.scope import Scope, as_number
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.dfa.nfa import Nfa
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.fo.formula import Formula
from starfree.languages.ltl.formula import Temporal
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.languages.terms import TRUTH
from starfree.proof.auditor.automata import Automata
from starfree.proof.auditor.certificate import Refused, require
from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit
from starfree.proof.auditor.counting import table_of
from starfree.proof.auditor.formulas import Formulas, LoweredFormula, Use
from starfree.proof.auditor.programs import WORD, LoweredProgram, lower_ltl
from starfree.proof.auditor.shortcuts import Advice, Shortcuts
from starfree.runtime.budget import Budget

# A transformer's program, for the words up to a length. The auditor has no translation of its own.
Translate: TypeAlias = Callable[[Spec, int | None, Budget], ProgramBase]
# Whether a non-empty word is accepted: a literal at its last position, or a sentence.
Verdict: TypeAlias = int | Use


class Question:
    """A word is a counterexample if `table` holds of the first two verdicts, and the third holds.

    These are the verdicts of the left side, the right side and the assumption.
    """

    def __init__(
        self,
        query: str,
        inputs: Sequence[Spec],
        signature: Signature,
        options: Options,
        translate: Translate,
        budget: Budget,
        lenient: bool = False,
        advice: Advice = lambda *_: {},
    ) -> None:
        """The inputs are the sides, and then the assumption if there is one.

        Vectors must be equal. With `lenient`, the headers `unspecified` and `tolerance` count.
        """
        self.signature, self.max_length, self._budget = signature, options.max_length, budget
        self._sides = sides = inputs[: 1 if query == "empty" else 2]
        self._assumptions = inputs[len(sides) :]
        for spec in inputs:
            if isinstance(spec, ProgramBase) and spec.longest is not None:
                fits = self.max_length is not None and self.max_length <= spec.longest
                require(fits, f"{spec.name} says nothing of words over {spec.longest} symbols")
        self.models = [spec for spec in inputs if spec.kind == "transformer"]
        self._programs = {s: translate(s, options.max_length, budget) for s in self.models}
        self._programs |= {spec: spec for spec in inputs if isinstance(spec, ProgramBase)}
        stores = (spec.terms for spec in inputs if hasattr(spec, "terms"))
        mentioned = [node.label for terms in stores for node in terms.nodes if node.op == "prop"]
        props = [p for p in dict.fromkeys([*mentioned, *signature.props]) if p in signature.props]
        self.circuit = Circuit(signature, props, budget)  # related tracks should be neighbours
        self.formulas = Formulas(self.circuit)
        self._pairs = partial(Shortcuts, self.circuit, advice)
        self.parts: list[list[int]] = [[], []]  # for the engines: each side's literals,
        self.states: list[list[int]] = []  # and those of the states of each DFA in the circuit
        first, last = sides[0].categorical_output, sides[-1].categorical_output
        categorical = [(first, last)] if query == "equiv" and first and last else []
        self.vectors = tuple(options.vectors or categorical)
        mixed = query == "equiv" and not self.vectors and bool(first or last)
        require(not mixed, "the auditor does not take a model's output as a number")
        self.scopes = [  # of the two vectors of each pair
            list(map(_scope_of, sides, pair)) if lenient else [] for pair in self.vectors
        ]
        self.table = TRUTH["xor"] if query == "equiv" else (0, 0, 1, 0)
        verdicts = [self._differences()] if self.vectors else list(map(self._verdict, sides))
        assumed = self._verdict(self._assumptions[0]) if self._assumptions else TRUE
        self.verdicts = *[*verdicts, FALSE][:2], assumed
        judged = all(side.judges_empty_word for side in sides)
        self.empty_word = judged and not (options.nonempty or self.vectors)
        for assumption in self._assumptions if self.empty_word else ():
            self.empty_word = not assumption.judges_empty_word or self._accepts_empty(assumption)

    def _verdict(self, spec: Spec) -> Verdict:
        spec.require_verdict()
        if spec in self._programs:
            return LoweredProgram(self._programs[spec], self._pairs(), ()).verdict()
        if isinstance(spec, Temporal):
            return lower_ltl(spec, self.circuit)
        if isinstance(spec, Formula):
            return LoweredFormula(spec, self.formulas).term(spec.sentence, {})
        if isinstance(spec, Expression):
            return self.formulas.expression(spec)
        if isinstance(spec, CountingProgram):
            spec = table_of(spec, self.signature.symbols, self.max_length, self._budget)
        require(isinstance(spec, TransitionTable | Nfa), f"{spec.name} has no exact automaton")
        return self.formulas.make("nfa" if isinstance(spec, Nfa) else "table", spec)

    def _differences(self) -> Verdict:
        """The verdict that some pair of vectors differs at some position of the word."""
        pairs: list[tuple[int | Use, int | Use]] = []
        for left, right, both in zip(self._vectors(0), self._vectors(1), self.scopes, strict=True):
            require((None in left) == (None in right), "a categorical vector meets a Boolean one")
            if any(scope.is_partial for scope in both):
                right = {key: self._agreeing(str(key), left[key], right, both) for key in left}
            pairs += ((left.get(key, FALSE), right.get(key, FALSE)) for key in left | right)
        circuit, formulas = self.circuit, self.formulas
        if all(side in self._programs for side in self._sides):
            self.parts = [[k for k in s if isinstance(k, int)] for s in zip(*pairs, strict=True)]
            differ = map(partial(circuit.apply, TRUTH["xor"]), *self.parts)
            return circuit.so_far(circuit.any(differ))

        def at_x(vector: int | Use) -> Use:
            return vector if isinstance(vector, Use) else formulas.make("holds", vector, over=[0])

        apart = (formulas.connect("xor", *map(at_x, pair)) for pair in pairs)
        return formulas.exists(0, reduce(partial(formulas.connect, "or"), apart))

    def _agreeing(
        self, value: str, holds: int | Use, right: dict[str | None, int | Use], scopes: list[Scope]
    ) -> int:
        """Where the left vector has this value, and the right one has a value that will do."""
        tolerances = [scope.tolerance for scope in scopes if scope.tolerance is not None]

        def agrees(other: str) -> bool:
            if value in scopes[0].unspecified or other in scopes[1].unspecified:
                return True
            ours, theirs = as_number(value), as_number(other)
            if ours is None or theirs is None or not tolerances:
                return value == other
            return abs(ours - theirs) <= max(tolerances)

        allowed = self.circuit.any(cast(int, right[key]) for key in right if agrees(str(key)))
        return self.circuit.conjoin(cast(int, holds), allowed)  # only programs are categorical

    def _vectors(self, side: int) -> list[dict[str | None, int | Use]]:
        spec, names = self._sides[side], [pair[side] for pair in self.vectors]
        lacking = f"{spec.name} lacks a vector that the certificate compares"
        if isinstance(spec, Formula):
            unary = {d.name: d for d in spec.definitions if len(d.parameters) == 1}
            require(set(names) <= set(unary), lacking)
            lowered, chosen = LoweredFormula(spec, self.formulas), map(unary.__getitem__, names)
            return [{None: lowered.term(body, {x: 0})} for _, (x,), body in chosen]
        if (program := self._programs.get(spec)) is None:
            raise Refused(lacking)
        outputs = zip(spec.all_outputs, program.outputs, strict=True)
        places = program.vectors if program is spec else dict(outputs)
        require(set(names) <= set(places), lacking)
        columns = LoweredProgram(program, self._pairs(), [places[name] for name in names]).columns
        return [{**columns[places[name]][WORD]} for name in names]

    def _accepts_empty(self, spec: Spec) -> bool:
        if spec in self._programs:
            return LoweredProgram(self._programs[spec], self._pairs(), (), True).verdict() == TRUE
        if isinstance(spec, Nfa):
            return not spec.final.isdisjoint(spec.closure([spec.initial], self._budget))
        if isinstance(spec, TransitionTable):
            return spec.initial in spec.final
        assert isinstance(spec, Formula | Expression)
        truth: list[bool] = []  # of a term with free variables, it means nothing and is not used
        for op, operands, label, _ in spec.terms.nodes:
            parts = [truth[operand] for operand in operands]
            if op == "call" and isinstance(spec, Formula):
                truth.append(truth[spec.definitions[label].body])
            elif op in ("cat", "and", "or"):
                truth.append(any(parts) if op == "or" else all(parts))
            elif op in TRUTH:
                truth.append(bool(TRUTH[op][2 * parts[0] + parts[1]]))
            elif op in ("not", "repeat"):
                truth.append(not parts[0] if op == "not" else parts[0] or not label[0])
            else:
                truth.append(op in ("true", "epsilon", "forall"))
        return truth[spec.sentence if isinstance(spec, Formula) else spec.root]

    def fails_on_empty_word(self) -> bool:
        left, right, *_ = *(self.empty_word and self._accepts_empty(s) for s in self._sides), False
        return self.empty_word and bool(self.table[2 * left + right])

    def in_circuit(self, automata: Automata) -> tuple[int, list[int]]:
        """Adds the literal that holds at the end of a counterexample, and that of each verdict."""
        circuit = self.circuit
        literals = [k if isinstance(k, int) else self._run(k, automata) for k in self.verdicts]
        fails = circuit.conjoin(circuit.apply(self.table, *literals[:2]), literals[2])
        if self.max_length is not None:
            too_long = circuit.so_far(circuit.modulo(self.max_length + 1, 0))
            fails = circuit.conjoin(fails, too_long ^ 1)
        return fails, literals

    def _run(self, sentence: Use, automata: Automata) -> int:
        """The DFA in the circuit, with a latch for each state. Gives "it accepts so far"."""
        circuit, (nodes, roots, accepts) = self.circuit, automata.dfas[sentence.number]
        latches = circuit.latches(len(roots))
        self.states.append([latches[0] ^ 1, *latches[1:]])  # so that state 0 holds at first
        reached: dict[int, int] = defaultdict(int)  # by ref: this position's letter leads there
        for root, active in zip(roots, self.states[-1], strict=True):
            reached[root] = circuit.disjoin(reached[root], active)
        # Parents come first. The order cannot follow the refs: the writer numbers them otherwise.
        for track, node in enumerate(automata.tracks):
            for ref in [ref for ref in reached if nodes[ref][0] == track]:
                for child, sign in zip(nodes[ref][1:], (1, 0), strict=True):
                    taken = circuit.conjoin(reached[ref], 2 * node + sign)
                    reached[child] = circuit.disjoin(reached[child], taken)
        for state, latch in enumerate(latches):
            circuit.feed(latch, reached[~state] ^ (state == 0))
        return circuit.any(reached[~state] for state in range(len(roots)) if accepts[state])


def _scope_of(spec: Spec, vector: str) -> Scope:
    is_output = vector == spec.categorical_output
    return spec.scope if is_output and isinstance(spec, ProgramBase) else Scope()
