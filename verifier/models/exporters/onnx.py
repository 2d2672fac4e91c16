"""Writes a softmax transformer as an ONNX graph of standard operators, in float32.

The input `ids` is batch × length, and starts with BOS if the model has a marker. The graph adds EOS
itself. Its first output is what `blackbox.onnx` reads. The second, `logits`, is the whole read-out.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.core.names import BOS_AND_EOS
from starfree.core.options import UNUSED_TOKEN
from starfree.core.version import VERSION
from starfree.languages.brasp.program import MASKS
from starfree.models.activations import ACTIVATIONS, Primitives
from starfree.models.blackbox.onnx_graph import TOKENS_KEY, VALUES_KEY, require_onnx
from starfree.models.graph import (
    Activate,
    Affine,
    Attend,
    Lookup,
    Multiply,
    Normalise,
    Project,
    Rotate,
    TermwiseDomain,
    run,
)
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

_OPSET, _IR_VERSION = 17, 8
_END = 2**62  # of a slice that takes all that is left
_COMPARISONS = {  # of j with i
    (True, False, False): "Less",
    (True, True, False): "LessOrEqual",
    (False, False, True): "Greater",
    (False, True, True): "GreaterOrEqual",
}


def require_tokens(alphabet: Sequence[str], props: Sequence[str], name: str) -> None:
    """Refuse an input whose letters cannot be token ids."""
    if props or not alphabet:
        hint = "--to transformer keeps them" if props else "name them with --alphabet"
        has = "propositions" if props else "no symbols"
        raise InputError(f"an ONNX model reads token ids, and this input has {has}", hint, name)
    if UNUSED_TOKEN in alphabet:
        message = f'among the tokens of an ONNX model, "{UNUSED_TOKEN}" marks an unused id'
        raise InputError(message, "rename that symbol", name)


def write_onnx(model: Transformer, budget: Budget) -> bytes:
    """The file, with the names of its tokens. Every head of the model is softmax."""
    onnx, layout, graph = require_onnx(), model.layout, _Graph(budget)
    columns = _columns(model)
    tokens = _tokens(model, columns)
    graph.read(model, tokens)
    logits, result = run([model.graph.logits, model.graph.result], graph)
    first, shape = _first_output(graph, model, columns, result)
    name, rows = layout.outputs[0], layout.logit_count
    outputs = {"output": (first, shape), "logits": (logits, ["batch", "positions", rows])}
    graph.nodes += [onnx.helper.make_node("Identity", [x], [y]) for y, (x, _) in outputs.items()]
    typed = onnx.helper.make_tensor_value_info
    body = onnx.helper.make_graph(
        graph.nodes,
        "transformer",
        [typed("ids", onnx.TensorProto.INT64, ["batch", "length"])],
        [typed(y, onnx.TensorProto.FLOAT, shape) for y, (_, shape) in outputs.items()],
        graph.constants,
    )
    file = onnx.helper.make_model(
        body,
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="starfree",
        producer_version=VERSION,
    )
    entries = {TOKENS_KEY: json.dumps(tokens)}
    if name in layout.categories:
        entries[VALUES_KEY] = json.dumps({name: layout.categories[name]})
    onnx.helper.set_model_props(file, entries)
    return bytes(file.SerializeToString())


def _columns(model: Transformer) -> list[str | None]:
    """The output of each id, if the file is to have one for each. An id is an embedding row."""
    layout = model.layout
    if model.reading.outputs != "tokens" or layout.eos or layout.at == "first":
        return []
    shared = BOS_AND_EOS in layout.token_names
    columns = ["EOS" if shared and row == "BOS" else row for row in layout.rows]
    placed = set(columns)
    others = iter([name for name in model.token_outputs if name not in placed])
    return [*(name or next(others, None) for name in columns), *others]


def _tokens(model: Transformer, columns: list[str | None]) -> list[str]:
    """BOS also stands for the empty word of a model with only EOS."""
    layout = model.layout
    tokens = [UNUSED_TOKEN if row in (None, "EOS") else str(row) for row in layout.rows]
    tokens += [UNUSED_TOKEN] * (len(columns) - len(tokens))
    if "EOS" in columns:
        place = columns.index("EOS")
        tokens[place] = BOS_AND_EOS if tokens[place] == "BOS" else "EOS"
    if layout.eos and not layout.bos:
        tokens[tokens.index(UNUSED_TOKEN)] = "BOS"
    return tokens


def _first_output(
    graph: _Graph, model: Transformer, columns: list[str | None], logits: str
) -> tuple[str, list[str | int]]:
    """With its shape: a categorical output's rows, an output for each token, or the verdict."""
    layout = model.layout
    name, rows = layout.outputs[0], layout.output_rows
    if name in layout.categories:
        if layout.eos and not layout.bos:  # the input has a BOS that the model never saw
            logits = graph.op("Concat", graph.slice(logits, 0, 1, 1), logits, axis=1)
        logits = graph.slice(logits, 0, -1 if layout.eos else _END, 1)
        return graph.slice(logits, 0, len(rows[name]), 2), ["batch", "length", len(rows[name])]
    if layout.accept == ">=0":
        least = graph.floats(np.finfo(np.float32).tiny)
        logits = graph.op("Where", graph.op("Equal", logits, graph.floats(0)), least, logits)
    if layout.eos or layout.at == "first":
        model.require_verdict()
        read = graph.op("Gather", logits, graph.integers(0 if layout.at == "first" else -1), axis=1)
        return graph.slice(read, 0, 1, 1), ["batch", 1]
    names = columns or [name]
    # An id that has no output gets one more row, which is below all others.
    lowest = graph.op("Mul", graph.slice(logits, 0, 1, 2), graph.floats(0))
    lowest = graph.op("Add", lowest, graph.floats(np.finfo(np.float32).min))
    picked = graph.integers([rows[n].start if n in rows else -1 for n in names])
    chosen = graph.op("Gather", graph.op("Concat", logits, lowest, axis=2), picked, axis=2)
    return chosen, ["batch", "length", len(names)]


