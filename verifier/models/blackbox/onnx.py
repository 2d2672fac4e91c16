"""An ONNX file as an input. It runs on onnxruntime's CPU provider, from its bytes alone."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from starfree.core.caching import cached_property
from starfree.core.errors import InputError, located
from starfree.core.names import checked
from starfree.core.options import READING, Options
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.models.blackbox.function import ACCEPT, BlackBox, CannotRun
from starfree.models.blackbox.onnx_graph import (
    IDS,
    READING_KEY,
    TOKENS_KEY,
    VALUES_KEY,
    Graph,
    read_graph,
    require_onnx,
    with_metadata,
)
from starfree.models.reading import CLASS, TokenNames, outputs_of
from starfree.models.transformer import Array
from starfree.results.reading import Reading
from starfree.runtime.budget import Budget

_SHAPES = "the shapes are batch × length × k, batch × k and batch, with k fixed"


@dataclass(frozen=True, eq=False, repr=False)
class OnnxModel(BlackBox):
    """Made by `read`. Its outputs come from the graph's first output."""

    kind = "onnx"
    graph: Graph
    tokens: TokenNames
    append_eos: bool
    at: str | None = None  # left open, it is the last position
    axes: tuple[str, ...] = ()  # of the graph's output, in order: "batch", and perhaps "length"
    width: int = 1  # of its last axis
    rule: str = "one"  # what that axis has, as `outputs_of` says

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens a session of its own."""
        return {key: value for key, value in vars(self).items() if key != "_session"}

    @property
    def semantics(self) -> str:
        return "as run by onnxruntime"

    @property
    def has_bos(self) -> bool:
        return self.tokens.bos is not None

    @property
    def has_eos(self) -> bool:
        return self.append_eos

    @property
    def judges_empty_word(self) -> bool:
        return self.has_bos or self.has_eos

    @property
    def read_at(self) -> int:
        return 0 if self.at == "first" else -1

    @property
    def gives_logits(self) -> bool:
        return not self.graph.ending

    @property
    def token_outputs(self) -> tuple[str, ...]:
        return self.tokens.outputs if self.rule == "tokens" else ()

    @property
    def reading(self) -> Reading:
        at = self.at or "last" if "length" in self.axes else "word"
        accept = ">1/2" if self.graph.ending == "sigmoid" and self.rule != "classes" else ">0"
        # After a softmax, the sign of EOS's output says nothing.
        endless = self.rule == "tokens" and (
            self.tokens.eos is None or self.graph.ending == "softmax"
        )
        verdict = None if endless or self.values else accept
        return Reading(self.tokens.names, self.has_bos, self.has_eos, at, self.rule, verdict)

    def read_with(self, options: Options) -> Self:
        model = super().read_with(options)
        return replace(model, at=self.at or options.at) if "length" in self.axes else model

    def content(self, budget: Budget) -> bytes:
        read = None if self.rule == "one" else self.rule
        options = {"at": self.at, "append_eos": self.append_eos, "read": read}
        entries = {TOKENS_KEY: json.dumps(self.tokens.names), READING_KEY: json.dumps(options)}
        return with_metadata(self.graph.content, entries)

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": self.graph.size}

    @cached_property
    def _session(self) -> Any:
        runtime = _onnxruntime()
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1  # batches run side by side instead
        settings.log_severity_level = 4  # errors come as exceptions, and need not be printed too
        settings.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            return runtime.InferenceSession(
                self.graph.content,
                settings,
                ["CPUExecutionProvider"],
                enable_fallback=False,
                read_config_from_model=False,
            )
        except MemoryError:
            raise
        except Exception as error:  # its exceptions have no common base
            message = f"onnxruntime cannot load it: {str(error)[:500]}"
            raise InputError(message, path=self.name) from None

    def _call(self, words: Array, symbols: Sequence[str], budget: Budget) -> Array:
        ids = self.ids(words, symbols)
        # A word whose answer could depend on others gets a batch to itself, as in use.
        count = 1 if self.graph.mixes_batch else self.graph.batch or len(ids)
        budget.check()
        with _stopping(budget) if self.graph.loops else nullcontext() as settings:
            batches = (ids[start : start + count] for start in range(0, len(ids), count))
            logits = np.concatenate([self._logits(each, settings, budget) for each in batches])
        if self.values:
            return _leads(logits)
        if self.rule == "classes":
            return np.diff(logits.astype(np.float64))
        if self.graph.ending == "sigmoid":
            logits = logits.astype(np.float64) - 0.5
        return logits[..., self.tokens.output_order] if self.rule == "tokens" else logits

    def ids(self, words: Array, symbols: Sequence[str]) -> Array:
        """Batch × length, with the markers."""
        by_name = {name: k for k, name in enumerate(self.tokens.names)}
        ids = np.array([by_name[symbol] for symbol in symbols], np.int64)[words]
        ends = (int(self.has_bos), int(self.has_eos))
        markers = (self.tokens.bos or 0, self.tokens.eos or 0)
        return np.pad(ids, ((0, 0), ends), constant_values=((0, 0), markers))

    def _logits(self, ids: Array, settings: Any, budget: Budget) -> Array:
        """Batch × k, or batch × length × k."""
        filled = np.resize(ids, (self.graph.batch or len(ids), ids.shape[1]))
        logits = self.run(filled, settings, budget)
        if logits.shape not in _shapes(self.axes, filled, self.width):
            raise _misshapen(logits, filled, self.name)
        logits = logits.reshape(*logits.shape[: len(self.axes)], self.width)
        return np.moveaxis(logits, self.axes.index("batch"), 0)[: len(ids)]

    def run(self, ids: Array, settings: Any, budget: Budget) -> Array:
        """The graph's first output."""
        session, fed = self._session, {}
        values: dict[str, Any] = {IDS: ids, "attention_mask": 1, "token_type_ids": 0}
        values["position_ids"] = np.arange(ids.shape[1])
        for role, (name, dtype) in self.graph.inputs.items():
            matrix = np.broadcast_to(values[role], ids.shape)
            fed[name] = np.ascontiguousarray(matrix.T if self.graph.length_first else matrix, dtype)
        budget.check()
        try:
            (logits,) = session.run([self.graph.output], fed, settings)
        except MemoryError:
            raise
        except Exception as error:
            budget.check()  # it may have been stopped
            raise self._failed(error, ids.shape[1] - self.has_bos - self.has_eos) from None
        if not isinstance(logits, np.ndarray) or logits.dtype.kind not in "biuf":
            raise InputError("its first output is not a tensor of numbers", path=self.name)
        return logits


