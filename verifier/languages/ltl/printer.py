"""Writes LTL: derived operators come back, and what is used twice is defined once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from starfree.core.names import Namer, quoted, spelled
from starfree.languages.ltl.dialects import OWN
from starfree.languages.ltl.formula import HEADERS, SPANS, STEPS, Temporal
from starfree.languages.syntax import printing
from starfree.languages.syntax.headers import unprinted, write_headers
from starfree.languages.syntax.printing import SIGNS, Notation, symbol_atom, write_term
from starfree.languages.syntax.scanner import CONSTANTS
from starfree.languages.terms import FALSE, TRUE, TRUTH, Node, Terms
from starfree.runtime.budget import Budget

_SMALL = 5  # operators and atoms of a subformula that is repeated rather than named
_DEEP = 100  # a subformula that nests this deep is named, which keeps within the limit
_RESERVED = {*OWN.operators, *HEADERS, "def", "first", "start", "last"}
_TRACED = 200  # terms of a formula whose trace shows its subformulas
_HEADING = 9  # operators and atoms of a subformula that is shown
_SIGNS = SIGNS | {op: op for op in ("true", "false", "U", "W", "R", "M", "S", "T")}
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
    written, true, _ = _written(formula, budget)
    wanted = {true[term]: name for name, term in reversed(formula.definitions) if term in true}
    terms, root, definitions = _shared(
        written, true[formula.root], wanted, alphabet | props, budget
    )
    printing.require_readable(len(definitions))
    clash = not alphabet.isdisjoint(("true", "false"))
    signs = _SIGNS | {"true": "⊤", "false": "⊥"} if clash else _SIGNS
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
    if formula.unbound is not None:  # the atoms that a check may yet take for symbols stay so
        left_open = {name for name in formula.undeclared & bare if name.islower()}
        kept = tuple(name for name in vocabulary.props if name not in left_open)
        vocabulary = replace(vocabulary, props=kept)
    if lost := unprinted(vocabulary, symbols):
        name = Namer([*alphabet, *props, *dict(definitions)]).fresh("unused")
        lines.insert(0, f"def {name} := {' | '.join(symbol_atom(s, ()) for s in lost)};")
    headers = [*write_headers(vocabulary), "dialect starfree", f"at {formula.at}"]
    return printing.paragraphs(headers, lines, [body])


def headings(formula: Temporal) -> dict[str, tuple[int, bool]]:
    """The text of each short temporal subformula, with its term and whether it is not negated."""
    if len(formula.terms.nodes) > _TRACED:
        return {}
    budget, notation = Budget(), Notation(_SIGNS, lambda node: spelled(node.label), loose=False)
    terms, true, false = _written(formula, budget)
    meanings = {made[k]: (k, made is true) for made in (false, true) for k in made}
    sizes: dict[int, int] = {}
    found = {}
    for term in terms.below([true[formula.root]], budget)[:-1]:
        op, operands, _, _ = terms.nodes[term]
        sizes[term] = 1 + sum(sizes[k] for k in operands)
        if operands and op not in SIGNS and sizes[term] <= _HEADING:
            found[write_term(terms, term, notation, budget)] = meanings[term]
    return found


def _is_free(name: str) -> bool:
    """Whether a name that is declared or defined can be written without quotes."""
    special = name in _RESERVED or name.lower() in CONSTANTS or name.startswith("Q_")
    return not special and re.fullmatch(r"[^\W\d]\w*", name) is not None


def _written(formula: Temporal, budget: Budget) -> tuple[Terms, dict[int, int], dict[int, int]]:
    """Terms with derived operators: how each of the formula's is written, and its negation."""
    nodes, terms = formula.terms.nodes, Terms()
    true, false = {FALSE: FALSE, TRUE: TRUE}, {FALSE: TRUE, TRUE: FALSE}

    negations = Counter[int]()  # of a written term, down to its binary Boolean operators

    def make(op: str, operands: Iterable[int]) -> int:
        made = terms.add(Node(op, tuple(operands)))
        if op not in TRUTH:
            below = sum(negations[k] for k in terms.nodes[made].operands)
            negations[made] = min(_DEEP, below + (op == "not"))
        return made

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
        true[term] = make(form, (true[k] for k in operands)) if operands else terms.add(node)
        duals = [make(dual, (false[k] for k in operands))] if dual else []
        false[term] = min([make("not", [true[term]]), *duals], key=negations.__getitem__)
    return terms, true, false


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