class _Graph(TermwiseDomain[Affine, str]):
    """A value is the name of a tensor of the shape batch × positions × width."""

    def __init__(self, budget: Budget) -> None:
        self._onnx, self._budget = require_onnx(), budget
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._known: dict[tuple[object, ...], str] = {}
        # Once a word is read: its embedding rows, and its places as a row and as a column.
        self._rows = self._j = self._i = ""
        self._absolute: list[bool] = []  # by position table

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Heads share their masks and biases, since a repeated step is written once."""
        if (key := (operator, inputs, repr(attributes))) not in self._known:
            name = self._known[key] = f"{operator}_{len(self.nodes)}"
            self.nodes.append(self._onnx.helper.make_node(operator, inputs, [name], **attributes))
        return self._known[key]

    def floats(self, values: Any) -> str:
        return self._constant(np.asarray(values, np.float32))

    def integers(self, values: Any) -> str:
        return self._constant(np.asarray(values, np.int64))

    def _constant(self, array: Any) -> str:
        self._budget.check(4 * array.nbytes)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._known:
            name = self._known[key] = f"constant_{len(self.constants)}"
            self.constants.append(self._onnx.numpy_helper.from_array(array, name))
        return self._known[key]

    def slice(self, x: str, start: int, end: int, axis: int) -> str:
        return self.op("Slice", x, *(self.integers([k]) for k in (start, end, axis)))

    def read(self, model: Transformer, tokens: list[str]) -> None:
        layout, ids, op = model.layout, "ids", self.op
        if "BOS" in tokens and not layout.bos:
            ids = self.slice(ids, 1, _END, 1)
        if layout.eos:
            first = self.slice("ids", 0, 1, 1)
            end = op("Expand", self.integers(model.row("EOS")), op("Shape", first))
            ids = op("Concat", ids, end, axis=1)
        self._rows, self._absolute = ids, [t.kind == "absolute" for t in layout.positions]
        count = op("Gather", op("Shape", ids), self.integers(1))
        self._j = op("Range", self.integers(0), count, self.integers(1))
        self._i = op("Unsqueeze", self._j, self.integers([1]))

    def lookup(self, op: Lookup[Affine]) -> str:
        x = self.op("Gather", self.floats(op.embedding.weight), self._rows)
        for (table, shift, period), absolute in zip(op.positions, self._absolute, strict=True):
            row = self.op("Add", self._j, self.integers(shift))
            if not absolute:  # an absolute table fails on a word that is too long for it
                row = self.op("Mod", row, self.integers(period))
            x = self.op("Add", x, self.op("Gather", self.floats(table.weight), row))
        return x

    def affine(self, linear: Affine, x: str) -> str:
        product = self.op("MatMul", x, self.floats(linear.weight.T))
        return self.op("Add", product, self.floats(linear.bias)) if linear.bias.any() else product

    def add(self, skip: int, x: str, parts: Sequence[str]) -> str:
        return self.op("Sum", x, *parts)

    def attend(self, op: Attend, queries: str, keys: str, values: str) -> str:
        node, rule, i, j = self.op, op.rule, self._i, self._j
        scores = node("MatMul", queries, node("Transpose", keys, perm=[0, 2, 1]))
        distance = node("Cast", node("Abs", node("Sub", i, j)), to=self._onnx.TensorProto.FLOAT)
        bias, found = node("Mul", distance, self.floats(-rule.slope)), None
        if comparison := _COMPARISONS.get(MASKS[rule.mask]):
            allowed = node(comparison, j, i)
            if not MASKS[rule.mask].here:  # an empty row would be NaN: open it, and then zero it
                counted = node("Cast", allowed, to=self._onnx.TensorProto.FLOAT)
                found = node("ReduceMax", counted, axes=[1])
                allowed = node("Or", allowed, node("Equal", found, self.floats(0)))
            bias = node("Where", allowed, bias, self.floats(-np.inf))
        scores = node("Add", node("Mul", scores, self.floats(rule.scale)), bias)
        fetched = node("MatMul", node("Softmax", scores, axis=-1), values)
        return node("Mul", fetched, found) if found else fetched

    def multiply(self, op: Multiply, left: str, right: str) -> str:
        return self.op("Mul", left, right)

    def activate(self, op: Activate, x: str) -> str:
        def unary(operator: str) -> Callable[[_Term], _Term]:
            return lambda term: _Term(self, self.op(operator, term.name))

        def normal_cdf(term: _Term) -> _Term:
            return (unary("Erf")(term * math.sqrt(0.5)) + 1) * 0.5

        use = Primitives(unary("Relu"), unary("Sigmoid"), unary("Tanh"), normal_cdf)
        return str(ACTIVATIONS[op.activation].formula(_Term(self, x), use).name)

    def normalise(self, op: Normalise[Affine], x: str) -> str:
        node = self.op
        if op.kind == "layer":
            x = node("Sub", x, node("ReduceMean", x, axes=[2]))
        square = node("Add", node("ReduceMean", node("Mul", x, x), axes=[2]), self.floats(op.eps))
        scaled = node("Mul", node("Div", x, node("Sqrt", square)), self.floats(op.gain.weight))
        return node("Add", scaled, self.floats(op.gain.bias))

    def rotate(self, op: Rotate, x: str) -> str:
        (projection,), node = op.inputs, self.op
        assert isinstance(projection, Project)
        frequencies, partners = op.planes(len(projection.linear.bias))
        places = node("Cast", self._i, to=self._onnx.TensorProto.FLOAT)
        angles = node("Mul", places, self.floats(frequencies))
        swapped = node("Gather", x, self.integers(partners), axis=2)
        own, other = node("Mul", x, node("Cos", angles)), node("Mul", swapped, node("Sin", angles))
        return node("Add", own, other)


class _Term:
    """A tensor with `+` and `*`, for the formula of an activation."""

    def __init__(self, graph: _Graph, name: str) -> None:
        self._graph, self.name = graph, name

    def _with(self, operator: str, other: _Term | float) -> _Term:
        operand = other.name if isinstance(other, _Term) else self._graph.floats(other)
        return _Term(self._graph, self._graph.op(operator, self.name, operand))

    def __add__(self, other: _Term | float) -> _Term:
        return self._with("Add", other)

    def __mul__(self, other: _Term | float) -> _Term:
        return self._with("Mul", other)
