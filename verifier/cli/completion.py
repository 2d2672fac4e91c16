"""Scripts that let a shell complete commands, options, their values and file names."""

from __future__ import annotations

import argparse
import re

SHELLS = ("bash", "zsh", "fish")

_FILES = ("A", "B", "FILE", "MANIFEST", "SPEC")


def completion(parser: argparse.ArgumentParser, shell: str) -> str:
    """The parser is changed, and is then good for nothing else."""
    import shtab

    (commands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    for action in (action for command in commands.choices.values() for action in command._actions):
        if action.metavar in _FILES or action.metavar == "DIR":
            vars(action)["complete"] = shtab.FILE if action.metavar in _FILES else shtab.DIRECTORY
        elif re.fullmatch(r"\w+(\|\w+)+", str(action.metavar)):
            action.choices = str(action.metavar).split("|")
    return f"{shtab.complete(parser, shell)}\n"
