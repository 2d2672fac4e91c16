"""How symbols and propositions are spelled: plain names, and quoted ones."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from unicodedata import normalize

from starfree.core.errors import InputError

NAME = r"[\w?']++"
QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
MARKERS = ("BOS", "EOS")
BOS_AND_EOS = "BOS+EOS"  # the name of a token id that has both roles

_PLAIN = re.compile(NAME)
_LISTED = 12  # names that a message spells out


def is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None


def unused_token(number: int) -> str:
    """The name of a token id that is neither a symbol nor a marker."""
    return f"id {number}"


def is_unused_token(name: str) -> bool:
    return name.startswith("id ") and name[3:].isdecimal()


def quoted(name: str) -> str:
    """The name in quotes, with the escapes of JSON for whatever is not printable."""
    legible = json.dumps(name, ensure_ascii=False)
    # After an escape, a raw accent would be composed with the escape's last letter.
    return legible if name.isprintable() and "\\" not in legible else json.dumps(name)


def spelled(name: str) -> str:
    """The name, quoted if it has to be."""
    return name if is_plain(name) else quoted(name)


def unquoted(text: str, compose: bool = True) -> str:
    """The name that a plain or quoted spelling stands for."""
    if text.startswith('"'):
        try:
            text = json.loads(text, strict=False)
        except ValueError:
            hint = r"the escapes are \", \\, \n, \t and \uXXXX"
            raise InputError("this quoted name has an unknown escape", hint) from None
    return checked(text, compose)


def checked(name: object, compose: bool = True) -> str:
    """The name, if it can be one, and by default in composed form."""
    if not isinstance(name, str) or not name:
        raise InputError(f"a name is a string of at least one character, not {name!r}")
    if not name.isascii() and any("\ud800" <= c <= "\udfff" for c in name):
        raise InputError(f"the name {quoted(name)} is not valid Unicode")
    return normalize("NFC", name) if compose else name


def listed(names: Iterable[str]) -> str:
    """A set of names, for a message."""
    ordered = sorted(names)
    more = [f"and {len(ordered) - _LISTED} more"] if len(ordered) > _LISTED else []
    return "{" + ", ".join([*map(spelled, ordered[:_LISTED]), *more]) + "}"


def straightened(text: str) -> str:
    """The text with “a name” in straight quotes. A curly quote that opens no name is a symbol."""
    if text.isascii():
        return text
    curly = rf'{QUOTED}|[“„](\w[^"“”„]*+)[“”]'
    return re.sub(curly, lambda match: f'"{match[1]}"' if match[1] else match[0], text)


def split_names(text: str) -> tuple[str, ...]:
    """The names in a list such as `a,b,"c d"`."""
    names = []
    for match in re.finditer(rf'({QUOTED}|[^\s,"]+)|"', straightened(text)):
        if match[1] is None:
            raise InputError(f"a quote is not closed in {text}", r'the symbol " is written "\""')
        names.append(unquoted(match[1]))
    return tuple(names)


class Namer:
    """Hands out names that are all different."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(taken, 1)

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name
