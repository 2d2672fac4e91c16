"""Small models of regular languages. A decoder learns which symbols may come next, and an encoder
whether a word is in the language.

    python benchmarks/training.py [FOLDER]

trains those that FOLDER lacks. Each is seeded, and is kept whether or not it has learnt its task.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import starfree

FOLDER = Path(__file__).parent / "results" / "models"
LENGTH, BATCH = 100, 16
LANGUAGES = {
    "dyck2": "(a(ab)*b)*",
    "dyck3": "(a(a(ab)*b)*b)*",
    "tomita4": "!(.*aaa.*) & [ab]*",
    "tomita7": "a*b*a*b*",
    "marked": "[ab]*d[bc]*",
    "ordered": "aa*bb*cc*dd*ee*",
}
SHAPES = [(1, 1), (2, 1), (1, 4), (2, 2)]  # layers and heads
ENCODER_LANGUAGES = {"has_d": "[ab]*d[abd]*", "sorted": "a*b*"}


@dataclass(frozen=True)
class Task:
    """A language, and the model that learns it."""

    language: str
    layers: int
    heads: int
    width: int = 16
    family: str = "gpt2"  # or "llama", "neox", or one of the encoders "bert" and "pooled"
    greedy: bool = False  # a decoder's loss is then cross-entropy, and not a sigmoid for each token
    steps: int = 2000

    @property
    def name(self) -> str:
        unusual = [f"w{self.width}"] * (self.width != 16) + [self.family] * (self.family != "gpt2")
        shape = f"{self.layers}x{self.heads}"
        return "_".join([self.language, shape, *unusual, *["greedy"] * self.greedy])

    @property
    def is_encoder(self) -> bool:
        return self.family in ("bert", "pooled")

    @property
    def expression(self) -> str:
        return f"re:{(LANGUAGES | ENCODER_LANGUAGES)[self.language]}"

    @property
    def symbols(self) -> list[str]:
        return sorted(filter(str.isalpha, set(self.expression.removeprefix("re:"))))

    @property
    def tokens(self) -> list[str]:
        return [*self.symbols, "BOS", *["EOS"] * (not self.is_encoder)]

    @property
    def options(self) -> dict[str, Any]:
        """Of the check that asks what the model was trained to do."""
        tokens = {} if self.family == "pooled" else {"tokens": self.tokens}
        question = {} if self.is_encoder else {"greedy" if self.greedy else "next_symbols": True}
        return {**tokens, **question}


TASKS = [
    *(Task(language, *shape) for shape in SHAPES for language in LANGUAGES),
    Task("dyck2", 1, 4, 256, steps=400),
    Task("ordered", 1, 2, 256, greedy=True, steps=100),
    Task("marked", 1, 4, 64, steps=400),
    Task("dyck3", 1, 2, family="llama", greedy=True, steps=1000),
    Task("marked", 1, 2, 32, "llama", steps=600),
    Task("dyck3", 1, 2, family="neox", greedy=True, steps=1000),
    Task("has_d", 1, 2, family="bert", steps=600),
    Task("sorted", 1, 2, 32, "bert", steps=800),
    Task("has_d", 1, 2, family="pooled", steps=1200),
    Task("has_d", 2, 2, family="bert", steps=600),
    Task("dyck2", 2, 4, 64, steps=300),
    Task("tomita7", 2, 2, 32, steps=600),
    Task("marked", 2, 2, 32, greedy=True, steps=400),
    Task("dyck3", 2, 2, 32, "llama", greedy=True, steps=400),
    Task("dyck2", 3, 2, 32, greedy=True, steps=250),
    Task("tomita7", 3, 2, steps=600),
    Task("dyck2", 4, 4, 64, steps=200),
    Task("dyck2", 4, 4, 128, steps=400),
    Task("dyck2", 3, 4, 256, greedy=True, steps=200),
]


def trained(task: Task, folder: Path = FOLDER) -> Path:
    """The folder or the file of the task's model, which is trained if it is not there."""
    path = folder / task.name
    weights = path / "model.safetensors"
    if not weights.exists():
        _train(task, path)
    return weights if task.family == "pooled" else path


def automaton(task: Task) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each state's successors, and the outputs that should hold there. State 0 is the first."""
    dfa = json.loads(str(starfree.convert(task.expression, "dfa")))
    states = sorted(dfa["states"], key=lambda state: state != dfa["initial_state"])
    rows = [[dfa["transitions"][state][symbol] for symbol in task.symbols] for state in states]
    successor = np.array([[states.index(state) for state in row] for row in rows])
    viable = accepting = np.isin(states, dfa["final_states"])
    for _ in states:
        viable = viable | viable[successor].any(axis=1)
    return successor, np.column_stack([viable[successor], np.zeros_like(viable), accepting])


