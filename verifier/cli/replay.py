"""The `run` commands that show a counterexample again."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from starfree.core import input_limits
from starfree.core.names import BOS_AND_EOS, spelled
from starfree.core.options import UNUSED_TOKEN, Options
from starfree.core.words import keeping_props, write_word
from starfree.inputs.files import Input
from starfree.inputs.kinds import BINARY_KINDS, kind_of
from starfree.inputs.raw import RawInput, fetch
from starfree.languages.syntax.retyping import read_retyped
from starfree.languages.syntax.source import Source
from starfree.results import Result
from starfree.results.reading import Reading


def replay_commands(result: Result, inputs: Sequence[Input], options: Options) -> list[str]:
    found = result.counterexample
    assert found is not None
    commands = []
    readings = [record.reading for record in result.inputs]
    sides = zip(inputs, result._context.letters, readings, strict=True)
    for given, (alphabet, own), reading in sides:
        if isinstance(given, RawInput) and given.kind in BINARY_KINDS:
            given = f"{given.kind}:-"
        elif isinstance(given, RawInput):
            given = f"{given.kind}:{Source.of(given.name, given.content).verbatim().text}"
        given = _declaring(own, given)
        word = keeping_props(found, own)
        path = f"./{given}" if str(given).startswith("-") else str(given)
        words = ["starfree", "run", path, write_word(word, alphabet)]
        symbols, props, settings = set[str](), options.props, ["at"]
        if path.startswith("ltl:") or kind_of(path) == "ltl":  # its atoms depend on the check
            symbols, props, settings = set(result.alphabet), own, ["at", "next", "dialect"]
        elif path.startswith(("re:", "dfa:")) or kind_of(path) in ("re", "dfa"):
            settings = ["dialect"]
        # A side that does not know of a long symbol would split it into letters.
        if symbols or {symbol for symbol in word.symbols if len(symbol) > 1}.difference(alphabet):
            symbols.update(alphabet, word.symbols)
            words += ["--alphabet", ",".join(map(spelled, sorted(symbols)))]
        if props:
            words += ["--props", ",".join(map(spelled, props))]
        if reading:
            settings = []
            if path == "onnx:-" or kind_of(path) == "onnx" or os.path.isdir(path):
                words += _reading_flags(reading, options)
            words += ["--at", reading.at] * (options.at == reading.at)
        for name in settings:
            if value := getattr(options, name):
                words += [f"--{name}", value]
        commands.append(" ".join(map(_quoted, words)))
    return commands


def _reading_flags(reading: Reading, options: Options) -> list[str]:
    """Those that this model followed. Others may have been for the other side."""
    flags = ["--append-eos"] * (options.append_eos and reading.eos)
    if options.tokens:
        names = (t if t in (UNUSED_TOKEN, BOS_AND_EOS) else spelled(t) for t in options.tokens)
        flags.append(f"--tokens={','.join(names)}")
    elif len(reading.tokens) > input_limits.SYMBOLS and options.alphabet:
        flags += ["--alphabet", ",".join(map(spelled, options.alphabet))]
    # A question about next symbols says that the outputs are tokens, and `run` asks none.
    unsaid = reading.outputs == "tokens" and (reading.eos or reading.accept is None)
    return flags + ["--read", reading.outputs] * (unsaid or options.read == reading.outputs)


def _declaring(props: Sequence[str], given: Input) -> Input:
    """The input, or its text with one more header if its own would hide `--props`."""
    inline = str(given).startswith("ltl:")
    if not props or not (inline or (kind_of(str(given)) == "ltl" and os.path.isfile(str(given)))):
        return given
    from starfree.languages.ltl.reader import declared_props

    unread = fetch(str(given))
    source = Source.of(unread.name, unread.content)
    declared = read_retyped(source, "ltl", declared_props)
    missing = [spelled(prop) for prop in props if prop not in declared]
    return f"ltl:props {' '.join(missing)}\n{source.text}" if declared and missing else given


def _quoted(argument: str) -> str:
    """One argument for any POSIX shell, on one line, with no control character in it.

    The shell drops the line feeds at the end of such an argument, which no reader needs.
    """
    if argument.isprintable():
        return shlex.quote(argument)
    escaped = "".join(c if c.isprintable() and c not in "\\'" else _escape(c) for c in argument)
    return f"\"$(printf %b '{escaped}')\""


def _escape(character: str) -> str:
    if character == "\n":
        return "\\n"
    return "".join(f"\\0{byte:03o}" for byte in character.encode("utf-8", "surrogateescape"))
