"""The parser of the command line, and of each command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from starfree.core.errors import printable


class Parser(argparse.ArgumentParser):
    """Gives a hint with each error, and lists its arguments for the shells' completion."""

    def __init__(self, formatter_class: Any = argparse.HelpFormatter, **settings: Any) -> None:
        self._for_help = formatter_class
        self.arguments: list[argparse.Action] = []
        self.commands: list[Parser] = []
        # argparse makes a formatter for each argument, and is slow to find the terminal's width.
        of_any_width = partial(formatter_class, width=80)
        super().__init__(allow_abbrev=False, formatter_class=of_any_width, **settings)

    def format_help(self) -> str:
        self.formatter_class = self._for_help
        return super().format_help()

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        self.arguments.append(super().add_argument(*names, **settings))
        return self.arguments[-1]

    def section(self, title: str) -> Callable[..., None]:
        """An `add_argument` whose arguments are listed under this title in the help."""
        add = self.add_argument_group(title).add_argument
        return lambda *names, **settings: self.arguments.append(add(*names, **settings))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A list of tokens may start with the dash of an unused id, and is no flag."""
        words = list(sys.argv[1:] if args is None else args)
        for k in reversed(range(1, len(words))):
            if words[k - 1] == "--tokens" and words[k].startswith("-,"):
                words[k - 1 : k + 1] = [f"--tokens={words[k]}"]
        known, extra = super().parse_known_args(words, namespace)
        if extra:  # refused here, or the error would not show the usage of the command
            self.error(f"unrecognized arguments: {' '.join(extra)}", self._hint_on(extra[0]))
        return known, extra

    def _hint_on(self, argument: str) -> str | None:
        if not argument.startswith("-"):
            return "a word or a text with spaces goes in quotes, as in 'a b', and a list is a,b"
        typed = _letters(argument.partition("=")[0])
        flags = (flag for action in self.arguments for flag in action.option_strings)
        meant = [flag for flag in flags if _letters(flag).startswith(typed)]
        return f"did you mean {meant[0]}?" if len(meant) == 1 else None

    def error(self, message: str, hint: str | None = None) -> NoReturn:
        super().error(f"{printable(message)}\nhint: {hint or f'see `{self.prog} --help`'}")


def _letters(flag: str) -> str:
    return flag.replace("-", "").replace("_", "").lower()


def whole(least: int, most: int = 10**6) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"takes a whole number from {least} to {most:,}")
        return int(text)

    return read
