"""The PyTorch module that holds a transformer of starfree."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self, cast

import safetensors.torch
import torch
from torch import Tensor, nn

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.inputs import files
from starfree.inputs.kinds import require_extension
from starfree.inputs.raw import Path, RawInput, fetch
from starfree.inputs.writing import write_file
from starfree.languages.spec import Spec
from starfree.models import transformer as model
from starfree.models.format.layout import FORMAT, OUTER_NORMS, Layout
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.format.wiring import graph_of
from starfree.models.graph import Tokens
from starfree.models.importers.arrays import floats
from starfree.models.importers.folder import is_packed
from starfree.runtime.budget import Budget
from starfree.torch.batches import Batch, Words, as_batch, encode
from starfree.torch.forward import Forward
from starfree.torch.initial import NORM_EPS, head_entries, random_tensors, require_count, sinusoids
from starfree.torch.layers import Layer, Linear, LookupTable

_NAME = "<torch>"
_DTYPES = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}


class Transformer(nn.Module):
    """A transformer whose parameters are named as the file's tensors are.

    The constructor makes a fresh one, with weights from torch's random generator. `layers` has a
    list of heads for each layer: (mask, tie), (mask, "softmax") or (mask, "softmax", slope).
    `norm` gives each block a norm at `norm_place`, and a final one if that is "before".
    `hidden` is the width of each block, or 0 for no blocks.
    `periods` adds the frozen tables of `sinusoids`, and `max_length` a learned absolute table for
    words up to that length. The other keywords are the keys of the file's metadata.
    """

    def __init__(
        self,
        alphabet: Sequence[str],
        *,
        width: int,
        hidden: int,
        layers: Sequence[Sequence[tuple[str, str] | tuple[str, str, float]]],
        bos: bool = False,
        eos: bool = False,
        at: str = "last",
        accept: str = ">0",
        props: Sequence[str] = (),
        periods: Sequence[int] = (),
        max_length: int | None = None,
        outputs: Sequence[str | Mapping[str, object]] = ("Y",),
        activation: str = "relu",
        norm: str | None = None,
        norm_place: str = "before",
    ) -> None:
        super().__init__()
        require_count(width, "width", 1)
        require_count(hidden, "hidden", 0)
        tables = sinusoids(periods, width)
        positions = [{"kind": "periodic", "first": 0}] * len(tables)
        if max_length is not None:
            require_count(max_length, "max_length", 1)
            tables.append(torch.randn(bool(bos) + max_length + bool(eos), width))
            positions.append({"kind": "absolute", "first": 0 if bos else 1})
        final = None if norm is None else {"kind": norm, "eps": NORM_EPS}
        placed = final and final | {"place": norm_place}
        block = {"activation": activation, "ffn_norm": placed} if hidden else {}
        described = [
            {"heads": heads, "attention_norm": placed if heads else None, **block}
            for heads in head_entries(layers, width)
        ]
        entry = {
            "format": FORMAT,
            "alphabet": alphabet,
            "accept": accept,
            "layers": described,
            "bos": bos,
            "eos": eos,
            "at": at,
            "props": props,
            "positions": positions,
            "outputs": outputs,
            "final_norm": final if norm_place == "before" else None,
        }
        layout = read_layout(entry)
        tensors = random_tensors(layout, width, hidden)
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
        content = given.content if isinstance(given, RawInput) else None
        if isinstance(content, bytes) and not is_packed(content):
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
            Layer(tensors, f"layers.{k}", layer) for k, layer in enumerate(layout.layers)
        )
        for name in (*OUTER_NORMS, "projection", "hidden"):
            setattr(self, name, Linear(tensors, name) if getattr(layout, name) else None)
        self.output = Linear(tensors, "output")

    def _layout(self) -> Layout:
        """That of the submodules as they are now, which their owner may have exchanged."""
        layers = tuple(cast(Layer, layer).layout for layer in self.layers)
        return replace(self._origin.layout, layers=layers)

    def _map(self, name: str) -> Linear:
        return cast(Linear, self.get_submodule(name))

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
        if self._layout() != self._origin.layout:
            message = "the heads no longer have the masks and ties that the module was made with"
            raise InputError(message, "make a new module, and copy the weights by load_state_dict")
        tensors = {}
        for name, tensor in self.state_dict().items():
            own = tensor.cpu().clone(memory_format=torch.contiguous_format)
            stored = own.to(self._stored.get(name, own.dtype))
            tensors[name] = stored if torch.equal(stored.double(), own.double()) else own
        return tensors

    def encode(self, words: Words) -> Batch:
        """Check and pad words once, for a loop that runs them many times."""
        return encode(self._origin, words)

    def forward(
        self,
        words: Words | Batch,
        *,
        temperature: float | None = None,
        straight_through: bool = False,
    ) -> Tensor:
        """For each word, the number that decides it: the first output at the read-out position.

        With a `temperature`, hard heads take softmax(score / temperature) instead. With
        `straight_through` too, they stay hard, and the scores get the gradient of that softmax.
        """
        self._origin.require_verdict()
        batch = as_batch(self._origin, words)
        outputs = self.trace(batch, temperature=temperature, straight_through=straight_through)
        layout = self._origin.layout
        if layout.outputs[0] in layout.two_classes:
            outputs = outputs[:, :, :2].diff()
        if layout.at == "first":
            return outputs[:, 0, 0]
        return outputs[:, :, 0].gather(1, batch._counts.to(outputs.device)[:, None] - 1)[:, 0]

    def trace(
        self,
        words: Words | Batch,
        *,
        temperature: float | None = None,
        straight_through: bool = False,
    ) -> Tensor:
        """The read-out, as words × positions × rows. Markers count, and the padding is 0."""
        batch = as_batch(self._origin, words)
        layout, device = self._layout(), self.embedding.weight.device
        index = torch.arange(batch._rows.shape[1], device=device)
        present = index < batch._counts.to(device)[:, None]
        tokens = Tokens(batch._rows.to(device), index, batch._props.to(device))
        domain = Forward(layout, tokens, present, temperature, straight_through)
        graph = graph_of(layout, dict(self.named_parameters(remove_duplicate=False)), self._map)
        return graph.run(domain).masked_fill(~present[:, :, None], 0)

    def accepts(self, words: Words | Batch) -> Tensor:
        """A Boolean for each word, in the module's floats."""
        with torch.no_grad():
            numbers: Tensor = self(words)
        if not numbers.isfinite().all():
            raise InputError(f"an output is not finite in {numbers.dtype}")
        return numbers > 0 if self._origin.layout.accept == ">0" else numbers >= 0


def _assembled(layout: Layout, tensors: Mapping[str, Tensor]) -> model.Transformer:
    return assemble(_NAME, layout, {name: floats(t, name) for name, t in tensors.items()})
