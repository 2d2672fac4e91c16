"""Everything about a model but its tensors: what the `starfree` entry of a file's metadata says."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from starfree.core.caching import cached_property
from starfree.core.names import BOS_AND_EOS, unused_token
from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS

FORMAT = 3  # the newest
FLOAT_TYPES = ("bfloat16", "float16", "float32", "float64")  # the coarsest first
_FORMAT_2_ACTIVATIONS = ("relu", "gelu", "gelu_tanh")
NORMS = ("layer", "rms")
OUTER_NORMS = ("embedding_norm", "final_norm", "hidden_norm")  # the keys of those in no layer


class HeadLayout(NamedTuple):
    """A hard head takes the unmasked position of greatest `query · key`, and `tie` says which.

    A softmax head has no `tie`. Its score is `scale * query · key - slope * |i - j|`.
    """

    mask: str  # a key of MASKS
    tie: str | None
    scale: float = 1.0
    slope: float = 0.0
    rotary: tuple[float, ...] = ()  # the frequencies that turn its queries and keys

    @property
    def softmax(self) -> bool:
        return self.tie is None

    def allows(self, i: Any, j: Any) -> Any:
        """Whether i may attend to j. They are numbers, or arrays of numpy or PyTorch."""
        before, here, after = MASKS[self.mask]
        return (j < i) & before | (j == i) & here | (j > i) & after

    def to_json(self) -> dict[str, Any]:
        if not self.softmax:
            return {"mask": self.mask, "tie": self.tie}
        optional = _given({"slope": self.slope, "rotary": list(self.rotary)})
        return {"mask": self.mask, "attention": "softmax", "scale": self.scale, **optional}


class NormLayout(NamedTuple):
    """A norm "before" a block changes only what the block reads. One "after" it follows the sum."""

    kind: str  # one of NORMS
    eps: float
    place: str = "before"

    def unplaced(self) -> dict[str, Any]:
        return {"kind": self.kind, "eps": self.eps}


class LayerLayout(NamedTuple):
    """A layer is two residual blocks: its heads, and then a feed-forward network."""

    heads: tuple[HeadLayout, ...]
    activation: str = "relu"  # a key of `activations.ACTIVATIONS`
    attention_norm: NormLayout | None = None
    ffn_norm: NormLayout | None = None
    gated: bool = False  # the hidden units are `activation(gate(x)) * up(x)`
    parallel: bool = False  # both blocks read the layer's input, and are added at once

    @property
    def norms(self) -> dict[str, NormLayout]:
        both = {"attention_norm": self.attention_norm, "ffn_norm": self.ffn_norm}
        return {key: norm for key, norm in both.items() if norm}

    def to_json(self) -> dict[str, Any]:
        return {
            "heads": [head.to_json() for head in self.heads],
            **({} if self.activation == "relu" else {"activation": self.activation}),
            **{key: norm._asdict() for key, norm in self.norms.items()},
            **_given({"gated": self.gated, "parallel": self.parallel}),
        }


class Positions(NamedTuple):
    """A position table, whose row 0 belongs to position `first`."""

    kind: str  # "periodic" or "absolute"
    first: int


@dataclass(frozen=True)
class Layout:
    """The shape of a model. `metadata.read_layout` makes one from JSON, and checks it."""

    alphabet: tuple[str, ...]
    accept: str  # ">=0" or ">0"
    layers: tuple[LayerLayout, ...]
    rows: tuple[str | None, ...]  # what each embedding row stands for
    bos: bool = False
    eos: bool = False
    at: str | None = None  # left open, it is the last position
    props: tuple[str, ...] = ()
    positions: tuple[Positions, ...] = ()
    outputs: tuple[str, ...] = ("Y",)
    # The values of each categorical output. It has a row for each value, and takes the value of
    # the greatest row. The first wins a tie.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    # What follows the layers, in this order. Then comes the map `output`.
    final_norm: NormLayout | None = None
    projection: bool = False  # a map at each position, for an owner who takes the mean of logits
    mean: bool = False  # each position gets the mean of all, markers included
    hidden: str | None = None  # the activation of the read-out's hidden layer, if it has one
    hidden_norm: NormLayout | None = None
    embedding_norm: NormLayout | None = None  # before the layers
    # The Boolean outputs that have two logits, and hold where the second is the greater.
    two_classes: tuple[str, ...] = ()
    tokens: tuple[str, ...] = ()  # the name of each of the owner's ids: see `token_names`
    has_verdict: bool = True  # if not, the first output does not accept or reject
    context: int | None = None  # the most positions that it has a verdict on, markers included
    stored_as: str | None = None  # the weights' float type, if the tensors are held in a wider one

    @cached_property
    def token_names(self) -> tuple[str, ...]:
        """By id: a symbol, "BOS", "EOS", "BOS+EOS", or "id N" if it is unused."""
        return self.tokens or self._implied_tokens()

    def _implied_tokens(self) -> tuple[str, ...]:
        """An id is a row of the embedding. An EOS that is only an output has the one left over."""
        names = [unused_token(k) if row is None else row for k, row in enumerate(self.rows)]
        outputs = set(self.outputs)
        silent = [k for k, name in enumerate(names) if name not in outputs]
        if "EOS" in outputs and not self.eos and len(silent) == 1:
            ends = {None: "EOS", "BOS": BOS_AND_EOS}
            names[silent[0]] = ends.get(self.rows[silent[0]], names[silent[0]])
        return tuple(names)

    def _reading_keys(self) -> dict[str, Any]:
        """Those that say more than the rest implies."""
        tokens = self.token_names != self._implied_tokens() and list(self.tokens)
        given = _given({"tokens": tokens, "context": self.context, "stored_as": self.stored_as})
        return given | ({} if self.has_verdict else {"has_verdict": False})

    @property
    def norms(self) -> dict[str, NormLayout]:
        """Those outside the layers."""
        return _given({key: getattr(self, key) for key in OUTER_NORMS})

    @property
    def logit_count(self) -> int:
        """The rows of the map `output`."""
        return sum(map(len, self.output_rows.values())) + len(self.two_classes)

    @cached_property
    def output_rows(self) -> dict[str, range]:
        """The rows of `Graph.result` that belong to each output. A Boolean one has a single row."""
        rows, start = {}, 0
        for name in self.outputs:
            rows[name] = range(start, start + (len(self.categories.get(name, ())) or 1))
            start = rows[name].stop
        return rows

    @property
    def heads(self) -> list[HeadLayout]:
        return [head for layer in self.layers for head in layer.heads]

    @property
    def causal(self) -> bool:
        """Whether the outputs at a position depend on no later position."""
        return not (self.mean or any(MASKS[head.mask].after for head in self.heads))

    @property
    def real_step(self) -> str | None:
        """The first step that needs real arithmetic, in words. Without one, integers suffice."""
        return next(self._real_steps(), None)

    def _real_steps(self) -> Iterator[str]:
        for number, layer in enumerate(self.layers):
            if any(head.softmax for head in layer.heads):
                yield f"softmax in layers.{number}"
            if layer.norms:
                yield f"a norm in layers.{number}"
            if layer.activation != "relu":
                yield f"{layer.activation} in layers.{number}"
            if layer.gated:
                yield f"a gate in layers.{number}"
        yield from (f"a {key.replace('_', ' ')}" for key in self.norms)
        if self.mean:
            yield "a mean over the positions"
        if self.hidden not in (None, "relu"):
            yield f"{self.hidden} in the read-out"

    @property
    def averages(self) -> bool:
        """Whether some position takes a mean of others, which then depends on the length."""
        return self.mean or any(head.softmax for head in self.heads)

    @property
    def semantics(self) -> str:
        """The attention and the arithmetic that a verdict on this model is about."""
        kinds = {"softmax" if head.softmax else "hard attention" for head in self.heads}
        kinds |= {"softmax"} if self.mean else set()
        attention = " and ".join(sorted(kinds)) or "hard attention"
        return f"{attention}, {'real' if self.real_step else 'exact'} arithmetic"

    @property
    def format(self) -> int:
        """The oldest format that can hold the model."""
        return max((version for version, _ in self.newer_features()), default=1)

    def newer_features(self) -> Iterator[tuple[int, str]]:
        """What the model has that format 1 lacks, each with the format that brought it."""
        yield from ((2, step) for step in self._real_steps())
        if self.categories:
            yield 2, "a categorical output"
        for number, layer in enumerate(self.layers):
            features = {
                layer.activation: layer.activation not in _FORMAT_2_ACTIVATIONS,
                "rotary positions": any(head.rotary for head in layer.heads),
                "a gate": layer.gated,
                "parallel blocks": layer.parallel,
            }
            yield from ((3, f"{feature} in layers.{number}") for feature in _given(features))
        keys = ("embedding_norm", "projection", "mean", "hidden", "hidden_norm")
        yield from ((3, f"the key {key}") for key in keys if getattr(self, key))
        if self.two_classes:
            yield 3, "an output of two classes"
        yield from ((3, f"the key {key}") for key in self._reading_keys())

    def to_json(self) -> dict[str, Any]:
        objects: dict[str, object] = {n: {"name": n, "classes": 2} for n in self.two_classes}
        objects |= {n: {"name": n, "values": values} for n, values in self.categories.items()}
        outputs = [objects.get(name, name) for name in self.outputs]
        optional = {
            "bos": self.bos,
            "eos": self.eos,
            "at": self.at,
            "props": list(self.props),
            "rows": self.rows != usual_rows(self.alphabet, self.bos, self.eos) and list(self.rows),
            "positions": [table._asdict() for table in self.positions],
            "outputs": outputs != ["Y"] and outputs,
            **{key: norm.unplaced() for key, norm in self.norms.items()},
            "projection": self.projection,
            "mean": self.mean,
            "hidden": self.hidden,
        }
        return {
            "format": self.format,
            "alphabet": list(self.alphabet),
            "accept": self.accept,
            "layers": [layer.to_json() for layer in self.layers],
            **_given(optional),
            **self._reading_keys(),
        }


def _given(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def usual_rows(alphabet: tuple[str, ...], bos: bool, eos: bool) -> tuple[str, ...]:
    return (alphabet or (NO_SYMBOL,)) + ("BOS",) * bos + ("EOS",) * eos
