"""Inputs and options as messages, and back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.options import READING, Options
from starfree.inputs.files import Input, load_raw
from starfree.inputs.raw import RawInput
from starfree.inputs.records import as_raw
from starfree.service.enums import number_of, word_of
from starfree.v1 import verifier_pb2 as pb

# Two sides and an assumption, each of which may be far enough past its limit to be refused for it.
MESSAGE_BYTES = 3 * (input_limits.WEIGHT_BYTES + 2**21)

_LARGEST = 2**64 - 1


class Label(str):
    """The name of an input, which tells an error's side even if two inputs are named alike."""

    side: pb.Side


def legible(text: str) -> str:
    """A message's strings are UTF-8, and a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class WireInput(RawInput):
    """An input as it travels."""

    load_options: Options | None = None

    @staticmethod
    def of(given: Input) -> WireInput:
        if isinstance(given, WireInput):
            return given
        raw, loaded = as_raw(given)
        return WireInput(raw.kind, raw.name, raw.content, loaded)

    def opened(self) -> Input:
        """This may take long, and so is a worker's business."""
        if self.load_options is None:
            return self
        return load_raw(self, self.load_options.keywords(READING))


def write_input(given: WireInput) -> pb.Input:
    message = pb.Input(kind=number_of(pb.Kind.DESCRIPTOR, given.kind), name=legible(given.name))
    if isinstance(given.content, bytes):
        message.data = given.content
    elif given.content == legible(given.content):
        message.text = given.content
    else:
        message.data = given.content.encode(errors="surrogatepass")  # for the reader to point at
    if given.load_options is not None:
        message.load_options.CopyFrom(write_options(given.load_options, READING))
    return message


def read_input(message: pb.Input, side: pb.Side) -> WireInput:
    name = Label(message.name or f"<{word_of(pb.Side.DESCRIPTOR, side)}>")
    name.side = side
    try:
        require_known(message)
        if (content := message.WhichOneof("content")) is None:
            raise InputError("this input is missing", "give its kind, and text or data")
        loaded = message.HasField("load_options")
        return WireInput(
            word_of(pb.Kind.DESCRIPTOR, message.kind),
            name,
            getattr(message, content),
            read_options(message.load_options, READING) if loaded else None,
        )
    except InputError as error:
        raise InputError(error.message, error.hint, name) from None


def write_options(options: Options, group: int) -> pb.Options:
    """Each option goes in the field of its name. The limits are always sent."""
    values: dict[str, Any] = {}
    for name, value in options.keywords(group).items():
        field = pb.Options.DESCRIPTOR.fields_by_name[name]
        if value is None or (value == getattr(Options, name) and not field.has_presence):
            continue
        if name == "assume":
            value = write_input(WireInput.of(value))
        elif name == "vectors":
            value = [pb.VectorPair(left=left, right=right) for left, right in value]
        elif name == "emit":
            value = _format(value)
        elif name == "certificate":
            value = True
        elif field.enum_type is not None:
            value = number_of(field.enum_type, value)
        elif field.type == field.TYPE_UINT64:
            value = min(value, _LARGEST)
        values[name] = value
    return pb.Options(**values)


def read_options(message: pb.Options, group: int) -> Options:
    require_known(message, *message.vectors)
    values = {}
    for field, value in message.ListFields():
        if field.name == "assume":
            value = read_input(value, pb.SIDE_ASSUMPTION)
        elif field.name == "vectors":
            value = [(pair.left, pair.right or pair.left) for pair in value]
        elif field.name == "emit":  # a check takes the format from a name
            value = f"question.{word_of(field.enum_type, value)}"
        elif field.name == "certificate":  # no file has this name: it goes into the response
            value = field.name
        elif field.enum_type is not None:
            value = word_of(field.enum_type, value)
        values[field.name] = value
    return Options.of(values, group)


def require_known(*messages: Any) -> None:
    """A later client's field may change the question, so it cannot be passed over."""
    for message in messages:
        if len(unknown := UnknownFieldSet(message)):
            problem = f"field {unknown[0].field_number} of {message.DESCRIPTOR.name} is not known"
            raise InputError(problem, "the server may be older than the client")


def _format(path: str) -> Any:
    formats = {f".{word_of(pb.Emit.DESCRIPTOR, k)}": k for k in pb.Emit.values() if k}
    if (suffix := PurePath(path).suffix.lower()) not in formats:
        raise InputError(f"a question is written as {', '.join(formats)}", path=path)
    return formats[suffix]
