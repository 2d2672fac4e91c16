"""`load`, `parse` and `save`, and the step from an input's content to a `Spec`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias, cast

from starfree.core.errors import InputError
from starfree.core.options import READING, Options
from starfree.inputs.alphabets import signature_of
from starfree.inputs.kinds import BINARY_KINDS, INPUT_KINDS, require_extension
from starfree.inputs.raw import Path, RawInput, fetch, path_name, read_file
from starfree.inputs.records import origins, remember_origin
from starfree.inputs.writing import write_file
from starfree.languages.spec import Spec
from starfree.languages.syntax.retyping import read_retyped
from starfree.languages.syntax.source import Source
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.ltl.formula import Temporal
    from starfree.languages.ltl.unbound import UnboundFormula

Input: TypeAlias = Spec | RawInput | Path  # a string is a path, or KIND:TEXT

_FLOAT32_BYTES = 4
_PLACED_BY_OPTION = ("brasp", "ltl")  # the other kinds that `--at` is for


def load(path: Path, **options: object) -> Spec:
    """Read a file, whose extension gives its kind.

    The options are `alphabet`, `props`, `at`, `next` and `dialect`, and for a model `tokens`,
    `append_eos` and `read`.
    """
    return _loaded(read_file(path), options)


def parse(text: str | bytes, kind: str, **options: object) -> Spec:
    """Read text, or a model's bytes, of the given kind. The options are those of `load`."""
    if not isinstance(kind, str) or kind not in INPUT_KINDS:
        raise InputError(f"{kind!r} is not a kind", f"the kinds are {', '.join(INPUT_KINDS)}")
    if not isinstance(text, str | bytes):
        raise InputError(f"there is no text to parse in a {type(text).__name__}")
    return _loaded(RawInput(kind, f"<{kind}>", text), options)


def _loaded(raw: RawInput, options: Mapping[str, object]) -> Spec:
    spec = load_raw(raw, options)
    _require_followed([spec], origins[spec].options)
    return spec


def save(value: Spec | str, path: Path) -> None:
    """Write an input, or the text that `convert` returned. The file is whole or left as it was."""
    if not isinstance(value, Spec | str):
        raise InputError(f"a {type(value).__name__} cannot be saved")
    if isinstance(value, Spec):
        require_extension(path_name(path), value.kind)
    write_file(path, file_content(value))


def file_content(value: Spec | str) -> bytes:
    if isinstance(value, Spec):
        return value.content(Budget())
    return value.encode(errors="backslashreplace")


def read(given: Input, options: Options, budget: Budget) -> Spec:
    specs = read_as_given([given], options, budget)
    _require_followed(specs, options)
    return specs[0]


def read_together(
    inputs: Sequence[Input], options: Options, budget: Budget, beside: Sequence[Spec] = ()
) -> tuple[Spec, ...]:
    """The sides of one check, unless an option is not followed or a model is too large."""
    require_time_to_unpack(inputs, budget)
    specs = read_as_given(inputs, options, budget, beside)
    if beside or options.assume is None:  # or else the assumption is still to come
        _require_followed((*beside, *specs), options)
    for spec in specs:
        spec.require_time(budget)
    return specs


def _require_followed(inputs: Sequence[Spec], options: Options) -> None:
    """Refuse an option about the reading that none of a call's inputs follows."""
    readings = {spec: reading for spec in inputs if (reading := spec.reading)}
    if not readings:
        return
    placed = any(spec.kind in _PLACED_BY_OPTION for spec in inputs)
    followed = {
        "at": placed or any(r.at == options.at for r in readings.values()),
        "append_eos": any(r.eos for r in readings.values()),
        "read": any(r.outputs == options.read for r in readings.values()),
    }
    spec, reading = next(iter(readings.items()))
    for name in followed:
        if (value := getattr(options, name)) and not followed[name]:
            flag = f"--{name.replace('_', '-')}" + f" {value}" * isinstance(value, str)
            message = f"{flag} cannot be followed: this model {reading}"
            raise InputError(message, "leave the option out", spec.name)


def require_time_to_unpack(inputs: Sequence[Input], budget: Budget) -> None:
    """Give up early on a folder that is too large, since even to unpack or send it takes long."""
    for raw in inputs:
        if isinstance(raw, RawInput) and _is_folder(raw):
            from starfree.models.transformer import require_time_for

            require_time_for(raw.name, len(raw.content) // _FLOAT32_BYTES, budget)


def _is_folder(raw: RawInput) -> bool:
    if raw.kind != "transformer" or not isinstance(raw.content, bytes):
        return False
    from starfree.models.importers.folder import is_packed

    return is_packed(raw.content)


def read_as_given(
    inputs: Sequence[Input], options: Options, budget: Budget, beside: Sequence[Spec] = ()
) -> tuple[Spec, ...]:
    """Inputs that belong together: an LTL formula takes part of its meaning from the others."""
    specs = _bound([_parse(given, options, budget) for given in inputs], beside, options, budget)
    symbols = {symbol for spec in (*specs, *beside) for symbol in spec.vocabulary.symbols}
    return tuple(spec.among(options.alphabet or symbols) for spec in specs)


def read_alone(given: Input, options: Options, budget: Budget) -> Spec:
    """An input that is compared with no other, so that `alphabet` becomes its own."""
    return _narrowed(read(given, options, budget), options)


def load_raw(raw: RawInput, given: Mapping[str, object]) -> Spec:
    """As `read_alone`, but an LTL formula keeps its unbound form for later checks."""
    options = Options.of(given, READING)
    with Budget() as budget:
        parsed = _parse(raw, options, budget)
        (spec,) = _bound([parsed], (), options, budget)
    if not isinstance(parsed, Spec):
        spec = replace(cast("Temporal", spec), unbound=parsed)
    return remember_origin(_narrowed(spec, options), raw, options)


def _narrowed(spec: Spec, options: Options) -> Spec:
    return spec.over(signature_of([spec], options).symbols) if options.alphabet else spec


def _parse(given: Input, options: Options, budget: Budget) -> Spec | UnboundFormula:
    if isinstance(given, Spec):
        return given.reopened(options, budget)
    raw = fetch(given)
    require_room_to_import("numpy" if raw.kind in BINARY_KINDS else "lark")
    if raw.kind == "onnx":
        from starfree.models.blackbox import onnx

        return onnx.read(raw.name, raw.content, options, budget).read_with(options)
    if _is_folder(raw):
        from starfree.models.importers import huggingface

        content = cast("bytes", raw.content)
        return huggingface.read(raw.name, content, options, budget).read_with(options)
    if raw.kind != "transformer":
        reader = import_module(f"starfree.languages.{raw.kind}.reader")
        source = Source.of(raw.name, raw.content)
        parsed = read_retyped(source, raw.kind, lambda text: reader.read(text, options, budget))
    elif isinstance(raw.content, bytes):
        from starfree.models.format.reader import read as read_weights

        parsed = read_weights(raw.name, raw.content, budget)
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
