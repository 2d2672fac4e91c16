"""Optional packages."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from starfree.core.errors import InputError


def require_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        message = f"{purpose} needs the package {module}"
        raise InputError(
            message, f"install starfree with the extra `{extra}`, as starfree[{extra}]"
        ) from None
