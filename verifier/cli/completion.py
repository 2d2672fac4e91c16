"""Scripts that let a shell complete commands, options, their values and file names."""

from __future__ import annotations

import re

import shtab

from starfree.cli.parser import Parser

_FILES = ("A", "B", "FILE", "MANIFEST", "SPEC")


def completion(parser: Parser, shell: str) -> str:
    """The parser is changed, and is then good for nothing else."""
    for action in (action for command in parser.commands for action in command.arguments):
        if action.metavar in _FILES or action.metavar == "DIR":
            vars(action)["complete"] = shtab.FILE if action.metavar in _FILES else shtab.DIRECTORY
        elif re.fullmatch(r"\w+(\|\w+)+", str(action.metavar)):
            action.choices = str(action.metavar).split("|")
    return f"{shtab.complete(parser, shell)}\n"
