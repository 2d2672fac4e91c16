"""Every option, defined once. The library's keywords and the command's flags come from here."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.names import (
    BOS_AND_EOS,
    MARKERS,
    checked,
    is_unused_token,
    split_names,
    unused_token,
)

DEFAULT_BOUND = 32
SAMPLES = 1000  # words that `errors` draws at each length, by default
SECOND_CERTIFICATE = ".outputs"  # added to `certificate`, where a conversion takes two checks
UNUSED_TOKEN = "-"  # in `tokens`, an id that stands for nothing
QUESTIONS = ("next_symbols", "greedy", "vectors")  # each takes the place of acceptance
ENGINES = ("auto", "bounded", "automaton", "induction", "evaluation", "enclosure", "counting")
DIALECTS = ("spot", "ltlf2dfa", "black", "paper", "textbook", "python")
# Kissat is missing because it ignores assumptions, and then answers wrongly. Lingeling and CaDiCaL
# 1.0.3 are missing because they cannot be stopped, and MapleChrono and MapleCM because they take
# over the process's SIGALRM handler and timer.
SOLVERS = (
    *("cadical", "z3", "cadical153", "cadical195", "glucose3", "glucose4"),
    *("glucose42", "gluecard3", "gluecard4", "maplesat"),
    *("mergesat3", "minicard", "minisat22"),
)

# Which calls take an option. Each group includes those before it.
READING, LIMITS, CHECKS, EQUIVALENCE = range(4)


def _one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value

    return read


def _count(value: object) -> int:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise ValueError("a whole number, 0 or more")
    return value


def _positive(value: object) -> int:
    with suppress(ValueError):
        if count := _count(value):
            return count
    raise ValueError("a whole number, 1 or more")


def _amount(value: object) -> float:
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not number > 0:
        raise ValueError("a number above 0")
    return number


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _names(value: object, limit: int) -> tuple[str, ...]:
    if not isinstance(value, Iterable):
        raise ValueError("a list of names")
    names = tuple(
        dict.fromkeys(split_names(value) if isinstance(value, str) else map(checked, value))
    )
    if len(names) > limit:
        raise InputError(f"the limit is {limit:,} symbols, and as many propositions")
    return names


def _symbols(value: object) -> tuple[str, ...]:
    symbols = _names(value, input_limits.SYMBOLS)
    if not symbols or not set(MARKERS).isdisjoint(symbols):
        raise ValueError("one or more symbols, other than BOS and EOS")
    return symbols


def _tokens(value: object) -> tuple[str, ...]:
    if not isinstance(value, Iterable):
        raise ValueError("a list of names")
    tokens = tuple(split_names(value) if isinstance(value, str) else map(checked, value))
    tokens = tuple(UNUSED_TOKEN if t == unused_token(k) else t for k, t in enumerate(tokens))
    roles = (MARKERS if t == BOS_AND_EOS else (t,) for t in tokens if t != UNUSED_TOKEN)
    named = [name for names in roles for name in names]
    repeated = len(set(named)) < len(named) or any(map(is_unused_token, named))
    if repeated or set(named) <= set(MARKERS):
        raise ValueError(f"one or more symbols, each once, and {UNUSED_TOKEN} for an unused id")
    _names(named, input_limits.SYMBOLS + len(MARKERS))
    return tokens


def _vectors(value: object) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, str):
        value = value.split(",")
    pairs = []
    for item in value if isinstance(value, Iterable) else ():
        names = [name.strip() for name in item.split("=")] if isinstance(item, str) else item
        if not isinstance(names, list | tuple) or len(names) not in (1, 2) or not all(names):
            raise ValueError("names, as in P,Q=R")
        pairs.append((checked(names[0]), checked(names[-1])))
    if not pairs:
        raise ValueError("names, as in P,Q=R")
    return tuple(pairs)


def _path(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return os.fsdecode(value)


def _option(
    group: int, default: Any, read: Callable[[Any], object], metavar: str | None, text: str
) -> Any:
    metadata = {"group": group, "read": read, "metavar": metavar, "help": text}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """The value of each option. `of` checks what a caller has given."""

    alphabet: tuple[str, ...] | None = _option(
        READING, None, _symbols, "a,b", "supply an alphabet, or narrow the declared one"
    )
    props: tuple[str, ...] | None = _option(
        READING,
        None,
        lambda value: _names(value, input_limits.PROPOSITIONS),
        "p,q",
        "the propositions of an input that declares none",
    )
    at: str | None = _option(
        READING,
        None,
        _one_of("first", "last"),
        "first|last",
        "where a program, an LTL formula or a model is read",
    )
    next: str | None = _option(
        READING, None, _one_of("weak", "strong"), "weak|strong", "what a plain X means in LTL"
    )
    dialect: str | None = _option(
        READING,
        None,
        _one_of(*DIALECTS),
        "|".join(DIALECTS),
        "read LTL, an expression or HOA as this source does",
    )
    tokens: tuple[str, ...] | None = _option(
        READING, None, _tokens, "a,b,BOS,-", "the token ids of a model's folder or an ONNX file"
    )
    append_eos: bool = _option(
        READING, False, _switch, None, "such a model gets EOS after the word"
    )
    read: str | None = _option(
        READING,
        None,
        _one_of("classes", "tokens"),
        "classes|tokens",
        "what an ONNX file's outputs are, if its shape allows both",
    )
    timeout: float = _option(LIMITS, 60.0, _amount, "SECONDS", "give up after this long (60)")
    memory: float = _option(LIMITS, 4096.0, _amount, "MB", "give up at this much memory (4096)")
    engine: str = _option(
        CHECKS,
        "auto",
        _one_of(*ENGINES),
        "|".join(ENGINES),
        "auto, the default, lets the others share the time",
    )
    cross_check: bool = _option(
        CHECKS, False, _switch, None, "prove only what two engines each prove alone"
    )
    jobs: int | None = _option(
        CHECKS, None, _positive, "N", "processes at a time (by default, as the cores allow)"
    )
    verbose: bool = _option(CHECKS, False, _switch, None, "say in the notes what each engine did")
    first: bool = _option(
        CHECKS, False, _switch, None, "end at the first counterexample, shortest or not"
    )
    bound: int | None = _option(
        CHECKS, None, _count, "N", "how far bounded search goes; this does not narrow the question"
    )
    solver: str = _option(
        CHECKS,
        "cadical",
        _one_of(*SOLVERS),
        "NAME",
        "cadical (the default), z3, or another of PySAT's",
    )
    nonempty: bool = _option(CHECKS, False, _switch, None, "leave out the empty word")
    max_length: int | None = _option(
        CHECKS, None, _count, "N", "narrow the question to words of at most N symbols"
    )
    # Anything that a check takes as an input. It is read with the sides.
    assume: Any = _option(
        CHECKS, None, lambda value: value, "SPEC", "consider only the words that SPEC accepts"
    )
    arithmetic: str | None = _option(
        CHECKS,
        None,
        _one_of("real", "float32"),
        "real|float32",
        "what a verdict on a model covers (by default, a softmax model's stored type)",
    )
    emit: str | None = _option(
        CHECKS, None, _path, "FILE", "also write the question as .cnf, .smt2, .aig or .mona"
    )
    certificate: str | None = _option(
        CHECKS, None, _path, "FILE", "write the proof here, for `starfree audit` to check"
    )
    vectors: tuple[tuple[str, str], ...] | None = _option(
        EQUIVALENCE, None, _vectors, "P,Q=R", "compare these vectors at every position"
    )
    next_symbols: bool = _option(
        EQUIVALENCE, False, _switch, None, "the left side predicts the right side's next symbols"
    )
    greedy: bool = _option(
        EQUIVALENCE, False, _switch, None, "the left side's greatest logit is a legal next token"
    )
    horizon: int | None = _option(
        EQUIVALENCE, None, _count, "N", "how long a counting language's words may be, for viability"
    )

    @staticmethod
    def of(given: Mapping[str, object], group: int) -> Options:
        """Check a caller's options, which may be values or their text. None means the default."""
        known = {
            option.name: option for option in fields(Options) if option.metadata["group"] <= group
        }
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in known:
                raise InputError(f"{name} is not an option here", _hint(name, known))
            try:
                if value is not None:
                    values[name] = known[name].metadata["read"](value)
            except ValueError as wanted:
                raise InputError(f"the option {name} takes {wanted}{_shown(value)}") from None
        if values.get("cross_check") and values.get("engine", "auto") != "auto":
            raise InputError("a cross-check runs two engines", "leave out the option engine")
        if len(asked := [name for name in QUESTIONS if values.get(name)]) > 1:
            raise InputError(f"{' and '.join(asked)} ask different questions", "give only one")
        return Options(**values)

    @property
    def outputs(self) -> list[str]:
        """The files that a check is to write."""
        return [path for path in (self.emit, self.certificate) if path is not None]

    def keywords(self, group: int) -> dict[str, Any]:
        """Those of these options that the calls of a group take."""
        taken = (option.name for option in fields(Options) if option.metadata["group"] <= group)
        return {name: getattr(self, name) for name in taken}


def _shown(value: object) -> str:
    return f", not {value!r:.60}" if isinstance(value, str | float) else ""


def _hint(name: str, known: Collection[str]) -> str:
    return suggestion(name, known) or f"the options are {', '.join(known)}"
