"""The configurations of a counter machine, less all that can no longer matter.

A Boolean is *settled* once its range shows that it keeps one value for ever, as `0 < #a` does after
an `a`. A register that is read only through settled nodes is forgotten. That is how a count
saturates, and how the height of brackets is dropped once a word has gone wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from starfree.logic.counting.machine import REGISTERS, Machine, Range

# The number of a mode, and then the value of each of its registers.
Configuration: TypeAlias = tuple[int, ...]


class Mode(NamedTuple):
    """What is left of the machine when some Booleans are settled."""

    settled: dict[int, int]  # the values of those that are still read
    live: list[int]  # the other nodes that are read, operands first
    registers: list[int]  # those of them that have one


class Configurations:
    """A deterministic automaton, perhaps infinite, whose steps give the values of the `outputs`."""

    def __init__(self, machine: Machine, outputs: Sequence[int]) -> None:
        self.machine, self._outputs = machine, outputs
        self.modes: list[Mode] = []
        self._numbers: dict[frozenset[tuple[int, int]], int] = {}
        self._narrowed: dict[tuple[int, tuple[tuple[int, int], ...]], int] = {}
        self._values = [0] * len(machine.nodes)
        self._ranges: list[Range] = list(machine.ranges)
        first = self._mode({0: 0, 1: 1})
        self.start: Configuration = (first, *[0] * len(self.modes[first].registers))

    def step(self, configuration: Configuration, letter: int) -> tuple[list[int], Configuration]:
        """The outputs at a position with this letter, and the configuration after it."""
        self.machine.budget.tick()
        number, values = configuration[0], self._values
        mode = self.modes[number]
        registers = dict(zip(mode.registers, configuration[1:], strict=True))
        for term, value in mode.settled.items():
            values[term] = value
        self.machine.advance(mode.live, letter, values, registers)
        return [values[term] for term in self._outputs], (number, *registers.values())

    def reduced(self, configuration: Configuration) -> Configuration:
        """One with the same future, in the mode where all that can be seen to be settled is."""
        machine, ranges, number = self.machine, self._ranges, configuration[0]
        mode, newly = self.modes[number], []
        registers = dict(zip(mode.registers, configuration[1:], strict=True))
        for term, value in mode.settled.items():
            ranges[term] = value, value
        for term in mode.live:
            low, high = machine.future(machine.nodes[term], ranges, registers.get(term, 0))
            ranges[term] = low, high
            if low == high and not machine.is_integer[term]:
                newly.append((term, int(low)))
        if not newly:
            return configuration
        if (key := (number, tuple(newly))) not in self._narrowed:
            self._narrowed[key] = self._mode(mode.settled | dict(newly))
        number = self._narrowed[key]
        return (number, *(registers[term] for term in self.modes[number].registers))

    def _mode(self, settled: dict[int, int]) -> int:
        nodes, read, stack = self.machine.nodes, set[int](), list(self._outputs)
        while stack:
            self.machine.budget.tick()
            if (term := stack.pop()) not in read:
                read.add(term)
                op, operands, _, _ = nodes[term]
                if op == "if" and operands[0] in settled:
                    operands = operands[0], operands[2 - settled[operands[0]]]
                stack += () if term in settled else operands
        kept = {term: value for term, value in settled.items() if term in read}
        if (key := frozenset(kept.items())) not in self._numbers:
            self._numbers[key] = len(self.modes)
            live = sorted(read - kept.keys())
            self.modes.append(Mode(kept, live, [k for k in live if nodes[k].op in REGISTERS]))
        return self._numbers[key]

    def finite(self, most: int) -> list[list[tuple[list[int], int]]] | None:
        """By configuration and letter, the outputs and the next one; None if there seems no end.

        The search is depth first, so that a count that can run away soon does. It gives up when one
        is far past every constant of the machine, or at `most` configurations.
        """
        numbers, stack, far = {self.start: 0}, [self.start], self._far()
        rows: dict[int, list[tuple[list[int], int]]] = {}
        while stack:
            source = stack.pop()
            if len(numbers) > most or any(abs(value) > far for value in source[1:]):
                return None
            row = rows[numbers[source]] = []
            for letter in range(self.machine.letters):
                outputs, target = self.step(source, letter)
                if target not in numbers and (target := self.reduced(target)) not in numbers:
                    numbers[target] = len(numbers)
                    stack.append(target)
                row.append((outputs, numbers[target]))
        return [rows[number] for number in range(len(rows))]

    def _far(self) -> int:
        nodes = [self.machine.nodes[term] for term in self.modes[0].live]
        constant = sum(abs(node.label[0]) for node in nodes if node.op in ("sum", "mod"))
        constant += sum(len(dfa.rows) for dfa in self.machine.automata) + len(nodes)
        factors = (abs(k) for node in nodes if node.op == "sum" for k in node.label[1])
        return int(4 * constant * max(factors, default=1))
