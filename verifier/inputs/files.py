"""Reading inputs and writing outputs."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO, TypeAlias, cast

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.options import READING, Options
from starfree.inputs.alphabets import signature_of
from starfree.languages.spec import Spec
from starfree.languages.syntax.retyping import read_retyped
from starfree.languages.syntax.source import Source
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.ltl.formula import Temporal
    from starfree.languages.ltl.unbound import UnboundFormula

Path: TypeAlias = str | os.PathLike[str]

KINDS = {
    "brasp": (".brasp",),
    "fo": (".fo",),
    "ltl": (".ltl", ".ltlf", ".pltl"),
    "re": (".re",),
    "dfa": (".json",),
    "transformer": (".safetensors",),
}
STANDARD_INPUT = "<stdin>"
_PICKLES = (".pt", ".pth", ".bin", ".pkl", ".pickle", ".ckpt")


@dataclass(frozen=True)
class RawInput:
    """The content of an input, not yet parsed."""

    kind: str
    name: str
    content: str | bytes


Input: TypeAlias = Spec | RawInput | Path  # a string is a path, or KIND:TEXT


def load(path: Path, **options: object) -> Spec:
    """Read a file, whose extension gives its kind.

    The options are `alphabet`, `props`, `at`, `next` and `dialect`.
    """
    return load_raw(_read_file(path), options)


def parse(text: str | bytes, kind: str, **options: object) -> Spec:
    """Read text, or a transformer's bytes, of the given kind. The options are those of `load`."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind", f"the kinds are {', '.join(KINDS)}")
    if not isinstance(text, str | bytes):
        raise InputError(f"there is no text to parse in a {type(text).__name__}")
    return load_raw(RawInput(kind, f"<{kind}>", text), options)


def save(value: Spec | str, path: Path) -> None:
    """Write an input, or the text that `convert` returned. The file is whole or left as it was."""
    if not isinstance(value, Spec | str):
        raise InputError(f"a {type(value).__name__} cannot be saved")
    if isinstance(value, Spec):
        require_extension(_name(path), value.kind)
        write_file(path, value.content(Budget()))
    else:
        write_file(path, value.encode(errors="backslashreplace"))


def read(given: Input, options: Options, budget: Budget) -> Spec:
    return read_together([given], options, budget)[0]


def read_together(
    inputs: Sequence[Input], options: Options, budget: Budget, beside: Sequence[Spec] = ()
) -> tuple[Spec, ...]:
    """The sides of one check. An LTL formula takes part of its meaning from the other inputs."""
    return _bound([_parse(given, options, budget) for given in inputs], beside, options, budget)


def read_alone(given: Input, options: Options, budget: Budget) -> Spec:
    """An input that is compared with no other, so that `alphabet` becomes its own."""
    return _narrowed(read(given, options, budget), options)


def load_raw(unread: RawInput, given: Mapping[str, object]) -> Spec:
    """As `read_alone`, but an LTL formula keeps its draft for the checks that it will be in."""
    options = Options.of(given, READING)
    with Budget() as budget:
        parsed = _parse(unread, options, budget)
        (spec,) = _bound([parsed], (), options, budget)
    if not isinstance(parsed, Spec):
        spec = replace(cast("Temporal", spec), draft=parsed)
    return _narrowed(spec, options)


def _narrowed(spec: Spec, options: Options) -> Spec:
    return spec.over(signature_of([spec], options).symbols) if options.alphabet else spec


def _parse(given: Input, options: Options, budget: Budget) -> Spec | UnboundFormula:
    if isinstance(given, Spec):
        return given.reopened(options, budget)
    unread = fetch(given)
    require_room_to_import("numpy" if unread.kind == "transformer" else "lark")
    reader = import_module(f"starfree.languages.{unread.kind}.reader")
    if unread.kind != "transformer":
        source = Source.of(unread.name, unread.content)
        parsed = read_retyped(source, unread.kind, lambda text: reader.read(text, options, budget))
    elif isinstance(unread.content, bytes):
        parsed = reader.read(unread.name, unread.content, budget)
    else:
        raise InputError("a transformer is not text", "give the path of its .safetensors file")
    return parsed.read_with(options) if isinstance(parsed, Spec) else cast("UnboundFormula", parsed)


