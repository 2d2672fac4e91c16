"""Writes a softmax transformer as an ONNX graph of standard operators, in float32.

The input `ids` is batch × length, and starts with BOS if the model has a marker. The graph adds EOS
itself. Its first output is what `blackbox.onnx` reads. The second, `logits`, is the whole read-out.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.core.options import UNUSED_TOKEN
from starfree.core.version import VERSION
from starfree.languages.brasp.program import MASKS
from starfree.models.blackbox.onnx_graph import TOKENS_KEY, VALUES_KEY, require_extra
from starfree.models.format.layout import Layout
from starfree.models.graph import Affine, Head, Interpreter, Norm
from starfree.models.importers.tokens import output_tokens
from starfree.models.rounding import GELU_CUBIC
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
    onnx, layout, graph = require_extra("onnx"), model.layout, _Graph(budget)
    tokens = _tokens(layout)
    logits = graph.run(model.network, graph.embed(model, tokens))
    first, shape = _first_output(graph, layout, tokens, logits)
    name, rows = layout.outputs[0], len(model.network.output.weight)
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


def _tokens(layout: Layout) -> list[str]:
    """An id is an embedding row. BOS also stands for the empty word of a model with only EOS."""
    tokens = [UNUSED_TOKEN if row in (None, "EOS") else str(row) for row in layout.rows]
    wanted = ["BOS"] * (layout.eos and not layout.bos) + ["EOS"] * (layout.outputs[0] == "EOS")
    for token in wanted:
        place = tokens.index(UNUSED_TOKEN) if UNUSED_TOKEN in tokens else len(tokens)
        tokens[place : place + 1] = [token]
    return tokens


def _first_output(
    graph: _Graph, layout: Layout, tokens: list[str], logits: str
) -> tuple[str, list[str | int]]:
    """With its shape: a categorical output's rows, an output for each token, or the verdict."""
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
        read = graph.op("Gather", logits, graph.integers(0 if layout.at == "first" else -1), axis=1)
        return graph.slice(read, 0, 1, 1), ["batch", 1]
    names = [name]
    if {*layout.alphabet} <= rows.keys() - layout.categories and name == output_tokens(tokens)[0]:
        names = tokens
    pick = np.zeros((sum(map(len, rows.values())), len(names)))
    for k, token in enumerate(names):
        if token in rows:
            pick[rows[token].start, k] = 1
    return graph.op("MatMul", logits, graph.floats(pick)), ["batch", "length", len(names)]


class _Graph(Interpreter[Affine, str]):
    """A value is the name of a tensor of the shape batch × positions × width."""

    def __init__(self, budget: Budget) -> None:
        self._onnx, self._budget = require_extra("onnx"), budget
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._known: dict[tuple[object, ...], str] = {}
        self._j = self._i = ""  # the positions as a row and as a column, once a word is embedded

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

    def embed(self, model: Transformer, tokens: list[str]) -> str:
        layout, ids, op = model.layout, "ids", self.op
        if "BOS" in tokens and not layout.bos:
            ids = self.slice(ids, 1, _END, 1)
        if layout.eos:
            first = self.slice("ids", 0, 1, 1)
            end = op("Expand", self.integers(model.row("EOS")), op("Shape", first))
            ids = op("Concat", ids, end, axis=1)
        x = op("Gather", self.floats(model.tensors["embedding.weight"]), ids)
        count = op("Gather", op("Shape", ids), self.integers(1))
        self._j = op("Range", self.integers(0), count, self.integers(1))
        self._i = op("Unsqueeze", self._j, self.integers([1]))
        for k, (kind, start) in enumerate(layout.positions):
            table = model.tensors[f"positions.{k}.weight"]
            row = op("Add", self._j, self.integers(1 - layout.bos - start))
            if kind == "periodic":  # an absolute table fails on a word that is too long for it
                row = op("Mod", row, self.integers(len(table)))
            x = op("Add", x, op("Gather", self.floats(table), row))
        return x

    def affine(self, linear: Affine, x: str) -> str:
        product = self.op("MatMul", x, self.floats(linear.weight.T))
        return self.op("Add", product, self.floats(linear.bias)) if linear.bias.any() else product

    def add(self, skip: int, x: str, parts: Sequence[str]) -> str:
        return self.op("Sum", x, *parts)

    def attend(self, head: Head[Affine], queries: str, keys: str, values: str) -> str:
        op, rule, i, j = self.op, head.rule, self._i, self._j
        scores = op("MatMul", queries, op("Transpose", keys, perm=[0, 2, 1]))
        distance = op("Cast", op("Abs", op("Sub", i, j)), to=self._onnx.TensorProto.FLOAT)
        bias, found = op("Mul", distance, self.floats(-rule.slope)), None
        if comparison := _COMPARISONS.get(MASKS[rule.mask]):
            allowed = op(comparison, j, i)
            if not MASKS[rule.mask].here:  # an empty row would be NaN: open it, and then zero it
                counted = op("Cast", allowed, to=self._onnx.TensorProto.FLOAT)
                found = op("ReduceMax", counted, axes=[1])
                allowed = op("Or", allowed, op("Equal", found, self.floats(0)))
            bias = op("Where", allowed, bias, self.floats(-np.inf))
        scores = op("Add", op("Mul", scores, self.floats(rule.scale)), bias)
        fetched = op("MatMul", op("Softmax", scores, axis=-1), values)
        return op("Mul", fetched, found) if found else fetched

    def activate(self, activation: str, x: str) -> str:
        op, number = self.op, self.floats
        if activation == "relu":
            return op("Relu", x)
        if activation == "gelu":
            step = op("Erf", op("Mul", x, number(math.sqrt(0.5))))
        else:
            cubic = op("Mul", op("Mul", op("Mul", x, x), x), number(GELU_CUBIC))
            step = op("Tanh", op("Mul", op("Add", x, cubic), number(math.sqrt(2 / math.pi))))
        return op("Mul", op("Mul", x, number(0.5)), op("Add", step, number(1)))

    def normalise(self, norm: Norm[Affine], x: str) -> str:
        op = self.op
        if norm.kind == "layer":
            x = op("Sub", x, op("ReduceMean", x, axes=[2]))
        square = op("Add", op("ReduceMean", op("Mul", x, x), axes=[2]), self.floats(norm.eps))
        scaled = op("Mul", op("Div", x, op("Sqrt", square)), self.floats(norm.gain.weight))
        return op("Add", scaled, self.floats(norm.gain.bias))
