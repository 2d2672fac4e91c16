"""Random LTL formulas as plain tuples, their text in each dialect, and their meaning.

Nothing here imports starfree. A word is a list of (symbol, set of propositions). The meaning is
given twice, by the definitions and as MONA's logic, and neither derives one operator from another.
"""

from functools import cache
from itertools import count
from typing import NamedTuple

from generators import SIGNATURES
from oracle import CONNECTIVES

FUTURE = ("X[!]", "WX", "F", "G", "U", "W", "R", "M", "until", "last")
PAST = ("Y", "WY", "O", "H", "S", "T", "since", "first")
TENSES = {"future": FUTURE, "past": PAST, "mixed": FUTURE + PAST}
ARITY = {"first": 0, "last": 0, "!": 1} | dict.fromkeys(FUTURE[:4] + PAST[:4], 1)


def _same(names):
    return {name: name for name in names.split()}


# The operators that each source has, and how it spells them.
SPELLINGS = {
    None: _same(" ".join((*FUTURE, *PAST, "!", *CONNECTIVES))),
    "spot": _same("X[!] F G U W R M ! & | ^ -> <->") | {"WX": "X"},
    "ltlf2dfa": _same("WX F G U R Y WY O H S last ! & | -> <->")
    | {"X[!]": "X", "T": "P", "first": "start"},
    "black": _same("F G U W M Y O H S T")
    | {"X[!]": "X", "WX": "wX", "WY": "Z", "R": "V"}
    | {"!": "NOT", "&": "AND", "|": "OR", "->": "THEN", "<->": "IFF"},
    "paper": _same("Y ! & | -> <->") | {"X[!]": "X", "until": "U", "since": "S"},
}


def written(term, dialect=None):
    """The term with all its brackets."""
    if isinstance(term, bool | str):
        return str(term)
    sign, operands = SPELLINGS[dialect][term[0]], [f"({written(t, dialect)})" for t in term[1:]]
    return f" {sign} ".join(operands) if len(operands) == 2 else "".join([sign, *operands])


def holds(term, word, position):
    @cache
    def at(term, i):
        if isinstance(term, bool):
            return term
        if isinstance(term, str):
            return term == word[i][0] or term in word[i][1]
        op, *operands = term
        way = range(i, len(word)) if op in FUTURE else range(i, -1, -1)
        if op in ("first", "last"):
            return len(way) == 1
        a, b = operands[0], operands[-1]
        if op in ("until", "since"):
            way = way[1:]
        match op:
            case "!":
                return not at(a, i)
            case "X[!]" | "Y" | "WX" | "WY":
                return at(a, way[1]) if len(way) > 1 else op[0] == "W"
            case "F" | "O":
                return any(at(a, j) for j in way)
            case "G" | "H":
                return all(at(a, j) for j in way)
            case "U" | "S" | "until" | "since" | "W":
                reached = any(
                    at(b, j) and all(at(a, k) for k in way[:n]) for n, j in enumerate(way)
                )
                return reached or (op == "W" and all(at(a, j) for j in way))
            case "R" | "T" | "M":
                kept = all(at(b, j) or any(at(a, k) for k in way[:n]) for n, j in enumerate(way))
                return kept and (op != "M" or any(at(a, j) for j in way))
        return CONNECTIVES[op](at(a, i), at(b, i))

    return at(term, position)


def in_mona(term, position):
    """A formula of MONA's m2l-str, in which each atom is the set of positions where it holds."""
    fresh = (f"x{k}" for k in count())

    def at(term, i):
        if isinstance(term, bool):
            return str(term).lower()
        if isinstance(term, str):
            return f"{i} in {term.upper()}"
        op, j, k = term[0], next(fresh), next(fresh)
        a, b = (term[1], term[-1]) if term[1:] else (None, None)
        far, near = ("<", "<=") if op in FUTURE else (">", ">=")
        if op in ("until", "since"):
            near = far
        step = f"{j} = {i} + 1" if op in FUTURE else f"{i} = {j} + 1"
        between = f"{i} {near} {k} & {k} {far} {j}"

        def some(body):
            return f"(ex1 {j}: {i} {near} {j} & {body})"

        def every(body):
            return f"(all1 {j}: {i} {near} {j} => {body})"

        match op:
            case "first" | "last":
                return f"(~ex1 {j}: {i} {far} {j})"
            case "!":
                return f"(~({at(a, i)}))"
            case "X[!]" | "Y":
                return f"(ex1 {j}: {step} & {at(a, j)})"
            case "WX" | "WY":
                return f"(all1 {j}: {step} => {at(a, j)})"
            case "F" | "O" | "G" | "H":
                return (some if op in "FO" else every)(at(a, j))
            case "U" | "S" | "until" | "since" | "W":
                reached = some(f"{at(b, j)} & (all1 {k}: {between} => {at(a, k)})")
                return f"({reached} | {every(at(a, j))})" if op == "W" else reached
            case "R" | "T" | "M":
                kept = every(f"({at(b, j)} | (ex1 {k}: {between} & {at(a, k)}))")
                return f"({kept} & {some(at(a, j))})" if op == "M" else kept
            case "^":
                return f"(~({at(a, i)} <=> {at(b, i)}))"
        return f"({at(a, i)} {op.replace('-', '=')} {at(b, i)})"

    return at(term, position)


class Ltl(NamedTuple):
    symbols: str
    props: str
    at: str
    term: object

    kind = "ltl"
    judges_empty = False

    def text(self, dialect=None):
        declared = [("alphabet", self.symbols), ("props", self.props)]
        headers = [f"{keyword} {' '.join(names)}" for keyword, names in declared if names]
        headers += [f"dialect {dialect}"] * bool(dialect)
        return "\n".join([*headers, f"at {self.at}", written(self.term, dialect)])

    def __str__(self):
        return self.text()

    def accepts(self, word):
        """None for the empty word."""
        return holds(self.term, word, 0 if self.at == "first" else len(word) - 1) if word else None


def random_term(rng, atoms, operators, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.random() < 0.5 if rng.random() < 0.06 else rng.choice(atoms)
    op = rng.choice(operators)
    return (op, *(random_term(rng, atoms, operators, depth - 1) for _ in range(ARITY.get(op, 2))))


def operators_of(tense="mixed", dialect=None):
    wanted = (*TENSES[tense], "!", "&", "|", *CONNECTIVES)
    return [op for op in wanted if op in SPELLINGS[dialect]]


def random_ltl(rng, signature=None, tense="mixed", dialect=None):
    """A formula that has only the operators of that tense and that dialect."""
    symbols, props = signature or rng.choice(SIGNATURES)
    at = {"future": "first", "past": "last"}.get(tense) or rng.choice(["first", "last"])
    term = random_term(rng, symbols + props, operators_of(tense, dialect), rng.randint(2, 4))
    return Ltl(symbols, props, at, term)


def nearby(rng, formula, operators):
    """The formula with one small subformula replaced, which often keeps its language."""

    def changed(term):
        if not isinstance(term, tuple) or len(term) == 1 or rng.random() < 0.1:
            return random_term(rng, formula.symbols + formula.props, operators, rng.randint(0, 2))
        k = rng.randrange(1, len(term))
        return (*term[:k], changed(term[k]), *term[k + 1 :])

    return formula._replace(term=changed(formula.term))