def _bound(
    parsed: Sequence[Spec | UnboundFormula],
    beside: Sequence[Spec],
    options: Options,
    budget: Budget,
) -> tuple[Spec, ...]:
    specs = tuple(side for side in parsed if isinstance(side, Spec))
    if len(specs) == len(parsed):
        return specs
    from starfree.languages.ltl.binding import bind_together

    return bind_together(parsed, beside, options, budget)


def fetch(given: RawInput | Path) -> RawInput:
    if isinstance(given, RawInput):
        return given
    if isinstance(given, str):
        kind, colon, text = given.partition(":")
        if colon and kind in KINDS:
            return RawInput(kind, f"<{kind}>", text)
    return _read_file(given)


def read_stream(stream: BinaryIO, kind: str) -> bytes:
    """Enough of a stream to read it, or to see that it is past the limit."""
    limit = input_limits.WEIGHT_BYTES if kind == "transformer" else input_limits.TEXT_BYTES
    content = io.BytesIO()
    while content.tell() <= limit and (block := stream.read(2**20)):  # `read` allocates all it may
        content.write(block)
    return content.getvalue()


def _name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected an input or a path, not a {type(path).__name__}")
    return os.fsdecode(path)


def kind_of(name: str) -> str | None:
    return next((kind for kind, ends in KINDS.items() if name.lower().endswith(ends)), None)


def _read_file(path: Path) -> RawInput:
    name = _name(path)
    kind = kind_of(name)
    if kind is None and name.lower().endswith(_PICKLES):
        hint = "starfree.weights.build and starfree.torch write .safetensors files"
        raise InputError("a file of this name is a pickle, and is never opened", hint, name)
    if kind is None:
        extensions = ", ".join(end for ends in KINDS.values() for end in ends)
        hint = f"an input is a file ({extensions}) or KIND:TEXT ({', '.join(KINDS)})"
        raise InputError("cannot tell what kind of input this is", hint, name[:200] or '""')
    try:
        with open(name, "rb") as file:
            return RawInput(kind, name, read_stream(file, kind))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {_cause(error)}", _similar(name), name) from None


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def _similar(name: str) -> str | None:
    with suppress(OSError, ValueError):
        if not os.path.exists(name):
            return suggestion(os.path.basename(name), os.listdir(os.path.dirname(name) or "."))
    return None


def require_extension(name: str, kind: str) -> None:
    """Refuse a file name under which the content would later be read as another kind."""
    if (named := kind_of(name)) not in (None, kind):
        raise InputError(f"this name is for a {named} file, and the content is {kind}", path=name)


def require_not_input(output: str, inputs: Iterable[object]) -> None:
    for given in inputs:
        path = given.name if isinstance(given, Spec) else given
        if isinstance(given, RawInput) and given.name == STANDARD_INPUT:
            path = 0  # which the shell may have redirected from a file
        with suppress(OSError, ValueError):
            is_file = isinstance(path, int | str | os.PathLike) and os.path.isfile(path)
            if is_file and os.path.samefile(output, cast("int | Path", path)):
                raise InputError("this is an input, and will not be written over", path=output)


def write_file(path: Path, content: bytes) -> None:
    name = _name(path)
    try:
        if os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device
            with open(name, "wb") as file:
                file.write(content)
        else:
            _replace(os.path.realpath(name), content)
    except (OSError, ValueError) as error:
        folder = os.path.dirname(name)
        hint = f"make the folder {folder} first" if folder and not os.path.exists(folder) else None
        raise InputError(f"cannot be written: {_cause(error)}", hint, name) from None


def _replace(target: str, content: bytes) -> None:
    if os.path.exists(target) and not os.access(target, os.W_OK):  # a rename would not ask
        raise PermissionError("the file is read-only")
    draft = os.path.join(os.path.dirname(target), f".starfree-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(draft, os.stat(target).st_mode)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
