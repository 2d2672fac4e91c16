"""A PyTorch module for starfree's transformers: load one, run it, train it and save it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self, TypeAlias

from starfree.core import input_limits
from starfree.core.errors import Error, InputError
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.inputs import files
from starfree.inputs.kinds import require_extension
from starfree.inputs.raw import Path, RawInput, fetch
from starfree.inputs.writing import write_file
from starfree.languages.spec import Spec
from starfree.languages.transformer import model
from starfree.languages.transformer.layout import FORMAT, Layout
from starfree.languages.transformer.metadata import read_layout
from starfree.languages.transformer.tensors import assemble
from starfree.runtime.budget import Budget
from starfree.weights.arrays import floats


class _TorchMissing(Error, ImportError):
    """An `ImportError` too, so that the usual guard of an optional import catches it."""


try:
    import safetensors.torch
    import torch
    from torch import Tensor, nn

    from starfree.torch.layers import Head, Layer, Linear, LookupTable, Mode
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise _TorchMissing(
        "starfree.torch needs PyTorch: install the extra starfree[torch]", name="torch"
    ) from None

__all__ = ["Batch", "Transformer", "sinusoids"]

_Words: TypeAlias = Iterable[str | Sequence[str] | Word]
_NAME = "<torch>"
_DTYPES = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}


@dataclass(frozen=True, eq=False)
class Batch:
    """Words that `Transformer.encode` has checked and padded. It has no public members."""

    _reading: object  # a batch suits every model that reads words the same way
    _rows: Tensor  # words × positions, markers included
    _props: Tensor  # words × positions × propositions
    _counts: Tensor  # of the positions of each word


class Transformer(nn.Module):
    """A masked hard-attention transformer. Its parameters are named as the file's tensors are.

    The constructor makes a fresh one, with weights from torch's random generator. `layers` has a
    list of (mask, tie) for each layer. `hidden` is the width of each block, or 0 for no blocks.
    `periods` adds the frozen tables of `sinusoids`, and `max_length` a learned absolute table for
    words up to that length. The other keywords are the keys of the file's metadata.
    """

    def __init__(
        self,
        alphabet: Sequence[str],
        *,
        width: int,
        hidden: int,
        layers: Sequence[Sequence[tuple[str, str]]],
        bos: bool = False,
        eos: bool = False,
        at: str = "last",
        accept: str = ">0",
        props: Sequence[str] = (),
        periods: Sequence[int] = (),
        max_length: int | None = None,
        outputs: Sequence[str] = ("Y",),
    ) -> None:
        super().__init__()
        _require_count(width, "width", 1)
        _require_count(hidden, "hidden", 0)
        tables = sinusoids(periods, width)
        positions = [{"kind": "periodic", "first": 0}] * len(tables)
        if max_length is not None:
            _require_count(max_length, "max_length", 1)
            tables.append(torch.randn(bool(bos) + max_length + bool(eos), width))
            positions.append({"kind": "absolute", "first": 0 if bos else 1})
        try:
            heads = [[{"mask": mask, "tie": tie} for mask, tie in layer] for layer in layers]
        except (TypeError, ValueError):
            hint = 'two layers of one head are [[("j<i", "rightmost")], [("1", "leftmost")]]'
            raise InputError(
                "layers must have a list of (mask, tie) for each layer", hint
            ) from None
        entry = {
            "format": FORMAT,
            "alphabet": alphabet,
            "accept": accept,
            "layers": [{"heads": layer} for layer in heads],
            "bos": bos,
            "eos": eos,
            "at": at,
            "props": props,
            "positions": positions,
            "outputs": outputs,
        }
        layout = read_layout(entry)
        tensors = _fresh(layout, width, hidden)
        tensors |= {f"positions.{k}.weight": table for k, table in enumerate(tables)}
        self._adopt(_assembled(layout, tensors))
        self.positions[: len(periods)].requires_grad_(False)

    @classmethod
    def load(cls, source: Spec | Path) -> Self:
        """The module for a file or a `Spec`: in float64 if any tensor is, and else in float32."""
        given = source if isinstance(source, Spec) else fetch(source)
        if given.kind != "transformer":
            hint = 'starfree.convert(spec, "transformer") compiles one'
            raise InputError(f"this is {given.kind}, and not a transformer", hint, given.name)
        spec = files.read(given, Options(), Budget())
        assert isinstance(spec, model.Transformer)
        module = cls.__new__(cls)
        nn.Module.__init__(module)
        module._adopt(spec)
        if isinstance(given, RawInput) and isinstance(content := given.content, bytes):
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            module._metadata = header.pop("__metadata__")
            module._stored = {name: _DTYPES[entry["dtype"]] for name, entry in header.items()}
        return module

    def _adopt(self, spec: model.Transformer) -> None:
        layout = spec.layout
        tensors = {name: torch.tensor(array) for name, array in spec.tensors.items()}
        self._origin = spec  # it reads words; its weights are not kept up to date
        self._metadata = {"starfree": str(spec).strip()}
        self._stored = {name: tensor.dtype for name, tensor in tensors.items()}
        if torch.float64 in self._stored.values():
            tensors = {name: tensor.double() for name, tensor in tensors.items()}
        self.embedding = LookupTable(tensors, "embedding")
        self.positions = nn.ModuleList(
            LookupTable(tensors, f"positions.{k}") for k in range(len(layout.positions))
        )
        self.props = LookupTable(tensors, "props") if layout.props else None
        self.layers = nn.ModuleList(
            Layer(tensors, f"layers.{k}", layer.heads) for k, layer in enumerate(layout.layers)
        )
        self.output = Linear(tensors, "output")

    def to_spec(self) -> Spec:
        """A copy of the present weights, for the checks and for `starfree.run`."""
        return _assembled(self._origin.layout, self._tensors())

    def save(self, path: Path) -> None:
        """Write the present weights, with the metadata that the module was loaded with."""
        tensors = self._tensors()
        _assembled(self._origin.layout, tensors)  # refuses what could not be read back
        require_extension(str(path), "transformer")
        write_file(path, safetensors.torch.save(tensors, self._metadata))

    def _tensors(self) -> dict[str, Tensor]:
        """Copies of the weights, each in the type that it came in unless that would round it."""
        rules = [part.rule for part in self.modules() if isinstance(part, Head)]
        if rules != self._origin.layout.heads:
            message = "the heads no longer have the masks and ties that the module was made with"
            raise InputError(message, "make a new module, and copy the weights by load_state_dict")
        tensors = {}
        for name, tensor in self.state_dict().items():
            own = tensor.cpu().clone(memory_format=torch.contiguous_format)
            stored = own.to(self._stored.get(name, own.dtype))
            tensors[name] = stored if torch.equal(stored.double(), own.double()) else own
        return tensors

    def encode(self, words: _Words) -> Batch:
        """Check and pad words once, for a loop that runs them many times."""
        if isinstance(words, str | Tensor) or not isinstance(words, Iterable):
            raise InputError("expected a list of words", 'one word is given as ["abba"]')
        spec, layout = self._origin, self._origin.layout
        read = [spec.word(word) for word in words]
        length = max(map(len, read), default=1)
        if read and spec.longest is not None and length > spec.longest:
            raise InputError(
                f"the position table covers {spec.longest} symbols, and a word has {length}"
            )
        letters = [("BOS",) * layout.bos + w.symbols + ("EOS",) * layout.eos for w in read]
        row = {letter: spec.row(letter) for letter in set().union(*letters)}
        shape = (len(read), layout.bos + length + layout.eos)
        rows = [[row[letter] for letter in w] + [0] * (shape[1] - len(w)) for w in letters]
        props = torch.zeros(*shape, len(layout.props), dtype=torch.bool)
        for k, word in enumerate(read):
            if word and layout.props:
                truths = [[prop in true for prop in layout.props] for true in word.props]
                props[k, int(layout.bos) : layout.bos + len(word)] = torch.tensor(truths)
        return Batch(
            self._reading(),
            torch.tensor(rows, dtype=torch.long).reshape(shape),
            props,
            torch.tensor([len(w) for w in letters], dtype=torch.long),
        )

    def _reading(self) -> object:
        return self._origin.layout.rows, self._origin.layout.props, self._origin.longest

    def forward(
        self,
        words: _Words | Batch,
        *,
        temperature: float | None = None,
        straight_through: bool = False,
    ) -> Tensor:
        """For each word, the number that decides it: the first output at the read-out position.

        Attention is hard. With a `temperature` it is softmax(score / temperature) instead. With
        `straight_through` too, it stays hard, and the scores get the gradient of that softmax.
        """
        batch = words if isinstance(words, Batch) else self.encode(words)
        outputs = self.trace(batch, temperature=temperature, straight_through=straight_through)
        if self._origin.layout.at == "first":
            return outputs[:, 0, 0]
        return outputs[:, :, 0].gather(1, batch._counts.to(outputs.device)[:, None] - 1)[:, 0]

    def trace(
        self,
        words: _Words | Batch,
        *,
        temperature: float | None = None,
        straight_through: bool = False,
    ) -> Tensor:
        """Every output, as words × positions × outputs. Markers count, and the padding is 0."""
        mode = _mode(temperature, straight_through)
        batch = words if isinstance(words, Batch) else self.encode(words)
        if batch._reading != self._reading():
            raise InputError("this batch was encoded by a model that reads words differently")
        layout, device = self._origin.layout, self.embedding.weight.device
        index = torch.arange(batch._rows.shape[1], device=device)
        present = index < batch._counts.to(device)[:, None]
        x = self.embedding.weight[batch._rows.to(device)]
        for table, (_, first) in zip(self.positions, layout.positions, strict=True):
            weight = table.get_parameter("weight")
            x = x + weight[(index + (1 - layout.bos - first)) % len(weight)]
        if self.props is not None:
            for true, row in zip(batch._props.to(x).unbind(-1), self.props.weight, strict=True):
                x = x + true[:, :, None] * row
        for layer in self.layers:
            x = layer(x.masked_fill(~present[:, :, None], 0), present, mode)
        outputs: Tensor = self.output(x, mode)
        return outputs.masked_fill(~present[:, :, None], 0)

    def accepts(self, words: _Words | Batch) -> Tensor:
        """A Boolean for each word, by hard attention in the module's floats."""
        with torch.no_grad():
            numbers: Tensor = self(words)
        if not numbers.isfinite().all():
            raise InputError(f"an output is not finite in {numbers.dtype}")
        return numbers > 0 if self._origin.layout.accept == ">0" else numbers >= 0