def read(name: str, content: str | bytes, options: Options, budget: Budget) -> OnnxModel:
    """What the file says of its own reading counts for more than the options."""
    with located(name):
        if isinstance(content, str):
            raise InputError("an ONNX model is not text", "give the path of its .onnx file")
        graph = read_graph(content, budget)
        options = _with_stored(options, graph)
        if options.tokens is None:
            hint = "name its token ids in order, as in --tokens BOS,a,b; - is an unused id"
            raise InputError("the file does not say which token is which symbol", hint)
        tokens, dtype = TokenNames.of(options.tokens), graph.inputs[IDS].dtype
        if len(tokens) - 1 > np.iinfo(dtype).max:
            raise InputError(f"its input of {dtype} cannot hold {len(tokens)} tokens")
        vocabulary = Vocabulary(Source(name, ""), tokens.symbols)
        appended = options.append_eos and tokens.eos is not None
        model = _shaped(OnnxModel(vocabulary, (), graph, tokens, appended), budget)
        model = _with_outputs(model, options).read_with(options)
        _probed(model.ask, np.arange(len(tokens.symbols))[:, None], tokens.symbols, budget)
    return model


def _shaped(model: OnnxModel, budget: Budget) -> OnnxModel:
    """Finds the axes of the output, on batches whose sizes all differ."""
    runs = []
    for length in (1, 2):
        ids = model.ids(np.zeros((model.graph.batch or 5, length), int), model.tokens.symbols)
        with _stopping(budget) if model.graph.loops else nullcontext() as settings:
            if length == 1:
                runs.append((ids, _probed(model.run, ids, settings, budget)))
                continue
            with suppress(CannotRun):  # its position table may end here
                runs.append((ids, model.run(ids, settings, budget)))
    for axes in (("batch",), ("batch", "length"), ("length", "batch")):
        width = runs[0][1].shape[-1] if runs[0][1].ndim > len(axes) else 1
        if all(found.shape in _shapes(axes, ids, width) for ids, found in runs):
            return replace(model, axes=axes, width=width)
    raise _misshapen(runs[-1][1], runs[-1][0], model.name)


