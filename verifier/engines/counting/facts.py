"""Linear facts about the registers: guessed from runs, and weakened until they are inductive.

Under each *guard* the facts are all the affine equalities that hold (Karr's analysis), a range for
each count and, beside a DFA, its remainder. A step that leaves them is taken in as one more run,
until none does (Houdini).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import combinations, pairwise, permutations
from math import gcd, inf
from random import Random
from typing import NamedTuple, TypeAlias

from starfree.core.errors import InternalError
from starfree.engines.counting.encoding import StepEncoding
from starfree.engines.counting.ghosts import delays_of
from starfree.logic.counting.configurations import Configurations
from starfree.smt.integers import IntegerSolver, integer, joined

State: TypeAlias = Mapping[int, int]  # each register's value, and 1 under the key _ONE
_Form: TypeAlias = tuple[tuple[int, int], ...]  # registers with their factors

_ONE = -1
_SAMPLES, _PATIENCE = 600, 40  # states of runs; and those in a row that may teach a guard nothing
_MOST_GUARDS, _MOST_PAIRED = 120, 10
_MOST_VALUES = 12  # of a local part or a phase, for each to be told apart


class Between(NamedTuple):
    """A register is in this range."""

    register: int
    least: float
    most: float = inf


Guard: TypeAlias = tuple[Between, ...]


class Facts:
    """`steps` has, for each register, the values at which the machine treats it differently."""

    def __init__(self, step: StepEncoding, clock: Sequence[int]) -> None:
        self._step, self._machine, self._clock = step, step.machine, clock
        self._delays = delays_of(step.machine, step.nodes)
        self.steps = self._thresholds()
        self._totals = [k for k in step.registers if self._machine.nodes[k].op == "total"]
        self._dfas = [k for k in step.registers if self._machine.nodes[k].op == "accepts"]
        self._samples = self._sampled()

    def _thresholds(self) -> dict[int, set[int]]:
        machine, found = self._machine, {k: set[int]() for k in self._step.registers}
        for term in self._step.nodes:
            op, operands, label, _ = machine.nodes[term]
            if op == "previous":
                found[term].add(1)
            elif op == "accepts":
                found[term].update(range(1, len(machine.automata[label].rows)))
            elif op == "mod":
                marks = range(label[0]) if label[0] <= _MOST_VALUES else (label[1], label[1] + 1)
                found[term].update(k for k in marks if 0 < k < label[0])
            elif op == "sum":
                for total in (k for k in operands if machine.nodes[k].op == "total"):
                    found[total].update(self._sign_changes(term, total))
        return found

    def _sign_changes(self, form: int, total: int) -> Iterator[int]:
        """The values of a count at which a sum may change its sign, as the rest of it varies."""
        node = self._machine.nodes[form]
        constant, factor = node.label[0], node.label[1][node.operands.index(total)]
        ranges = {k: (0, 0) if k == total else self._machine.ranges[k] for k in node.operands}
        ends = self._machine.future(node, ranges, 0)
        low, high = (int(end) if abs(end) < inf else constant for end in ends)
        for rest in range(low, high + 1) if high - low < _MOST_VALUES else (low, high):
            yield -(rest // factor) if factor > 0 else rest // -factor + 1

    def _sampled(self) -> list[State]:
        """States of random runs. Each run goes on from an earlier one, in a mode drawn evenly."""
        machine, random = self._machine, Random(0)
        modes, values = Configurations(machine, [self._step.root]), [0] * len(machine.nodes)
        start = dict.fromkeys(self._step.registers, 0) | {_ONE: 1}
        samples, pools = [start], {0: [(modes.start, start)]}
        while len(samples) < _SAMPLES:
            configuration, state = random.choice(random.choice(list(pools.values())))
            letters = random.choices(range(machine.letters), k=random.randint(1, 4))
            for letter in random.choices(letters, k=random.choice((1, 2, 4, 16))):
                configuration = modes.reduced(modes.step(configuration, letter)[1])
                state = dict(state)
                machine.advance(self._step.nodes, letter, values, state)
                pools.setdefault(configuration[0], []).append((configuration, state))
                samples.append(state)
        random.shuffle(samples)
        return [start, *samples]

    def phases(self) -> list[Guard]:
        """What runs show together of the DFAs' states and of the tests that never flip back."""
        machine, marks = self._machine, list[tuple[int, list[int]]]()
        for register, steps in self.steps.items():
            op, operands, _, _ = machine.nodes[register]
            low, high = machine.ranges[operands[0]] if op == "total" else (-1, 1)
            if op == "accepts" or low >= 0 or high <= 0:
                marks.append((register, sorted(steps)))

        def around(register: int, steps: list[int], value: int) -> Between:
            least = max((k for k in steps if k <= value), default=-inf)
            return Between(register, least, min((k for k in steps if k > value), default=inf) - 1)

        seen = Counter(tuple(around(k, steps, s[k]) for k, steps in marks) for s in self._samples)
        first = next(iter(seen))
        return [first, *(guard for guard, _ in seen.most_common(_MOST_GUARDS) if guard != first)]

    def control(self) -> list[Guard]:
        """Before the longest window is full, and after; and each state of a DFA."""
        registers = [*self._clock[-1:], *self._dfas]
        guards = [(Between(k, q, q),) for k in registers for q in (0, *sorted(self.steps[k]))]
        return list(guards[:_MOST_GUARDS])

    def single_tests(self) -> list[Guard]:
        """Each range between two neighbouring steps of one register."""
        guards: list[Guard] = []
        for register in dict.fromkeys([*self._totals, *self.steps]):
            ends = [-inf, *sorted(self.steps[register]), inf]
            guards += [(Between(register, a, b - 1),) for a, b in pairwise(ends)]
        return guards[:_MOST_GUARDS]

    def inductive(self, guards: Sequence[Guard], paired: bool) -> str:
        """A formula that holds of every state. `paired` also bounds sums and differences."""
        forms: dict[_Form, list[int]] = {form: [0] for form in self._among_delays()}
        forms |= {((k, sign),): self._limits(k, sign) for k in self.steps for sign in (1, -1)}
        for a, b in combinations(self._totals[:_MOST_PAIRED] if paired else (), 2):
            forms |= {((a, x), (b, y)): [1, 0, -1] for x in (1, -1) for y in (1, -1)}
        periodic = self._totals if self._dfas else []
        regions = [_Region(guard, self._step.registers, forms, periodic) for guard in ((), *guards)]
        for region in regions:
            self._machine.budget.check()
            region.learn(self._samples)
        step, names = self._step, [*self._step.sorts, "letter"]
        values = [0] * len(self._machine.nodes)
        with closing(IntegerSolver(step.sorts | {"letter": "Int"}, self._machine.budget)) as solver:
            solver.require(step.is_letter)
            while True:
                held = joined("and", (self._text(region, regions[0]) for region in regions))
                leaves = f"(and {held} (not {step.during(step.afterwards(held))}))"
                if (found := solver.example(leaves, names)) is None:
                    return held
                state = dict(zip(step.registers, found, strict=False)) | {_ONE: 1}
                self._machine.advance(step.nodes, found[-1], values, state)
                if not [region for region in regions if region.take_in(state)]:
                    raise InternalError("z3's step of a counter machine is not the machine's")

    def _among_delays(self) -> Iterator[_Form]:
        """Forms that relate what was true so many positions ago, and whether there was one."""
        for delay, exists in enumerate(self._clock, 1):
            others = [k for k, own in self._delays.items() if own == delay and k != exists]
            for part in (others, *combinations(others, 1), *combinations(others[:_MOST_PAIRED], 2)):
                yield ((exists, 1), *((k, -1) for k in part))
            yield from (((a, 1), (b, -1)) for a, b in permutations(others[:_MOST_PAIRED], 2))
        yield from (((a, 1), (b, -1)) for a, b in pairwise(self._clock))

    def _limits(self, register: int, sign: int) -> list[int]:
        """The lower bounds to try for the register times the sign, best first."""
        op, _, label, _ = self._machine.nodes[register]
        marks = {0, *(k + shift for k in self.steps[register] for shift in (-1, 0))}
        marks |= {label[0] - 1} if op == "mod" else set()
        return sorted((sign * k for k in marks), reverse=True)

    def _text(self, region: _Region, overall: _Region) -> str:
        """What the region says, less what is already said without a guard."""
        facts = [
            f"(= {_sum(form.items())} 0)"
            for form in region.equalities
            if region is overall or form not in overall.equalities
        ]
        for form, limits in region.limits.items():
            if limits and (region is overall or limits != overall.limits[form]):
                facts.append(f"(>= {_sum(form)} {integer(limits[0])})")
        for k, (first, period) in region.periods.items():
            facts += [f"(= (mod r{k} {period}) {first % period})"] if period > 1 else []
        test = joined("and", map(self.holds, region.guard))
        return f"(=> {test} {joined('and', facts if region.is_reached else ['false'])})"

    def holds(self, between: Between) -> str:
        register, least, most = between
        ends = [(sign, end) for sign, end in ((">=", least), ("<=", most)) if abs(end) < inf]
        return joined("and", (f"({sign} r{register} {integer(int(end))})" for sign, end in ends))