def sinusoids(periods: Sequence[int], width: int) -> list[Tensor]:
    """One periodic table for each period, whose row 0 belongs to position 0.

    Row i of table k has sin(2πi / period) in column 2k, the cosine in the next, and 0 elsewhere.
    """
    _require_count(width, "width", 1)
    if not isinstance(periods, Sequence):
        raise InputError("periods must be a list of whole numbers")
    if 2 * len(periods) > width:
        raise InputError(f"these periods need a width of {2 * len(periods)}, and it is {width}")
    tables = []
    for k, period in enumerate(periods):
        _require_count(period, "a period", 1)
        turns = (Fraction(i, period) for i in range(period))
        waves = torch.tensor([[_sine(turn), _sine(turn + Fraction(1, 4))] for turn in turns])
        tables.append(nn.functional.pad(waves, (2 * k, width - 2 * k - 2)))
    return tables


def _sine(turn: Fraction) -> float:
    """Folded into a quarter turn, so that equal sines are equal floats and rational ones exact."""
    half = Fraction(1, 2)
    folded = min(turn % half, -turn % half)
    size = 0.5 if folded == Fraction(1, 12) else math.sin(math.tau * folded)
    return -size if turn % 1 > half else size


def _require_count(value: object, name: str, least: int) -> None:
    if type(value) is not int or not least <= value <= input_limits.NUMBER:
        message = f"{name} must be a whole number from {least} to {input_limits.NUMBER:,}"
        raise InputError(f"{message}; it is {value!r:.60}")