def _walks(
    successor: NDArray[np.int64], legal: NDArray[np.bool_], random: np.random.Generator, count: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tokens and the states of viable prefixes.

    Each prefix has its own odds for the symbols in each state, so that long stretches and rare
    symbols occur, and draws new odds at one position.
    """
    states, symbols = successor.shape
    odds = np.exp(random.normal(0, 2, (2, count, states, symbols)))
    stays = successor == np.arange(states)[:, None]
    odds *= np.where(stays, np.exp(random.uniform(0, 4, (2, count, 1, 1))), 1) * legal[:, :symbols]
    change = random.integers(LENGTH, size=count)
    tokens, visited = np.full((count, LENGTH + 1), symbols), np.zeros((count, LENGTH + 1), np.int64)
    for position in range(LENGTH):
        state = visited[:, position]
        sums = odds[(position > change).astype(int), np.arange(count), state].cumsum(axis=1)
        symbol = (sums <= random.random((count, 1)) * sums[:, -1:]).sum(axis=1)
        tokens[:, position + 1], visited[:, position + 1] = symbol, successor[state, symbol]
    return tokens, visited


def _batches(task: Task) -> Iterator[tuple[NDArray[np.int64], NDArray[np.bool_]]]:
    """Tokens, and the outputs that should hold at each position or, for an encoder, of each word.

    An encoder's words are cut to some length, and half of them get one random symbol.
    """
    successor, legal = automaton(task)
    random = np.random.default_rng(0)
    tokens, states = _walks(successor, legal, random, task.steps * BATCH)
    for batch in np.arange(task.steps * BATCH).reshape(task.steps, BATCH):
        if not task.is_encoder:
            yield tokens[batch], legal[states[batch]]
            continue
        length = min(LENGTH, 1 + int((LENGTH + 10) * random.random() ** 2))
        words, state = tokens[batch, : length + 1], np.zeros(BATCH, np.int64)
        changed = np.arange(BATCH // 2), random.integers(1, length + 1, BATCH // 2)
        words[changed] = random.integers(len(task.symbols), size=BATCH // 2)
        for symbols in words.T[1:]:
            state = successor[state, symbols]
        yield words, legal[state, -1:]


def _untrained(task: Task) -> Any:
    import transformers

    if task.family == "pooled":
        return _pooled_encoder(task)
    settings: dict[str, Any] = {
        "vocab_size": len(task.tokens),
        "bos_token_id": len(task.symbols),
        "eos_token_id": None if task.is_encoder else len(task.symbols) + 1,
        "max_position_embeddings": LENGTH + 1,
        "hidden_size": task.width,
        "num_hidden_layers": task.layers,
        "num_attention_heads": task.heads,
    }
    if task.family == "gpt2":
        settings |= dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0)
        return transformers.GPT2LMHeadModel(transformers.GPT2Config(**settings))
    settings["intermediate_size"] = 4 * task.width
    if task.family == "llama":
        return transformers.LlamaForCausalLM(transformers.LlamaConfig(**settings))
    if task.family == "neox":
        return transformers.GPTNeoXForCausalLM(transformers.GPTNeoXConfig(**settings))
    settings |= dict.fromkeys(["attention_probs_dropout_prob", "hidden_dropout_prob"], 0.0)
    settings |= {"pad_token_id": None, "num_labels": 1}
    return transformers.BertForSequenceClassification(transformers.BertConfig(**settings))


def _pooled_encoder(task: Task) -> Any:
    from torch import Tensor, nn

    class Pooled(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.embedding = nn.Embedding(len(task.tokens), task.width)
            self.positions = nn.Embedding(LENGTH + 1, task.width)
            nn.init.normal_(self.positions.weight, std=0.02)
            sizes = task.width, task.heads, 4 * task.width
            layer = nn.TransformerEncoderLayer(*sizes, dropout=0, batch_first=True)
            self.encoder = nn.TransformerEncoder(layer, task.layers)
            self.head = nn.Linear(task.width, 1)

        def forward(self, ids: Tensor) -> Any:
            x = self.embedding(ids) + self.positions.weight[: ids.shape[1]]
            return self.head(self.encoder(x).mean(1))

    return Pooled()


def _train(task: Task, path: Path) -> None:
    import torch
    from torch.nn import functional

    from starfree.torch import from_module

    began = time.process_time()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = _untrained(task)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    rate = 0.01 * (16 / task.width) ** 0.75 / (3 if task.is_encoder else 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=task.steps)
    for tokens, holds in _batches(task):
        outputs, wanted = model(torch.from_numpy(tokens)), torch.from_numpy(holds).float()
        logits = getattr(outputs, "logits", outputs)
        if task.greedy:  # every legal token is equally likely
            chances = wanted / wanted.sum(-1, keepdim=True)
            loss = functional.cross_entropy(logits.flatten(0, 1), chances.flatten(0, 1))
        else:
            loss = functional.binary_cross_entropy_with_logits(logits, wanted)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    torch.set_flush_denormal(False)  # checks may follow in this process
    if task.family == "pooled":
        path.mkdir(parents=True, exist_ok=True)
        starfree.save(from_module(model, task.tokens, samples=50), path / "model.safetensors")
    else:
        model.save_pretrained(path)
    seconds = time.process_time() - began
    print(f"trained {task.name}: loss {loss.item():.1e}, {seconds:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    for each in TASKS:
        trained(each, Path(sys.argv[1]) if sys.argv[1:] else FOLDER)
