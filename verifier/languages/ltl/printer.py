"""Writes LTL: derived operators come back, and what is used twice is defined once."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from starfree.budget import Budget
from starfree.languages.headers import write_headers
from starfree.languages.ltl.dialects import OWN
from starfree.languages.ltl.formula import HEADERS, SPANS, STEPS, Temporal
from starfree.languages.printing import SIGNS, Notation, symbol_atom, write_term
from starfree.languages.scanner import CONSTANTS
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.names import Namer, quoted

_SMALL = 5  # operators and atoms of a subformula that is repeated rather than named
_DEEP = 100  # a subformula that nests this deep is named, which keeps within the limit
_RESERVED = {*OWN.operators, *HEADERS, "def", "first", "start", "last"}
_SIGNS = {**SIGNS, **{op: op for op in ("U", "W", "R", "M", "S", "T")}}
_SIGNS |= {op: f"{op} " for op in ("X[!]", "WX", "F", "G", "Y", "WY", "O", "H")}

# For each operator: itself, its dual, and the same two where nothing need hold on the way.
_FORMS = {
    "next": ("X[!]", "WX"),
    "previous": ("Y", "WY"),
    "until": ("U", "R", "F", "G"),
    "since": ("S", "T", "O", "H"),
}


def write(formula: Temporal, budget: Budget) -> str:
    vocabulary = formula.vocabulary
    alphabet, props, symbols = set(formula.alphabet), set(formula.props), set()
    written, root, wanted = _written(formula, budget)
    terms, root, definitions = _shared(written, root, wanted, alphabet | props, budget)
    signs = _SIGNS | {"true": "true", "false": "false"}
    if not alphabet.isdisjoint(("true", "false")):
        signs |= {"true": "⊤", "false": "⊥"}
    bare = set()

    def atom(node: Node) -> str:
        name = str(node.label)
        if node.op == "defined":
            return name
        if node.op == "symbol":
            if name not in alphabet:  # the alphabet was narrowed
                return signs["false"]
            symbols.add(name)
            if vocabulary.alphabet is None or name in props:
                return symbol_atom(name, ())
        bare.add(name)
        return name if _is_free(name) else quoted(name)

    notation = Notation(signs, atom, loose=False)
    lines = [f"def {name} := {write_term(terms, k, notation, budget)};" for name, k in definitions]
    body = write_term(terms, root, notation, budget)
    if formula.draft is not None:  # the atoms that a check may yet take for symbols stay so
        left_open = {name for name in formula.undeclared & bare if name.islower()}
        kept = tuple(name for name in vocabulary.props if name not in left_open)
        vocabulary = replace(vocabulary, props=kept)
    headers = [*write_headers(vocabulary, symbols), "dialect starfree", f"at {formula.at}"]
    return "\n\n".join("\n".join(block) for block in (headers, lines, [body]) if block) + "\n"


def _is_free(name: str) -> bool:
    """Whether a name that is declared or defined can be written without quotes."""
    special = name in _RESERVED or name.lower() in CONSTANTS or name.startswith("Q_")
    return not special and re.fullmatch(r"[^\W\d]\w*", name) is not None


def _written(formula: Temporal, budget: Budget) -> tuple[Terms, int, dict[int, str]]:
    """The formula with derived operators, its root, and the names of its subformulas."""
    nodes, terms = formula.terms.nodes, Terms()
    # How each term is written, and how its negation is.
    true, false = {FALSE: FALSE, TRUE: TRUE}, {FALSE: TRUE, TRUE: FALSE}

    def make(op: str, *operands: int) -> int:
        return terms.add(Node(op, operands))

    def is_negation(term: int) -> bool:
        return terms.nodes[term].op == "not"

    for term in formula.terms.below([formula.root], budget):
        op, operands, _, _ = node = nodes[term]
        if term <= TRUE:
            continue
        if op == "not":
            true[term], false[term] = false[operands[0]], true[operands[0]]
            continue
        goal = nodes[operands[-1]] if operands else node
        if op in SPANS and operands[0] == TRUE:
            (form, dual), operands = _FORMS[op][2:], operands[1:]
        elif op == "until" and goal.op == "and" and goal.operands[1] == operands[0]:
            form, dual, operands = "M", "W", goal.operands
        else:
            form, dual = _FORMS[op][:2] if op in (*STEPS, *SPANS) else (op, "")
        true[term] = terms.add(node._replace(op=form, operands=tuple(true[k] for k in operands)))
        has_dual = dual and sum(is_negation(false[k]) - is_negation(true[k]) for k in operands) <= 0
        false[term] = (
            make(dual, *(false[k] for k in operands)) if has_dual else make("not", true[term])
        )
    names = {true[term]: name for name, term in reversed(formula.definitions) if term in true}
    return terms, true[formula.root], names


def _shared(
    source: Terms, root: int, wanted: dict[int, str], atoms: set[str], budget: Budget
) -> tuple[Terms, int, list[tuple[str, int]]]:
    """The same formula as a tree, over definitions that are trees."""
    order = source.below([root], budget)
    uses = Counter(k for term in order for k in source.nodes[term].operands)
    terms, definitions = Terms(), list[tuple[str, int]]()
    namer = Namer(atoms)
    image: dict[int, int] = {}
    sizes: dict[int, int] = {}
    depths: dict[int, int] = {}
    for term in order:
        budget.tick()
        op, operands, _, _ = node = source.nodes[term]
        image[term] = terms.add(node._replace(operands=tuple(image[k] for k in operands)))
        sizes[term] = 1 + sum(sizes[k] for k in operands)
        depths[term] = max((depths[k] + 1 for k in operands), default=0)
        if op in ("and", "or") and source.nodes[operands[0]].op == op:  # this needs no brackets
            depths[term] = max(depths[operands[0]], depths[operands[1]] + 1)
        unwieldy = (uses[term] > 1 and sizes[term] > _SMALL) or depths[term] >= _DEEP
        if term != root and (unwieldy or (term in wanted and sizes[term] > 2 * _SMALL)):
            name = wanted.get(term, "")
            name = namer.fresh(name if _is_free(name) else f"f{len(definitions) + 1}")
            definitions.append((name, image[term]))
            image[term], sizes[term], depths[term] = terms.atom("defined", name), 1, 0
    return terms, image[root], definitions
