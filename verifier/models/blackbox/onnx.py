"""An ONNX file as an input. It runs on onnxruntime's CPU provider, from its bytes alone."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import MARKERS, checked, listed
from starfree.core.options import READING, UNUSED_TOKEN, Options
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.models.blackbox.function import ACCEPT, BlackBox, CannotRun
from starfree.models.blackbox.onnx_graph import Graph, read_graph, require_extra, with_tokens
from starfree.models.transformer import Array
from starfree.runtime.budget import Budget


@dataclass(frozen=True, eq=False, repr=False)
class OnnxModel(BlackBox):
    """Made by `read`. Its outputs are the `columns` of the graph's first output."""

    kind = "onnx"
    graph: Graph
    tokens: tuple[str, ...]  # by id
    columns: tuple[int, ...]
    width: int | None  # the last dimension of the graph's first output, once it has been seen

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens a session of its own."""
        return {key: value for key, value in vars(self).items() if key != "_session"}

    @property
    def semantics(self) -> str:
        return "as run by onnxruntime"

    @property
    def has_bos(self) -> bool:
        return "BOS" in self.tokens

    @property
    def judges_empty_word(self) -> bool:
        return self.has_bos

    def content(self, budget: Budget) -> bytes:
        return with_tokens(self.graph.content, json.dumps(self.tokens))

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
        ids = {token: k for k, token in enumerate(self.tokens)}
        batch = np.array([ids[symbol] for symbol in symbols], self.graph.dtype)[words]
        if self.has_bos:
            batch = np.insert(batch, 0, ids["BOS"], axis=1)
        size = self.graph.batch or len(batch)
        filled = np.resize(batch, (-(-len(batch) // size) * size, batch.shape[1]))
        budget.check()
        with _stopping(budget) if self.graph.loops else nullcontext() as settings:
            parts = [self._run(p, settings, budget) for p in np.split(filled, len(filled) // size)]
        logits = np.concatenate(parts)[: len(batch)]
        if self.values:
            return _leads(logits)
        return logits if self.width is None else logits[..., list(self.columns)]

    def _run(self, batch: Array, settings: Any, budget: Budget) -> Array:
        session = self._session
        try:
            (logits,) = session.run([self.graph.output], {self.graph.input: batch}, settings)
        except MemoryError:
            raise
        except Exception as error:
            budget.check()  # it may have been stopped
            raise self._failed(error, batch.shape[1] - self.has_bos) from None
        if not isinstance(logits, np.ndarray) or logits.dtype.kind not in "biuf":
            raise InputError("its first output is not a tensor of numbers", path=self.name)
        shape, (count, length) = logits.shape, batch.shape
        logits = logits[:, None] if logits.ndim == 1 else logits
        leading = logits.shape[:-1] in ((count,), (count, length))
        if not leading or self.width not in (None, logits.shape[-1]):
            message = f"its first output has the shape {shape} for an input of {batch.shape}"
            hint = "the shapes are batch × length × k, batch × k and batch, with k fixed"
            raise InputError(message, hint, self.name)
        return logits


def read(name: str, content: str | bytes, options: Options, budget: Budget) -> OnnxModel:
    """The token names that the file holds count for more than the option."""
    try:
        if isinstance(content, str):
            raise InputError("an ONNX model is not text", "give the path of its .onnx file")
        graph = read_graph(content, budget)
        tokens = _stored_tokens(graph) or options.tokens
        if tokens is None:
            hint = "name its token ids in order, as in --tokens BOS,a,b; - is an unused id"
            raise InputError("the file does not say which token is which symbol", hint)
    except InputError as error:
        raise InputError(error.message, error.hint, name) from None
    if len(tokens) - 1 > np.iinfo(graph.dtype).max:
        raise InputError(f"its input of {graph.dtype} cannot hold {len(tokens)} tokens", path=name)
    symbols = tuple(token for token in tokens if token not in (*MARKERS, UNUSED_TOKEN))
    model = OnnxModel(Vocabulary(Source(name, ""), symbols), (), graph, tokens, (), None)
    try:
        *axes, width = model.ask(np.arange(len(symbols))[:, None], symbols, budget).shape
    except CannotRun as error:
        hint = "--tokens must fit its embedding, and the export must leave batch and length dynamic"
        raise InputError(error.message, hint, name) from None
    if graph.values is not None and len(axes) == 2:
        output, values = _stored_values(graph.values, width, name)
        return replace(model, outputs=(output,), values=values, width=width)
    if width == 1:
        return replace(model, outputs=(ACCEPT,), columns=(0,), width=1)
    if width != len(tokens):
        message = f"it has {width} outputs, for the {len(tokens)} tokens {listed(set(tokens))}"
        hint = (
            "the last axis must have one output, or one for each token: export the difference of"
            " two classes' logits, and keep an axis of size 1 after the positions"
        )
        raise InputError(message, hint, name)
    named = [k for k, token in enumerate(tokens) if token != UNUSED_TOKEN]
    columns = tuple(sorted(named, key=lambda k: tokens[k] != "EOS"))  # it accepts where it may end
    return replace(model, outputs=tuple(tokens[k] for k in columns), columns=columns, width=width)


def _stored_tokens(graph: Graph) -> tuple[str, ...] | None:
    if graph.tokens is None:
        return None
    try:
        return Options.of({"tokens": list(json.loads(graph.tokens))}, READING).tokens
    except (ValueError, TypeError, RecursionError, InputError):
        raise InputError("the token names in its metadata are damaged") from None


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
    return require_extra("onnxruntime")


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
