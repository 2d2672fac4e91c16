"""Small GPT-2 models, trained to say which symbols may come next in a regular language.

    python benchmarks/training.py [FOLDER]

trains those that FOLDER lacks. Each is seeded, and is kept whether or not it has learnt its task.
"""

from __future__ import annotations

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import starfree

FOLDER = Path(__file__).parent / "results" / "models"
LENGTH, WIDTH, STEPS, BATCH = 100, 16, 2000, 16
LANGUAGES = {
    "dyck2": "(a(ab)*b)*",
    "dyck3": "(a(a(ab)*b)*b)*",
    "tomita4": "!(.*aaa.*) & [ab]*",
    "tomita7": "a*b*a*b*",
    "marked": "[ab]*d[bc]*",
    "ordered": "aa*bb*cc*dd*ee*",
}
SHAPES = [(1, 1), (2, 1), (1, 4), (2, 2)]  # layers and heads


@dataclass(frozen=True)
class Task:
    """A language, and the shape of the model that learns it."""

    language: str
    layers: int
    heads: int

    @property
    def name(self) -> str:
        return f"{self.language}_{self.layers}x{self.heads}"

    @property
    def expression(self) -> str:
        return f"re:{LANGUAGES[self.language]}"

    @property
    def tokens(self) -> list[str]:
        return [*sorted(filter(str.isalpha, set(LANGUAGES[self.language]))), "BOS", "EOS"]


TASKS = [Task(language, *shape) for shape in SHAPES for language in LANGUAGES]


def trained(task: Task, folder: Path = FOLDER) -> Path:
    """The folder of the task's model, which is trained if it is not there."""
    path = folder / task.name
    if not (path / "model.safetensors").exists():
        _train(task, path)
    return path


def _automaton(task: Task) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each state's successors, and the outputs that should hold there. State 0 is the first."""
    dfa = json.loads(str(starfree.convert(task.expression, "dfa")))
    states = sorted(dfa["states"], key=lambda state: state != dfa["initial_state"])
    rows = [[dfa["transitions"][state][symbol] for symbol in task.tokens[:-2]] for state in states]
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


def _train(task: Task, path: Path) -> None:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    began, size = time.process_time(), len(task.tokens)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    settings = {
        "vocab_size": size,
        "bos_token_id": size - 2,
        "eos_token_id": size - 1,
        "n_positions": LENGTH + 1,
        "n_embd": WIDTH,
        "n_layer": task.layers,
        "n_head": task.heads,
        **dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0),
    }
    model = GPT2LMHeadModel(GPT2Config.from_dict(settings))
    successor, legal = _automaton(task)
    tokens, states = _walks(successor, legal, np.random.default_rng(0), STEPS * BATCH)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for batch in np.arange(STEPS * BATCH).reshape(STEPS, BATCH):
        logits = model(torch.from_numpy(tokens[batch]), use_cache=False).logits
        wanted = torch.from_numpy(legal[states[batch]]).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    model.save_pretrained(path)
    seconds = time.process_time() - began
    print(f"trained {task.name}: loss {loss.item():.1e}, {seconds:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    for each in TASKS:
        trained(each, Path(sys.argv[1]) if sys.argv[1:] else FOLDER)
