"""How each source of formulas spells its operators, and how tightly they bind."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from starfree.core.caching import cached_property
from starfree.core.names import NAME, QUOTED
from starfree.languages.syntax.scanner import MARK, SYMBOL


@dataclass(frozen=True)
class Dialect:
    title: str
    spellings: Mapping[str, str]  # operator -> its spellings
    levels: tuple[str, ...]  # the binary operators, loosest first, with commas within a level
    rightward: tuple[str, ...]  # the operators that group to the right
    words: str  # the pattern of a name, or of an operator that is made of letters
    constants: str
    patterns: Mapping[str, str] = field(default_factory=dict)  # further tokens, tried first
    next: str | None = None
    at: str | None = None
    foreign: bool = True  # a tool's: no name is split, and none is special
    greedy: bool = False  # see `grouping.spans`

    @cached_property
    def operators(self) -> dict[str, str]:
        return {text: op for op, texts in self.spellings.items() for text in texts.split()}

    @cached_property
    def binding(self) -> dict[str, int]:
        return {op: rank for rank, level in enumerate(self.levels) for op in level.split(",")}


def _own(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_ASCII = {"not": "! ~", "and": "& &&", "or": "| ||", "implies": "-> =>", "iff": "<-> <=>"}
_COMMON = {
    "not": "! ~ ¬ not",
    "and": "& && ∧ and",
    "xor": "^ ⊕ xor",
    "or": "| || ∨ or",
    "implies": "-> => →",
    "iff": "<-> <=> ↔",
    **_own("X", "X[!]", "Y"),
    "WX": "WX wX",
    "WY": "WY Z",
}
_TEMPORAL = ("U", "W", "R", "M", "S", "T", "strict U", "strict S")
_LEVELS = ("implies,iff", "or", "xor", "and", ",".join(_TEMPORAL))
_RIGHTWARD = ("implies", "iff", *_TEMPORAL)
_TRUTHS = "[01⊤⊥]|(?i:true|false)"

OWN = Dialect(
    "starfree",
    {**_COMMON, **_own(*"FGOHUWRMST"), "strict U": "until", "strict S": "since"},
    _LEVELS,
    _RIGHTWARD,
    words=rf"X\[!\]|[⊤⊥]|{NAME}",
    constants=_TRUTHS,
    patterns={"SYMBOL": SYMBOL, "QUOTED": QUOTED},
    foreign=False,
)

PAPER = Dialect(
    "the papers on transformers",
    {
        **_COMMON,
        **{f"strict {op}": op for op in "FGH"},
        "strict O": "P",
        "strict U": "U until",
        "strict S": "S since",
    },
    _LEVELS,
    _RIGHTWARD,
    OWN.words,
    _TRUTHS,
    OWN.patterns,
    next="strong",
    at="last",
    foreign=False,
)

# F, G and X are split off a name unless a digit follows them. U, W, R, M and V are split off only
# where an operator is due, which `tokens` sees to.
_SPOT_NAME = "[A-Za-z0-9_.]*+"
SPOT = Dialect(
    "Spot",
    {
        "not": "! ~ ¬",
        "and": "& && /\\ * ∧ ∩",
        "xor": "^ xor ⊕",
        "or": "| || \\/ + ∨ ∪",
        "implies": "-> => --> → ⟶ ⇒ ⟹",
        "iff": "<-> <=> <--> ↔ ⇔",
        "X": "X () ○ ◯",
        "X[!]": "Ⓧ",
        "F": "F <> ◇ ⋄ ♢",
        "G": "G [] □ ⬜ ◻",
        "R": "R V",
        **_own(*"UWM"),
    },
    _LEVELS,
    _RIGHTWARD,
    words=rf"F(?i:alse)|[FGX](?![0-9])|[01]|[A-Za-z_.]{_SPOT_NAME}",
    constants="[01]|(?i:true|false)",
    patterns={
        "remark": r"/\*(?s:.*?)\*/",
        "REPEAT": r"[FGX]\s*+\[(?!\])[^\[\]()]*+\]",
        "QUOTED": QUOTED,
        "SUFFIX": rf"=\s*+[01]|{MARK}",
    },
    next="weak",
    at="first",
)

# Capitals are operators, and must not touch a lower-case letter that follows them.
LTLF2DFA = Dialect(
    "LTLf2DFA",
    {**_ASCII, **_own("WX", "WY", *"XFGURYOHS"), "T": "P"},
    ("iff", "implies", "or", "and", "U,S", "R,T"),
    ("U", "R", "S", "T"),
    words=r"(?i:true|false|last|start)(?![a-z0-9_])|(?:W?[XY]|[FGUROHSP])(?![a-z])|[a-z][a-z0-9_]*+",
    constants="(?i:true|false)",
    patterns={"QUOTED": QUOTED},
    next="strong",
)

BLACK = Dialect(
    "BLACK",
    {
        **{
            op: f"{_ASCII[op]} {word}"
            for op, word in zip(_ASCII, ("NOT", "AND", "OR", "THEN", "IFF"), strict=True)
        },
        **_own(*"XYFGOHUWMST"),
        "WX": "wX",
        "WY": "Z",
        "R": "R V",
    },
    ("or", "and", "implies,iff", "U,W,R,M,S,T"),
    (),
    words="[A-Za-z_][A-Za-z0-9_]*+",
    constants="True|False",
    patterns={"QUOTED": r"\{(?:[^}\\]|\\[}\\])*+\}"},
    next="strong",
    at="first",
    greedy=True,
)

# Only its grouping is known here, for a note where that differs from ours.
LYDIA = Dialect(
    "Lydia",
    {**_ASCII, **_own("U", "R")},
    ("iff", "implies", "U", "R", "or", "and"),
    ("implies",),
    LTLF2DFA.words,
    LTLF2DFA.constants,
)

DIALECTS = {"spot": SPOT, "ltlf2dfa": LTLF2DFA, "black": BLACK, "paper": PAPER, "starfree": OWN}
