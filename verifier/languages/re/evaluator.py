"""The meaning of an expression, by Brzozowski's derivatives.

The derivative of a language by a symbol is what may follow that symbol. A word is accepted when the
derivative by all its symbols has the empty word. Derivatives are interned and remembered, so a
long word mostly meets ones that are already known.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from starfree.languages.re.expression import Expression
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget
from starfree.runtime.trampoline import Steps, finish

_NOTHING, _EVERYTHING, _EPSILON = range(3)


def accepts(expression: Expression, symbols: Sequence[str], budget: Budget) -> bool:
    languages = _Languages(len(symbols), budget)
    image: dict[int, int] = {}
    for term, node in expression.nodes(budget).items():
        image[term] = languages.of(node, [image[operand] for operand in node.operands])
    rest = image[expression.root]
    for symbol in symbols:
        rest = finish(languages.derive(rest, symbol), budget)
    return languages.nullable[rest]


class _Languages:
    """Each is right on the words of at most `longest` symbols. The forms are

    class, not, star    one operand
    and, or             any number
    cat                 a head and a tail
    power               body, tail, least, counts: the body `least + k` times, for any bit k of
                        `counts`, then the tail. Thus `.*a.{5000}` has two alternatives at a time
    """

    def __init__(self, longest: int, budget: Budget) -> None:
        self.longest = longest
        self.budget = budget
        self.forms: list[tuple[Any, ...]] = [("nothing",), ("not", _NOTHING), ("epsilon",)]
        self.nullable = [False, True, True]
        self.index = {form: language for language, form in enumerate(self.forms)}
        self.derivatives: dict[tuple[int, str], int] = {}

    def add(self, nullable: bool, *form: object) -> int:
        self.budget.tick()
        language = self.index.setdefault(form, len(self.forms))
        if language == len(self.forms):
            self.forms.append(form)
            self.nullable.append(nullable)
        return language

    def of(self, node: Node, operands: list[int]) -> int:
        match node.op:
            case "class":
                return self.add(False, "class", node.label)
            case "not":
                return self.complement(operands[0])
            case "and" | "or":
                return self.join(node.op, operands)
            case "cat":
                tail = _EPSILON
                for head in reversed(operands):
                    tail = self.cat(head, tail)
                return tail
            case "repeat":
                return self.repeat(operands[0], *node.label)
        return {"false": _NOTHING, "true": _EVERYTHING, "epsilon": _EPSILON}[node.op]

    def repeat(self, body: int, least: int, most: int | None) -> int:
        least = 0 if self.nullable[body] else least
        if most is None or most >= max(self.longest, 2):
            starred = self.forms[body][0] == "star"
            return self.power(body, body if starred else self.add(True, "star", body), least, 1)
        return self.power(body, _EPSILON, least, (2 << most - least) - 1)

    def complement(self, language: int) -> int:
        if self.forms[language][0] == "not":
            return int(self.forms[language][1])
        return self.add(not self.nullable[language], "not", language)

    def cat(self, head: int, tail: int) -> int:
        if _NOTHING in (head, tail):
            return _NOTHING
        if _EPSILON in (head, tail):
            return tail if head == _EPSILON else head
        if self.forms[head][0] == "power" and self.forms[head][2] == _EPSILON:
            return self.power(self.forms[head][1], tail, *self.forms[head][3:])
        return self.add(self.nullable[head] and self.nullable[tail], "cat", head, tail)

    def power(self, body: int, tail: int, least: int, counts: int) -> int:
        """A body that has the empty word comes with every count from 0 up to the greatest."""
        if not counts:
            return _NOTHING
        unused = (counts & -counts).bit_length() - 1
        least, counts = least + unused, counts >> unused
        if (least, counts) == (0, 1):
            return tail
        return self.add(least == 0 and self.nullable[tail], "power", body, tail, least, counts)

    def join(self, op: str, operands: Iterable[int]) -> int:
        neutral, absorbing = (_NOTHING, _EVERYTHING) if op == "or" else (_EVERYTHING, _NOTHING)
        members: set[int] = set()
        for operand in operands:
            form = self.forms[operand]
            members.update(form[1:] if form[0] == op else (operand,))
        if absorbing in members:
            return absorbing
        members.discard(neutral)
        if op == "or":
            members = self.merge_powers(members)
        if len(members) <= 1:
            return max(members, default=neutral)
        nullable = (any if op == "or" else all)(self.nullable[member] for member in members)
        return self.add(nullable, op, *sorted(members))

    def merge_powers(self, alternatives: set[int]) -> set[int]:
        others, powers = set(), dict[tuple[int, int], int]()
        for member in alternatives:
            if self.forms[member][0] == "power":
                _, body, tail, least, counts = self.forms[member]
                powers[body, tail] = powers.get((body, tail), 0) | counts << least
            else:
                others.add(member)
        return others.union(self.power(*key, 0, counts) for key, counts in powers.items())

    def derive(self, language: int, symbol: str) -> Steps[int]:
        if (language, symbol) in self.derivatives:
            return self.derivatives[language, symbol]
        op, *parts = self.forms[language]
        match op:
            case "class":
                made = _EPSILON if parts[0].has(symbol) else _NOTHING
            case "not":
                made = self.complement((yield self.derive(parts[0], symbol)))
            case "and" | "or":
                derived = []
                for part in parts:
                    derived.append((yield self.derive(part, symbol)))
                made = self.join(op, derived)
            case "star":
                made = self.cat((yield self.derive(parts[0], symbol)), language)
            case "cat" | "power":
                head, tail = parts[:2]
                rest, skipped = tail, self.nullable[head]
                if op == "power":
                    least, counts = parts[2:]
                    fewer = (least - 1, counts) if least else (0, counts >> 1)
                    rest, skipped = self.power(head, tail, *fewer), least == 0
                made = self.cat((yield self.derive(head, symbol)), rest)
                if skipped:
                    made = self.join("or", (made, (yield self.derive(tail, symbol))))
            case _:
                made = _NOTHING
        self.derivatives[language, symbol] = made
        return made
