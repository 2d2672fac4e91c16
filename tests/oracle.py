"""Random programs and formulas as plain tuples, their text, and their meaning by the definitions.

Nothing here imports starfree. A word is a list of (symbol, set of propositions).
"""

import itertools
import operator
from functools import cache
from typing import NamedTuple

CONNECTIVES = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.ne,
    "->": operator.le,
    "<->": operator.eq,
}
ORDERS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
MASKS = {
    "1": lambda i, j: True,
    "j<i": operator.gt,
    "j<=i": operator.ge,
    "i<j": operator.lt,
    "i<=j": operator.le,
}


def text(term):
    match term:
        case bool():
            return str(int(term))
        case ("!", inner):
            return f"!({text(inner)})"
        case ("name", name, *variables):
            return f"{name}({', '.join(variables)})"
        case ("mod", variable, modulus, remainder):
            return f"{variable} % {modulus} = {remainder}"
        case ("order", sign, x, y):
            return f"{x} {sign} {y}"
        case ("plus", y, x, distance):
            return f"{y} = {x} + {distance}"
        case ("exists" | "forall" as binder, variable, body):
            return f"({binder} {variable}. {text(body)})"
        case (sign, left, right):
            return f"({text(left)} {sign} {text(right)})"


def truth(term, at, named, length):
    """`at` maps variables to positions, and `named(name, *positions)` decides the named atoms."""
    match term:
        case bool():
            return term
        case ("!", inner):
            return not truth(inner, at, named, length)
        case ("name", name, *variables):
            return named(name, *(at[v] for v in variables))
        case ("mod", variable, modulus, remainder):
            return at[variable] % modulus == remainder
        case ("order", sign, x, y):
            return ORDERS[sign](at[x], at[y])
        case ("plus", y, x, distance):
            return at[y] == at[x] + distance
        case ("exists" | "forall" as binder, variable, body):
            cases = (truth(body, at | {variable: p}, named, length) for p in range(1, length + 1))
            return any(cases) if binder == "exists" else all(cases)
        case (sign, left, right):
            return CONNECTIVES[sign](
                truth(left, at, named, length), truth(right, at, named, length)
            )


def headers(symbols, props):
    return [f"alphabet {' '.join(symbols)}"] * bool(symbols) + [f"props {' '.join(props)}"] * bool(
        props
    )


class Operation(NamedTuple):
    name: str
    value: object
    tie: str | None = None
    mask: str = "1"
    score: object = True
    default: object = None


class Program(NamedTuple):
    symbols: str
    props: str
    markers: tuple
    at: str
    operations: tuple

    kind = "brasp"

    @property
    def judges_empty(self):
        return bool(self.markers)

    def __str__(self):
        lines = [*headers(self.symbols, self.props), f"at {self.at}"]
        lines += [f"Q_{marker}(i)" for marker in self.markers]
        for name, value, tie, mask, score, default in self.operations:
            look = f"{tie} [{mask}, {text(score)}] " if tie else ""
            fallback = "" if default is None else f" : {text(default)}"
            lines.append(f"{name}(i) := {look}{text(value)}{fallback}")
        return "\n".join(lines)

    def trace(self, word):
        letters = {0: ("BOS", ())} if "BOS" in self.markers else {}
        letters |= dict(enumerate([*word, *[("EOS", ())] * ("EOS" in self.markers)], 1))
        vectors = {}

        def named(name, position):
            if name in vectors:
                return vectors[name][position]
            return name == f"Q_{letters[position][0]}" or name in letters[position][1]

        def compute(operation, i):
            def holds(term, j=None):
                return truth(term, {"i": i, "j": j}, named, None)

            if operation.tie is None:
                return holds(operation.value)
            unmasked = [j for j in letters if MASKS[operation.mask](i, j)]
            hits = [j for j in unmasked if holds(operation.score, j)]
            if not hits and operation.default is not None:
                return holds(operation.default)
            choose = min if operation.tie == "leftmost" else max
            return holds(operation.value, choose(hits or unmasked or [len(word) + 1]))

        for operation in self.operations:
            vectors[operation.name] = {i: compute(operation, i) for i in letters}
        return {name: list(values.values()) for name, values in vectors.items()}

    def accepts(self, word):
        return self.trace(word)[self.operations[-1].name][0 if self.at == "first" else -1]


class Formula(NamedTuple):
    symbols: str
    props: str
    definitions: tuple
    sentence: object

    kind = "fo"
    judges_empty = True

    def __str__(self):
        lines = [f"def {n}({', '.join(ps)}) := {text(body)};" for n, ps, body in self.definitions]
        return "\n".join([*headers(self.symbols, self.props), *lines, text(self.sentence)])

    def accepts(self, word):
        definitions = {name: rest for name, *rest in self.definitions}

        @cache
        def named(name, *positions):
            if name in definitions:
                parameters, body = definitions[name]
                return truth(body, dict(zip(parameters, positions, strict=True)), named, len(word))
            (position,) = positions
            if name in ("first", "last"):
                return position == (1 if name == "first" else len(word))
            return name == f"Q_{word[position - 1][0]}" or name in word[position - 1][1]

        return truth(self.sentence, {}, named, len(word))


def letters(symbols, props):
    """Every letter, least first."""
    return [
        (symbol, tuple(itertools.compress(props, bits)))
        for symbol in symbols or [""]
        for bits in itertools.product((0, 1), repeat=len(props))
    ]


def short_words(spec, most=150):
    """The words of each length in turn, least first, for as many lengths as fit in `most`."""
    alphabet, words = letters(spec.symbols, spec.props), [()]
    for length in range(1, 9):
        if len(words) + len(alphabet) ** length <= most:
            words += itertools.product(alphabet, repeat=length)
    return words
