"""B-RASP to FO[<], in linear size: one definition for each vector.

    P(i) := rightmost [M, S] V : D

holds at i when some j has M, S and V and no later k has M and S, or when no j has M and S, and D
holds. The score is written three times, and vectors are called by name, never expanded.
"""

from __future__ import annotations

from starfree.core.names import Namer
from starfree.core.words import EMPTY_WORD
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import MASKS, Operation, Program
from starfree.languages.fo.formula import KEYWORDS, Definition, Formula
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget


def brasp_to_fo(program: Program, budget: Budget) -> Formula:
    """The sentence rejects the empty word if the program has no verdict on it."""
    plain, _ = remove_markers(program, budget)
    translator = _VectorTranslator(plain, budget)
    terms, definitions = translator.terms, list[Definition]()
    namer = Namer(["first", "last", *program.props])
    for index in plain.needed(budget):
        name = plain.operations[index].name
        if name.lower() in KEYWORDS or name.startswith("Q_") or name[:1].isdigit():
            name = f"_{name}"
        body = translator.vector(plain.operations[index])
        translator.calls[index] = len(definitions)
        definitions.append(Definition(namer.fresh(name), ("i",), body))
    end, output = (
        terms.atom(plain.at or "last", None, "i"),
        terms.atom("call", len(definitions) - 1, "i"),
    )
    accepts_empty = program.judges_empty_word and program.evaluate(EMPTY_WORD, budget).accepted
    binder, connective = ("forall", "implies") if accepts_empty else ("exists", "and")
    sentence = terms.add(Node(binder, (terms.combine(connective, (end, output)),), None, ("i",)))
    return Formula(program.vocabulary, terms, tuple(definitions), sentence)


class _VectorTranslator:
    """Writes each vector as a formula in i. It calls the definitions of earlier vectors."""

    def __init__(self, program: Program, budget: Budget) -> None:
        self.source = program.terms
        self.budget = budget
        self.terms = Terms()
        self.calls: dict[int, int] = {}  # operation -> definition

    def vector(self, operation: Operation) -> int:
        terms, value = self.terms, self.term(operation.value, "j")
        if operation.attention is None:
            return value
        tie, mask, score, default = operation.attention
        assert default is not None  # it went with the markers
        hit = terms.all((self.mask(mask, "j"), self.term(score, "j")))
        rightmost = tie == "rightmost"
        # Beyond an unmasked j, the mask matters only if it is i that ends it.
        open_ended = MASKS[mask].after if rightmost else MASKS[mask].before
        beyond = terms.atom("compare", "<", *(("j", "k") if rightmost else ("k", "j")))
        better = terms.all(
            (beyond, TRUE if open_ended else self.mask(mask, "k"), self.term(score, "k"))
        )
        best = TRUE if value == TRUE else terms.negate(self.exists("k", better))
        found = self.exists("j", terms.all((hit, value, best)))
        missed = terms.all((self.term(default, "j"), terms.negate(self.exists("j", hit))))
        return terms.any((found, missed))

    def exists(self, variable: str, body: int) -> int:
        return (
            FALSE if body == FALSE else self.terms.add(Node("exists", (body,), None, (variable,)))
        )

    def mask(self, mask: str, j: str) -> int:
        before, here, after = MASKS[mask]
        if before and after:
            return TRUE
        return self.terms.atom(
            "compare", "<=" if here else "<", *((j, "i") if before else ("i", j))
        )

    def term(self, root: int, j: str) -> int:
        def atom(node: Node) -> int:
            variable = "i" if node.variables == ("i",) else j
            if node.op == "vector":
                return self.terms.atom("call", self.calls[node.label], variable)
            return self.terms.atom(node.op, node.label, variable)

        return self.terms.rewrite(self.source, root, atom, self.budget)
