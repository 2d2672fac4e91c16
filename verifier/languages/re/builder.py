"""Makes the terms of an expression that people will read, simplifying them on the way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from starfree.core import input_limits
from starfree.core.words import NO_SYMBOL
from starfree.languages.re.expression import EPSILON, STAR, SymbolClass, is_nullable
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_NARROW = 8  # operands; a wider term is not spliced into another, so sizes stay linear
_FACTORINGS = 4  # one inside the other
_SPELLED = 3  # so many of one class in a row are written out


class ExpressionBuilder:
    """No rule brings in a star that the operands did not have."""

    def __init__(self, alphabet: Collection[str], budget: Budget) -> None:
        self.alphabet = frozenset(alphabet)
        self.budget = budget
        self.terms = Terms()
        self.nodes = self.terms.nodes
        self.nullable = [False, True]
        self.epsilon = self._add(EPSILON)
        self._members: dict[int, frozenset[str]] = {}  # of each class

    def _add(self, node: Node) -> int:
        self.budget.tick()
        term = self.terms.add(node)
        if term == len(self.nullable):
            self.nullable.append(is_nullable(node, [self.nullable[k] for k in node.operands]))
        return term

    def _parts(self, op: str, term: int) -> Sequence[int]:
        node = self.nodes[term]
        return node.operands if node.op == op and len(node.operands) <= _NARROW else (term,)

    def size(self, root: int) -> int:
        return sum(len(self.nodes[k].operands) for k in self.terms.below([root], self.budget))

    def one_of(self, symbols: Iterable[str]) -> int:
        members = frozenset(symbols)
        if not members:
            return FALSE
        negated = len(self.alphabet) - len(members) < len(members) - 1 or NO_SYMBOL in members
        label = SymbolClass(self.alphabet - members, True) if negated else SymbolClass(members)
        term = self._add(Node("class", (), label))
        self._members[term] = members
        return term

    def only(self, symbols: Iterable[str]) -> int:
        """The words made of these symbols, without a star."""
        return self.avoiding(self.one_of(self.alphabet.difference(symbols)))

    def avoiding(self, factor: int) -> int:
        """The words that have no such factor."""
        if self._members.get(factor) == self.alphabet:
            return self.epsilon
        return self.complement(self.cat(TRUE, factor, TRUE))

    def complement(self, term: int) -> int:
        if term <= TRUE or self.nodes[term].op == "not":
            return self.terms.negate(term)
        return self._add(Node("not", (term,)))

    def repeat(self, body: int, least: int, most: int | None) -> int:
        node = self.nodes[body]
        if body == self.epsilon or (body == FALSE and least == 0):
            return self.epsilon
        if body <= TRUE or (most == 1 and (least == 1 or self.nullable[body])):
            return body
        if node.op == "repeat" and node.label[0] <= 1 and least <= 1:
            if None in (most, node.label[1]):
                return self.repeat(node.operands[0], least * node.label[0], None)
            if most == 1:
                return self.repeat(node.operands[0], 0, node.label[1])
        if self._members.get(body) == self.alphabet and (least, most) == STAR:
            return TRUE
        return self._add(Node("repeat", (body,), (least, most)))

    def _counted(self, term: int) -> tuple[int, int, int | None]:
        node = self.nodes[term]
        if node.op != "repeat":
            return term, 1, 1
        return node.operands[0], node.label[0], node.label[1]

    def cat(self, *terms: int) -> int:
        if FALSE in terms:
            return FALSE
        spliced = [k for term in terms for k in self._parts("cat", term) if k != self.epsilon]
        factors: list[int] = []
        for body, group in groupby(spliced, key=lambda term: self._counted(term)[0]):
            factors += self._gather(body, list(group))
        if len(factors) <= 1:
            return factors[0] if factors else self.epsilon
        return self._add(Node("cat", tuple(factors)))

    def _gather(self, body: int, run: list[int]) -> list[int]:
        """Neighbouring repeats of one body, as one."""
        if len(run) == 1:
            return run
        counts = [self._counted(term)[1:] for term in run]
        least, highs = sum(low for low, _ in counts), [k for _, k in counts if k is not None]
        most = sum(highs) if len(highs) == len(run) else None
        if body in self._members and least == most and least <= _SPELLED:
            return [body] * least
        return run if (most or least) > input_limits.NUMBER else [self.repeat(body, least, most)]

    def all(self, terms: Iterable[int]) -> int:
        parts = dict.fromkeys(k for term in terms for k in self._parts("and", term) if k != TRUE)
        if FALSE in parts:
            return FALSE
        if self.epsilon in parts:
            return self.epsilon if all(self.nullable[k] for k in parts) else FALSE
        return self._add(Node("and", tuple(parts))) if len(parts) > 1 else next(iter(parts), TRUE)

    def any(self, terms: Iterable[int], factorings: int = _FACTORINGS) -> int:
        found: dict[int, None] = {}
        for term in terms:
            body, *count = self._counted(term)
            if count == [0, 1]:
                found[self.epsilon], term = None, body
            found.update(dict.fromkeys(self._parts("or", term)))
        if TRUE in found:
            return TRUE
        parts = [k for k in found if k not in (FALSE, self.epsilon)]
        if factorings and len(parts) > 1:
            parts = self._factor(self._factor(parts, 1, factorings - 1), -1, factorings - 1)
        if classes := [self._members[k] for k in parts if k in self._members]:
            merged = self.one_of(frozenset[str]().union(*classes))
            parts = [merged, *(k for k in parts if k not in self._members)]
        made = self._add(Node("or", tuple(parts))) if len(parts) > 1 else max(parts, default=FALSE)
        return self.repeat(made, 0, 1) if self.epsilon in found else made

    def _factor(self, alternatives: list[int], way: int, factorings: int) -> list[int]:
        """Take out what alternatives start with or, if `way` is -1, end with."""
        groups: dict[int, list[int]] = defaultdict(list)
        for term in alternatives:
            groups[self._parts("cat", term)[::way][0]].append(term)
        made = []
        for group in groups.values():
            if len(group) == 1:
                made += group
                continue
            rows = [self._parts("cat", term)[::way] for term in group]
            shared = 1
            while all(len(row) > shared and row[shared] == rows[0][shared] for row in rows):
                shared += 1
            rest = self.any([self.cat(*row[shared:][::way]) for row in rows], factorings)
            made.append(self.cat(*[*rows[0][:shared], rest][::way]))
        return list(dict.fromkeys(made))

    def like(self, node: Node, operands: Sequence[int]) -> int:
        """The node's operator, applied to these operands."""
        match node.op:
            case "cat":
                return self.cat(*operands)
            case "and":
                return self.all(operands)
            case "or":
                return self.any(operands)
            case "not":
                return self.complement(operands[0])
        return self.repeat(operands[0], *node.label)

    def replaced(self, terms: Iterable[int], changes: Mapping[int, int]) -> dict[int, int]:
        """What the terms, given operands first, become. Those that stay are left out."""
        image = dict(changes)
        for term in terms:
            node = self.nodes[term]
            if term not in image and not image.keys().isdisjoint(node.operands):
                image[term] = self.like(node, [image.get(k, k) for k in node.operands])
        return image

    def mirror(self, root: int) -> int:
        """The term for the same words, read backwards."""
        image: dict[int, int] = {}
        for term in self.terms.below([root], self.budget):
            node = self.nodes[term]
            operands = [image[k] for k in node.operands][:: -1 if node.op == "cat" else 1]
            image[term] = self.like(node, operands) if operands else term
        return image[root]
