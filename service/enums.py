"""The library's words as the values of enums: "weak" is NEXT_WEAK."""

from __future__ import annotations

from typing import Any

from starfree.core.errors import InputError


def number_of(enum: Any, word: str) -> Any:
    """`enum` is a descriptor."""
    return enum.values_by_name[f"{enum.name}_{word}".upper()].number


def word_of(enum: Any, number: int) -> str:
    """Refuses the zero value, and those of a later version."""
    if not number or number not in enum.values_by_number:
        problem = f"{number} is not known" if number else "is not set"
        known = ", ".join(value.name for value in enum.values if value.number)
        raise InputError(f"the {enum.name.lower()} {problem}", f"it is one of {known}")
    name: str = enum.values_by_number[number].name
    return name.partition("_")[2].lower()
