"""The tokens of expressions, and what to tell someone who wrote another."""

from __future__ import annotations

from collections.abc import Collection

from starfree.core.names import NAME, QUOTED, quoted
from starfree.languages.syntax.scanner import LINE_BREAKS, Lexicon, token_pattern

_PATTERNS = {
    "_NEWLINE": LINE_BREAKS,
    "comment": r"(?<!\S)#.*",
    "HEAD": rf"def\s++{NAME}\s*+(?::=|≔)",
    "_EPSILON": "ε",
    "REPEAT": r"[*+?]|\{\s*+[0-9]++\s*+(?:,\s*+[0-9]*+\s*+)?\}",
    "SYMBOL": rf"[^\W_]|{QUOTED}",
    "REFERENCE": rf"<\s*+{NAME}\s*+>",
    "NOT": "[!~]",
    "_AND": "&",
    "_OR": r"\|",
    "_OPEN": r"\(",
    "_CLOSE": r"\)",
    "_LEFT": r"\[",
    "_RIGHT": r"\]",
    "_DOT": r"\.",
    "_EMPTY": "∅",
    "_SEMICOLON": ";",
    "_DASH": "-",
    "CARET": r"\^",
}
_LAST = {"stray": "[\0“”„]", "OTHER": r"\\.?|.", "end": r"\Z"}

EMPTY_WORDS = "εϵλΛ𝜀𝜖"
EMPTY_LANGUAGES = "∅Ø⌀"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
VARIABLE_COUNT = r'(?<=[\w)\].">])(?<!\\[A-Za-z])\{[ijkmn]\}'
COUNTS = "a count is always a number: write * for any, and a C-RASP program for aⁿbⁿ"
_NUMBER = r"\s*+(?:0|[1-9][0-9]*+)\s*+"
# Braces hold a count if they follow an operand and can be one. {0,1} is always a set.
_TEXTBOOK_COUNT = rf'(?<=[\w)\].">}}])\{{(?!\s*0\s*,\s*1\s*\}}){_NUMBER}(?:,(?:{_NUMBER})?)?\}}'
_POWER = rf"(?<!\[)\^(?:[*+]|[0-9](?![0-9])|\{{(?:[*+]|[0-9]++)\}})|[{SUPERSCRIPTS}]++"
_TEXTBOOK = {
    "comment": rf"{_PATTERNS['comment']}|[·⋅∘•]",  # concatenation needs no sign
    "REPEAT": rf"[*∗?⁺]|{_POWER}|{_TEXTBOOK_COUNT}",
    "SYMBOL": rf"(?![ΣØⁿᵐᵏⁱ]){_PATTERNS['SYMBOL']}",
    "_EPSILON": f"[{EMPTY_WORDS}]",
    "_EMPTY": f"[{EMPTY_LANGUAGES}]",
    "_DOT": "[.Σ∑]",
    "NOT": "[!~¬]",
    "_AND": "[&∩]",
    "_OR": "[|+∪]",
    "_SET_OPEN": r"\{",
    "_SET_CLOSE": r"\}",
    "_COMMA": ",",
}

_ESCAPES = {"d": "write [0-9]", "D": "write [^0-9]"}
_ANCHOR = "an expression always matches the whole word, so it has no anchors; .* is any prefix"
_DEFINITION = "a definition is `def name := expression;`, and is used as <name>"
_COUNT = "a count is a number, as in {2}, {2,} or {2,5}; write * for any, and C-RASP for aⁿbⁿ"
_HINTS = {
    "^": f"a power is written a{{2}}; and {_ANCHOR}",
    "$": f"the empty word is written (); and {_ANCHOR}",
    "{": _COUNT,
    "}": _COUNT,
    "#": "a comment needs a space before its #",
    '"': "a quoted symbol closes on its own line",
    **dict.fromkeys("<>:=≔", _DEFINITION),
    **dict.fromkeys("ⁿᵐᵏⁱ", "a power is a number; write * for any, and C-RASP for aⁿbⁿ"),
}


class ExpressionLexicon(Lexicon):
    """None of the Boolean operators' spellings, since here every letter is a symbol."""

    def __init__(self, textbook: bool) -> None:
        super().__init__({}, {}, lines=False)
        self.pattern = token_pattern(_PATTERNS | (_TEXTBOOK if textbook else {}) | _LAST)


def is_bare(symbol: str) -> bool:
    """Whether the symbol needs no quotes."""
    return len(symbol) == 1 and symbol.isalnum() and symbol != "ε"


def likely_fix(kind: str, text: str, expected: Collection[str]) -> str | None:
    """The hint for a token that came where one of the `expected` kinds should have."""
    if text.startswith("\\"):
        if text == "\\e":
            return "there are no backslash escapes: the empty word is written () or ε"
        if text[1:].isalnum():
            fix = _ESCAPES.get(text[1:], "list the symbols in a class, as in [a-z]")
            return f"there are no backslash classes: {fix}"
        return f"there are no backslash escapes: the symbol is written {quoted(text[-1])}"
    if kind == "HEAD":
        return "a definition ends with ; and the expression comes last"
    if kind == "$END" and "HEAD" in expected:
        return "the definitions are followed by one expression; () is the empty word"
    if kind == "$END" and "_SEMICOLON" in expected:
        return "a definition ends with ;"
    if expected == {"$END"}:
        return _DEFINITION
    literal = f"the symbol is written {quoted(text)}"
    if "_RIGHT" in expected or "_OPEN" not in expected:
        return f"a class lists symbols and ranges, as in [ab] or [^a-d]; {literal}"
    if text in _HINTS:
        return _HINTS[text]
    if kind in ("_OR", "_AND", "_SEMICOLON", "$END") or (
        kind == "_CLOSE" and "_OR" not in expected
    ):
        return "the empty word is written (), and | and & are written once"
    return literal