def _mode(temperature: float | None, straight_through: bool) -> Mode:
    if temperature is None and straight_through:
        raise InputError("straight_through needs the temperature of its softmax")
    if temperature is not None and not (
        isinstance(temperature, int | float) and 0 < temperature < math.inf
    ):
        raise InputError(f"temperature must be a number above 0; it is {temperature!r:.60}")
    return Mode(temperature is None or straight_through, temperature)


def _fresh(layout: Layout, width: int, hidden: int) -> dict[str, Tensor]:
    """Random weights, distributed as those of `torch.nn.Embedding` and `torch.nn.Linear` are."""
    tensors = {"embedding.weight": torch.randn(len(layout.rows), width)}
    if layout.props:
        tensors["props.weight"] = torch.randn(len(layout.props), width)
    shapes = {"output": (width, len(layout.outputs))}
    for number, (heads, *_) in enumerate(layout.layers):
        for k in range(len(heads)):
            for part in ("query", "key", "value", "out"):
                shapes[f"layers.{number}.heads.{k}.{part}"] = (width, width)
        if hidden:
            shapes[f"layers.{number}.ffn.up"] = (width, hidden)
            shapes[f"layers.{number}.ffn.down"] = (hidden, width)
    for name, shape in shapes.items():
        tensors |= nn.Linear(*shape).state_dict(prefix=f"{name}.")
    return tensors


def _assembled(layout: Layout, tensors: Mapping[str, Tensor]) -> model.Transformer:
    return assemble(_NAME, layout, {name: floats(t, name) for name, t in tensors.items()})
