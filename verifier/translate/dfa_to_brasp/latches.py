"""Terms with latches, and how they are written out as a B-RASP program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from starfree.automata.export.labels import GuardFormulas
from starfree.automata.guards import ANY_LETTER, NO_LETTER, Guards
from starfree.languages.brasp.program import Attention, Operation
from starfree.languages.terms import FALSE, TRUE, Node, Terms


class Latches:
    """Builds terms over the letter and *latches*. A latch is a value, taken at the nearest earlier
    position where its reset holds.
    """

    def __init__(self, guards: Guards) -> None:
        self.terms = Terms()
        self.budget = guards.budget
        self._guards = guards
        self._labels = GuardFormulas(guards)
        self._conditions = {NO_LETTER: FALSE, ANY_LETTER: TRUE}
        self._letters: dict[int, int] = {}

    def latch(self, name: str, reset: int, value: int, initial: bool) -> tuple[int, int]:
        """What is stored before a position, and what is stored after it."""
        terms, default = self.terms, int(initial)
        if reset == FALSE or value == default:
            return default, default
        if value in (reset, terms.negate(reset)) and reset != TRUE:
            return self.latch(name, reset, int(value == reset), initial)
        before = terms.add(Node("latch", (reset, value, default), name))
        if value == TRUE:
            return before, terms.any((before, reset))
        return before, terms.choose(reset, value, before)

    def residue(self, modulus: int, remainder: int) -> int:
        return self.terms.atom("mod", (modulus, remainder % modulus), "i") if modulus > 1 else TRUE

    def letter(self, guard: int) -> int:
        """The letter is one of these."""
        if guard not in self._letters:
            cases = self._guards.by_symbol(guard).items()
            self._letters[guard] = self.terms.any(
                self.terms.all((self._one_of(symbols), self._condition(condition)))
                for condition, symbols in cases
            )
        return self._letters[guard]

    def _one_of(self, symbols: list[str]) -> int:
        terms, alphabet = self.terms, self._guards.tracks.signature.symbols
        if 2 * len(symbols) < len(alphabet) or (len(alphabet) == 2 and symbols == [alphabet[0]]):
            return terms.any(terms.atom("symbol", symbol, "i") for symbol in symbols)
        others = sorted(set(alphabet).difference(symbols))
        return terms.negate(terms.any(terms.atom("symbol", symbol, "i") for symbol in others))

    def _condition(self, root: int) -> int:
        terms, made = self.terms, self._conditions
        for guard in self._labels.add(root):
            op, operands, prop = self._labels.factors[guard]
            if operands:
                made[guard] = made[operands[0]]
                for operand in operands[1:]:
                    made[guard] = terms.combine(op, (made[guard], made[operand]))
            else:
                atom = terms.atom("prop", prop, "i")
                made[guard] = terms.negate(atom) if op == "not" else atom
        return made[root]

    def operations(self, output: int, tie: str) -> tuple[Terms, tuple[Operation, ...]]:
        """One attention for each latch that is needed, and a vector for each shared term."""
        order, shared = self.terms.below([output], self.budget), self._shared(output)
        text = _ProgramWriter(self._guards.tracks.signature.symbols)
        for term in (term for term in order if term > TRUE):
            self.budget.tick()
            node = self.terms.nodes[term]
            if node.op == "latch":
                reset, value, default = (text.at["j"][operand][True] for operand in node.operands)
                text.define(term, node.label, value, Attention(tie, "j<i", reset, default))
                continue
            text.add(term, node)
            if term in shared:
                text.define(term, "P", text.at["i"][term][True])
        if self.terms.nodes[output].op == "latch":
            return text.terms, (*text.operations[:-1], text.operations[-1]._replace(name="Y"))
        return text.terms, (*text.operations, Operation("Y", text.at["i"][output][True]))

    def _shared(self, output: int) -> set[int]:
        """The terms that are used twice, other than those with just two literals."""
        nodes, order = self.terms.nodes, self.terms.below([output], self.budget)

        def positive(term: int) -> int:
            return nodes[term].operands[0] if nodes[term].op == "not" else term

        parts = {t: [*map(positive, nodes[t].operands)] for t in order if nodes[t].op != "not"}
        uses = Counter(part for below in parts.values() for part in below)
        compound = {term for term, below in parts.items() if len(below) == 2}
        shared = set()
        for term in sorted(compound):
            if uses[term] > 1 and not compound.isdisjoint(parts[term]):
                shared.add(term)
                compound.remove(term)
        return shared


class _ProgramWriter:
    """The operations so far. `at[variable][term]` is a term's negation and the term, at i or j."""

    def __init__(self, alphabet: Sequence[str]) -> None:
        self.terms = Terms()
        self.operations: list[Operation] = []
        self.at = {variable: {FALSE: (TRUE, FALSE), TRUE: (FALSE, TRUE)} for variable in "ij"}
        self._alphabet = alphabet
        self._numbers = Counter[str]()

    def define(self, term: int, name: str, value: int, attention: Attention | None = None) -> None:
        for variable, images in self.at.items():
            vector = self.terms.atom("vector", len(self.operations), variable)
            images[term] = self.terms.negate(vector), vector
        self._numbers[name] += 1
        self.operations.append(Operation(f"{name}{self._numbers[name]}", value, attention))

    def add(self, term: int, node: Node) -> None:
        for variable, images in self.at.items():
            below = [images[operand] for operand in node.operands]
            if not below:
                images[term] = self._atom(node, variable)
            elif node.op == "not":
                images[term] = below[0][::-1]
            else:
                negated, plain = zip(*below, strict=True)
                dual = plain if node.op == "xor" else negated
                images[term] = self._joined(_DUALS[node.op], *dual), self._joined(node.op, *plain)

    def _atom(self, node: Node, variable: str) -> tuple[int, int]:
        """One of two symbols, or of two remainders, is the negation of the other."""
        atom = self.terms.atom(node.op, node.label, variable)
        if node.op == "symbol" and len(self._alphabet) == 2:
            (other,) = set(self._alphabet) - {node.label}
            return self.terms.atom("symbol", other, variable), atom
        if node.op == "mod" and node.label[0] == 2:
            return self.terms.atom("mod", (2, 1 - node.label[1]), variable), atom
        return self.terms.negate(atom), atom

    def _joined(self, op: str, left: int, right: int) -> int:
        """With absorption, and with `(a & b) | (!a & !b)` and its like as one operator."""
        terms = self.terms
        one, other = terms.nodes[left], terms.nodes[right]
        if op in ("and", "or"):
            for node, rest in ((one, right), (other, left)):
                if node.op == _DUALS[op] and rest in node.operands:
                    return rest
            dual = one.op == other.op == _DUALS[op]
            if dual and set(one.operands) == set(map(terms.negate, other.operands)):
                negated = [terms.nodes[operand].op == "not" for operand in one.operands]
                bare = [terms.negate(k) if terms.nodes[k].op == "not" else k for k in one.operands]
                agree = (negated[0] == negated[1]) == (op == "or")
                return terms.combine("iff" if agree else "xor", bare)
        return terms.combine(op, (left, right))


_DUALS = {"and": "or", "or": "and", "xor": "iff"}
