"""A transformer: its layout and its tensors."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, TypeAlias

from starfree.core.caching import cached_property
from starfree.core.errors import InputError, Undecided
from starfree.core.names import MARKERS
from starfree.core.options import Options
from starfree.core.words import NO_SYMBOL, Word
from starfree.languages.spec import Spec
from starfree.models.format.layout import Layout
from starfree.models.graph import Affine, Network, describe
from starfree.models.graph import Array as Array
from starfree.results import Run
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.models.domains.exact import Exact

RowOf: TypeAlias = tuple[str, int]  # the name of a tensor, and a row of it


@dataclass(frozen=True, eq=False, repr=False)
class Transformer(Spec):
    """Made by `tensors.assemble`, which checks that the two parts fit."""

    kind = "transformer"
    has_circuit = is_model = has_weights = True
    layout: Layout
    tensors: Mapping[str, Array]  # read-only, in float32 or float64
    _exact: list[Exact] = field(default_factory=list)  # at most one, made when first needed

    @property
    def judges_empty_word(self) -> bool:
        return self.layout.bos or self.layout.eos

    @property
    def semantics(self) -> str:
        return self.layout.semantics

    @property
    def has_dfa(self) -> bool:
        return self.layout.real_step is None

    @property
    def needs_max_length(self) -> bool:
        return self.longest is not None or any(head.softmax for head in self.layout.heads)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.layout.outputs if name not in self.layout.categories)

    @property
    def all_outputs(self) -> tuple[str, ...]:
        return self.layout.outputs

    @property
    def longest(self) -> int | None:
        ends = (
            table.first + len(self.tensors[f"positions.{k}.weight"]) - 1 - self.layout.eos
            for k, table in enumerate(self.layout.positions)
            if table.kind == "absolute"
        )
        return min(ends, default=None)

    @cached_property
    def network(self) -> Network[Affine]:
        """The layers, in float64, which holds every weight exactly."""
        import numpy as np

        def load(name: str) -> Affine:
            weight = self.tensors[f"{name}.weight"]
            bias = self.tensors.get(f"{name}.bias", np.zeros(len(weight)))
            return Affine(np.asarray(weight, np.float64), np.asarray(bias, np.float64))

        return describe(self.layout, self.tensors, load)

    def summands(self, letter: str, position: int, props: Collection[str] = ()) -> list[RowOf]:
        """The rows whose sum a position starts as. BOS is at 0, and the first symbol at 1."""
        true = [("props.weight", k) for k, prop in enumerate(self.layout.props) if prop in props]
        return [("embedding.weight", self.row(letter)), *self.position_rows(position), *true]

    def position_rows(self, position: int) -> Iterator[RowOf]:
        for k, table in enumerate(self.layout.positions):
            name = f"positions.{k}.weight"
            yield name, (position - table.first) % len(self.tensors[name])

    def word_summands(self, word: Word) -> list[list[RowOf]]:
        """The `summands` of each position, markers included."""
        bos, eos = self.layout.bos, self.layout.eos
        letters = [("BOS", ())] * bos + [*zip(word.symbols, word.props, strict=True)]
        letters += [("EOS", ())] * eos
        return [self.summands(s, i, props) for i, (s, props) in enumerate(letters, 1 - bos)]

    def exact(self, budget: Budget) -> Exact:
        """The weights as integers. Whatever treats a model as finite-state has to come by here."""
        from starfree.models.domains.exact import make_exact

        if step := self.layout.real_step:
            raise Undecided(
                f"{self.name} has {step}, so it has no exact translation: "
                "only the engines evaluation and enclosure take it, up to a --max-length"
            )
        if not self._exact:
            self._exact.append(make_exact(self.layout, self.tensors, budget))
        return self._exact[0]

    def row(self, letter: str) -> int:
        """The embedding row of a symbol or a marker. A model without symbols reads all alike."""
        return self.layout.rows.index(
            letter if self.layout.alphabet or letter in MARKERS else NO_SYMBOL
        )

    @property
    def read_at(self) -> int:
        return 0 if self.layout.at == "first" else -1

    def read_with(self, options: Options) -> Self:
        model = super().read_with(options)
        model = replace(model, layout=replace(self.layout, at=self.layout.at or options.at))
        if model.props == self.props:
            return model
        import numpy as np

        props, embedding = model.vocabulary.props, self.tensors["embedding.weight"]
        zeros = np.zeros((len(props), embedding.shape[1]), embedding.dtype)  # it ignores them
        tensors = {**self.tensors, "props.weight": zeros}
        return replace(model, layout=replace(model.layout, props=props), tensors=tensors, _exact=[])

    def over(self, alphabet: tuple[str, ...]) -> Self:
        rows = (*alphabet, *(marker for marker in MARKERS if marker in self.layout.rows))
        embedding = self.tensors["embedding.weight"][[self.row(letter) for letter in rows]]
        return replace(
            super().over(alphabet),
            layout=replace(self.layout, alphabet=alphabet, rows=rows),
            tensors={**self.tensors, "embedding.weight": embedding},
            _exact=[],
        )

    def up_to(self, length: int | None) -> Self:
        if self.longest is None:
            return self
        if length is None or length > self.longest:
            message = f"its absolute position table covers words of up to {self.longest} symbols"
            raise InputError(message, f"give --max-length {self.longest} or less", self.name)
        tensors = dict(self.tensors)
        for k, (kind, first) in enumerate(self.layout.positions):
            if kind == "absolute":  # the rest of it would only be more cases
                name = f"positions.{k}.weight"
                tensors[name] = tensors[name][: max(length, 1) + self.layout.eos + 1 - first]
        return replace(self, tensors=tensors, _exact=[])

    def notes(self, budget: Budget) -> list[str]:
        if self.longest is None:
            return []
        return [f"{self.name} has no verdict on words of more than {self.longest} symbols"]

    def measures(self, budget: Budget) -> dict[str, int]:
        size = sum(tensor.size for tensor in self.tensors.values())
        depth = sum(bool(layer.heads) for layer in self.layout.layers)
        return {"size": size, "attention_depth": depth}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.models.evaluator import evaluate

        if self.longest is not None and len(word) > self.longest:
            message = (
                f"the position table covers {self.longest} symbols, and the word has {len(word)}"
            )
            raise InputError(message, path=self.name)
        return evaluate(self, word, budget)

    def text(self, budget: Budget) -> str:
        """The metadata only."""
        return json.dumps(self.layout.to_json()) + "\n"

    def content(self, budget: Budget) -> bytes:
        from safetensors.numpy import save

        return save(dict(self.tensors), {"starfree": self.text(budget).strip()})