def _probed(run: Callable[..., Array], *arguments: object) -> Array:
    try:
        return run(*arguments)
    except CannotRun as error:
        hint = (
            "--tokens must fit its embedding, and the export must leave batch and length dynamic,"
            " as torch.onnx.export does with dynamo=True and dynamic_shapes"
        )
        raise InputError(error.message, hint) from None


def _shapes(axes: Sequence[str], ids: Array, width: int) -> list[tuple[int, ...]]:
    """What an output with these axes may look like. A last axis of size 1 may be left out."""
    leading = tuple(ids.shape[axis == "length"] for axis in axes)
    return [(*leading, width), *[leading] * (width == 1)]


def _misshapen(logits: Array, ids: Array, path: str) -> InputError:
    message = f"its first output has the shape {logits.shape} for {len(ids)} × {ids.shape[1]} ids"
    return InputError(message, _SHAPES, path)


def _with_outputs(model: OnnxModel, options: Options) -> OnnxModel:
    width, tokens, said = model.width, model.tokens, options.read
    if VALUES_KEY in model.graph.metadata and "length" in model.axes:
        output, values = _stored_values(model.graph.metadata[VALUES_KEY], width, model.name)
        return replace(model, outputs=(output,), values=values, rule="classes")
    compared = {name for pair in options.vectors or () for name in pair}
    asks_for_tokens = (
        options.next_symbols or options.greedy or not compared.isdisjoint(tokens.symbols)
    )
    if width == len(tokens) > 1 and (asks_for_tokens or TOKENS_KEY in model.graph.metadata):
        said = said or "tokens"
    model = replace(model, rule=outputs_of(width, tokens, options.append_eos, said))
    if model.rule == "tokens":
        return replace(model, outputs=tuple(tokens.outputs[k] for k in tokens.output_order))
    if model.rule == "one" and model.graph.ending == "softmax":
        hint = "export the logits, or the probabilities of all classes"
        raise InputError("its one output comes from a softmax, so its threshold is unknown", hint)
    if width > 2:
        return replace(model, outputs=(CLASS,), values=tuple(map(str, range(width))))
    return replace(model, outputs=(ACCEPT,))


def _with_stored(options: Options, graph: Graph) -> Options:
    try:
        given = {**json.loads(graph.metadata.get(READING_KEY, "{}"))}
        if TOKENS_KEY in graph.metadata:
            given["tokens"] = list(json.loads(graph.metadata[TOKENS_KEY]))
        stored = Options.of(given, READING)
    except (ValueError, TypeError, RecursionError, InputError):
        raise InputError("the token names in its metadata are damaged") from None
    names = [name for name in ("tokens", "at", "append_eos", "read") if given.get(name) is not None]
    return replace(options, **{name: getattr(stored, name) for name in names})


def _stored_values(entry: str, width: int, path: str) -> tuple[str, tuple[str, ...]]:
    """The name of a categorical output, and the value that each of its rows stands for."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError, InputError):
        ((name, values),) = json.loads(entry).items()
        if len({value for value in values if isinstance(value, str)}) == len(values) == width:
            return checked(name), tuple(values)
    raise InputError("the values of the output in its metadata are damaged", path=path)


def _leads(logits: Array) -> Array:
    """How far each row is above all others. Just one is above 0, since the first wins a tie."""
    rows = logits.astype(np.float64)
    wins = np.arange(rows.shape[-1]) == rows.argmax(-1)[..., None]
    best, second = (each.max(-1, keepdims=True) for each in (rows, np.where(wins, -np.inf, rows)))
    leads: Array = np.where(wins, np.maximum(best - second, np.finfo(float).tiny), rows - best)
    return leads


def _onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports each model to its makers
    return require_onnx("onnxruntime")


@contextmanager
def _stopping(budget: Budget) -> Iterator[Any]:
    """Settings for runs that end with the budget's time."""
    settings = _onnxruntime().RunOptions()
    settings.log_severity_level = 4
    seconds = min(budget.remaining(), threading.TIMEOUT_MAX)
    timer = threading.Timer(seconds, setattr, (settings, "terminate", True))
    timer.daemon = True
    timer.start()
    try:
        yield settings
    finally:
        timer.cancel()
        timer.join()
