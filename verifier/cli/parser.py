"""The parser of the command line, and of each command."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from starfree.core.errors import printable


class Parser(argparse.ArgumentParser):
    """Gives a hint with each error, and lists its arguments for the shells' completion."""

    def __init__(self, **settings: Any) -> None:
        self.arguments: list[argparse.Action] = []
        self.commands: list[Parser] = []
        super().__init__(allow_abbrev=False, **settings)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        self.arguments.append(super().add_argument(*names, **settings))
        return self.arguments[-1]

    def section(self, title: str) -> Callable[..., None]:
        """An `add_argument` whose arguments are listed under this title in the help."""
        add = self.add_argument_group(title).add_argument
        return lambda *names, **settings: self.arguments.append(add(*names, **settings))

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments") and " -" not in message:
            hint = "\nhint: a word or a text with spaces goes in quotes, as in 'a b'"
        else:
            hint = f"\nhint: see `{self.prog} --help`"
        super().error(printable(message) + hint)