def _sum(form: Iterable[tuple[int, int]]) -> str:
    return joined("+", (integer(n) if k == _ONE else f"(* {integer(n)} r{k})" for k, n in form))


class _Region:
    """What holds of all the states so far that meet a guard."""

    def __init__(
        self,
        guard: Guard,
        registers: Sequence[int],
        limits: Mapping[_Form, list[int]],
        periodic: Sequence[int],
    ) -> None:
        self.guard, self.is_reached = guard, False
        self.equalities = [{k: 1} for k in (_ONE, *registers)]  # a basis of the forms that are 0
        self.limits = dict(limits)  # for each form, the lower bounds that still stand
        # For these counts: the first value, and the gcd of the others' distances from it.
        self._periodic, self.periods = periodic, dict[int, tuple[int, int]]()

    def _meets(self, state: State) -> bool:
        return all(least <= state[k] <= most for k, least, most in self.guard)

    def learn(self, samples: Iterable[State]) -> None:
        idle = 0
        for state in filter(self._meets, samples):
            idle = 0 if self.take_in(state) else idle + 1
            if idle > _PATIENCE:
                return

    def take_in(self, state: State) -> bool:
        """Weaken the facts to hold of this state too. Did that change them?"""
        if not self._meets(state):
            return False
        self.is_reached, changed = True, False
        for form, limits in self.limits.items():
            if limits and (value := sum(n * state[k] for k, n in form)) < limits[0]:
                self.limits[form], changed = [k for k in limits if k <= value], True
        for k in self._periodic:
            first, period = self.periods.get(k, (state[k], 0))
            self.periods[k] = first, gcd(period, state[k] - first)
            changed |= self.periods[k][1] != period
        errors = [(sum(n * state[k] for k, n in form.items()), form) for form in self.equalities]
        if broken := sorted((pair for pair in errors if pair[0]), key=lambda pair: len(pair[1])):
            self.equalities = [form for error, form in errors if not error]
            self.equalities += [_cancelled(*pair, *broken[0]) for pair in broken[1:]]
        return changed or bool(broken)


def _cancelled(
    error: int, form: dict[int, int], other_error: int, other: dict[int, int]
) -> dict[int, int]:
    """The combination of two forms in which their errors cancel."""
    mixed = {k: other_error * form.get(k, 0) - error * other.get(k, 0) for k in form | other}
    divisor = gcd(*mixed.values())
    return {k: factor // divisor for k, factor in mixed.items() if factor}
