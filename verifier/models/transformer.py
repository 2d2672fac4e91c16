"""A transformer: its layout and its tensors."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from starfree.core.caching import cached_property
from starfree.core.errors import InputError, Undecided
from starfree.core.names import MARKERS
from starfree.core.options import Options
from starfree.core.words import NO_SYMBOL, Word
from starfree.languages.spec import Spec
from starfree.models.format.layout import Layout
from starfree.models.format.wiring import graph_of
from starfree.models.graph import Affine, Attend, Graph, Normalise, Project, Tokens
from starfree.models.graph import Array as Array
from starfree.models.reading import TokenNames
from starfree.results import Run
from starfree.results.reading import Reading
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.models.domains.exact import Exact

_LARGE = 10**7  # weights; a smaller model is always tried
_WEIGHTS_A_SECOND = 5 * 10**6  # that the plain evaluator gets through, on a short word
_LEAST_RUNS = 4  # the time that any check takes, in such runs


@dataclass(frozen=True, eq=False, repr=False)
class Transformer(Spec):
    """Made by `tensors.assemble`, which checks that the two parts fit."""

    kind = "transformer"
    has_circuit = is_model = has_weights = True
    layout: Layout
    tensors: Mapping[str, Array]  # read-only, in float32 or float64
    _exact: list[Exact] = field(default_factory=list)  # at most one, made when first needed
    # For a question about the logits themselves: a map from them to the rows of the outputs.
    margins: Affine | None = None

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
        return self.longest is not None or self.layout.averages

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
        layout = self.layout
        in_context = [layout.context - layout.bos - layout.eos] if layout.context else []
        return min([*ends, *in_context], default=None)

    @cached_property
    def token_outputs(self) -> tuple[str, ...]:
        ids = TokenNames(self.layout.token_names)
        complete = ids.symbols and set(ids.outputs) == set(self.layout.outputs) == set(
            self.output_names
        )
        return ids.outputs if complete else self._outputs_for(ids.symbols)

    @cached_property
    def reading(self) -> Reading:
        layout, first = self.layout, self.layout.outputs[0]
        outputs = "classes" if first in (*layout.two_classes, *layout.categories) else "one"
        if self.token_outputs and (first == "EOS" or not layout.has_verdict):
            outputs = "tokens"
        accept = layout.accept if layout.has_verdict and first not in layout.categories else None
        at = "mean" if layout.mean else layout.at or "last"
        names = layout.token_names if layout.alphabet else ()
        return Reading(names, layout.bos, layout.eos, at, outputs, accept)

    @property
    def float_type(self) -> str:
        """The coarsest, if the tensors have several."""
        single = any(tensor.dtype.itemsize == 4 for tensor in self.tensors.values())
        return self.layout.stored_as or ("float32" if single else "float64")

    @cached_property
    def greatest_constant(self) -> tuple[str, float]:
        """The name of the tensor or the step that holds it, and its absolute value."""
        sizes = {name: float(abs(tensor).max(initial=0)) for name, tensor in self.tensors.items()}
        for op in self.graph.operations:
            if isinstance(op, Attend):
                sizes[op.name] = max(abs(op.rule.scale), abs(op.rule.slope))
            if isinstance(op, Normalise):
                sizes[op.name] = op.eps
        return max(sizes.items(), key=lambda named: named[1])

    @cached_property
    def map_of_logits(self) -> Affine | None:
        """From the logits to the rows of the outputs, unless those are the same."""
        return self.margins or _class_differences(self.layout)

    @cached_property
    def graph(self) -> Graph[Affine]:
        """In float64, which holds every weight exactly."""
        graph = self._graph_in("float64")
        if self.map_of_logits is None:
            return graph
        result = Project("margins", (graph.logits,), self.map_of_logits)
        return replace(graph, operations=(*graph.operations, result), result=result)

    @cached_property
    def float32_graph(self) -> Graph[Affine]:
        """As a float32 run holds it. Its result is the logits."""
        return self._graph_in("float32")

    def _graph_in(self, dtype: str) -> Graph[Affine]:
        import numpy as np

        def load(name: str) -> Affine:
            weight = self.tensors[f"{name}.weight"]
            bias = self.tensors.get(f"{name}.bias", np.zeros(len(weight)))
            return Affine(np.asarray(weight, dtype), np.asarray(bias, dtype))

        return graph_of(self.layout, self.tensors, load)

    def tokens(self, word: Word) -> Tokens:
        """The word as the graph reads it, with its markers."""
        import numpy as np

        bos, eos = self.layout.bos, self.layout.eos
        letters = [("BOS", ())] * bos + [*zip(word.symbols, word.props, strict=True)]
        letters += [("EOS", ())] * eos
        return self.tokens_of(letters, np.arange(len(letters)))

    def letter_tokens(self, letters: Sequence[tuple[str, Collection[str]]]) -> Tokens:
        """One token for each letter, and then for each of the model's markers, all at place 0."""
        import numpy as np

        markers = [("BOS", ())] * self.layout.bos + [("EOS", ())] * self.layout.eos
        return self.tokens_of([*letters, *markers], np.zeros(len(letters) + len(markers), int))

    def tokens_of(self, letters: Sequence[tuple[str, Collection[str]]], places: Array) -> Tokens:
        """Each letter is a symbol or a marker, and the propositions that hold."""
        import numpy as np

        rows = {symbol: self.row(symbol) for symbol in {symbol for symbol, _ in letters}}
        holding = [[prop in props for prop in self.layout.props] for _, props in letters]
        truths = np.array(holding, bool).reshape(len(letters), len(self.layout.props))
        return Tokens(np.array([rows[symbol] for symbol, _ in letters], int), places, truths)

    def exact(self, budget: Budget) -> Exact:
        """The weights as integers. Whatever treats a model as finite-state has to come by here."""
        from starfree.models.domains.exact import make_exact

        if step := self.layout.real_step:
            raise Undecided(
                f"{self.name} has {step}, so it has no exact translation: "
                "only the engines evaluation and enclosure take it, up to a --max-length"
            )
        if not self._exact:
            self._exact.append(make_exact(self.graph, self.layout.accept, budget))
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
        tokens = self.layout.token_names if self.token_outputs else ()  # it can still produce all
        return replace(
            super().over(alphabet),
            layout=replace(self.layout, alphabet=alphabet, rows=rows, tokens=tokens),
            tensors={**self.tensors, "embedding.weight": embedding},
            _exact=[],
        )

    def up_to(self, length: int | None) -> Self:
        if self.longest is None:
            return self
        if length is None or length > self.longest:
            limit = "context" if self.layout.context else "absolute position table"
            message = f"its {limit} covers words of up to {self.longest} symbols"
            raise InputError(message, f"give --max-length {self.longest} or less", self.name)
        tensors = dict(self.tensors)
        for k, (kind, first) in enumerate(self.layout.positions):
            if kind == "absolute":  # the rest of it would only be more cases
                name = f"positions.{k}.weight"
                tensors[name] = tensors[name][: max(length, 1) + self.layout.eos + 1 - first]
        return replace(self, tensors=tensors, _exact=[])

    def require_time(self, budget: Budget) -> None:
        if self.layout.real_step:
            require_time_for(self.name, self.measures(budget)["size"], budget)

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


def require_time_for(name: str, weights: int, budget: Budget) -> None:
    """Give up on a check of a softmax model of this size, if it could not get anywhere in time."""
    needed = _LEAST_RUNS * weights / _WEIGHTS_A_SECOND
    if weights > _LARGE and needed > budget.remaining():
        raise Undecided(
            f"{name} has about {weights // 10**6} million weights, which is too many for the time"
            f" limit: a check of its shortest words needs a --timeout of {needed:.0f} or more"
        )


def _class_differences(layout: Layout) -> Affine | None:
    """The map that leaves the second logit less the first of each output of two classes."""
    if not layout.two_classes:
        return None
    import numpy as np

    weight = np.eye(layout.logit_count)
    for row in sorted(layout.output_rows[name].start for name in layout.two_classes):
        weight[row + 1] -= weight[row]
        weight = np.delete(weight, row, 0)
    return Affine(weight, np.zeros(len(weight)))
