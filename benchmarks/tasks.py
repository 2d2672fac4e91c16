"""The search for a wrong answer to a task, beside random prompts, on small trained GPT-2s.

    python benchmarks/tasks.py FOLDER

trains the models that FOLDER lacks, in about a minute each. For each greatest length it then counts
the prompts that are run until one fails. Random prompts all have that length, where errors are
commonest, so their count is one over the measured rate of errors.
"""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import starfree
from starfree.core.words import Signature
from starfree.engines.evaluation.tasks.scoring import PromptScorer
from starfree.engines.evaluation.tasks.search import PromptSearch
from starfree.engines.interface import Problem
from starfree.questions.judge import Failure
from starfree.runtime.budget import Budget

SYMBOLS = [str(number) for number in range(40)]
TOKENS = [*SYMBOLS, "=", "BOS", "EOS"]
TRAINED_LENGTH, STEPS, BATCH = 14, 1600, 48
RANDOM_PROMPTS, MOST_PROMPTS, SEEDS = 10_000, 5_000, 5

# What each model does with a prompt of distinct symbols.
ANSWERS: dict[str, Callable[[Sequence[str]], list[str]]] = {
    "sort": lambda prompt: sorted(prompt, key=int),
    "copy": list,  # it is not learnt in so few steps, and so shows a model that often fails
}


def train(name: str, folder: Path) -> None:
    import torch
    import transformers

    library: Any = transformers
    torch.manual_seed(0)
    random, ids = Random(0), {token: k for k, token in enumerate(TOKENS)}
    sizes = {"vocab_size": len(ids), "n_positions": 2 * TRAINED_LENGTH + 3, "n_embd": 64}
    plain = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0)
    markers = {"bos_token_id": ids["BOS"], "eos_token_id": ids["EOS"]}
    config = library.GPT2Config(n_layer=2, n_head=2, n_inner=128, **sizes, **plain, **markers)
    model = library.GPT2LMHeadModel(config)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    for _ in range(STEPS):
        inputs = torch.full((BATCH, sizes["n_positions"]), ids["EOS"])
        labels = torch.full_like(inputs, -100)
        for row in range(BATCH):
            prompt = random.sample(SYMBOLS, random.randint(1, TRAINED_LENGTH))
            word = [ids[t] for t in ("BOS", *prompt, "=", *ANSWERS[name](prompt), "EOS")]
            inputs[row, : len(word)] = torch.tensor(word)
            labels[row, len(prompt) + 2 : len(word)] = inputs[row, len(prompt) + 2 : len(word)]
        model(inputs, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)


def scorer_of(name: str, folder: Path) -> PromptScorer:
    def distinct(prompt: Sequence[str]) -> bool:
        return len(set(prompt)) == len(prompt)

    def answer(prompt: Sequence[str]) -> list[str] | None:
        return [*ANSWERS[name](prompt), "EOS"] if prompt and distinct(prompt) else None

    model = starfree.load(folder, tokens=TOKENS)
    sides = model, starfree.task(answer, SYMBOLS, admits=distinct)
    return PromptScorer(
        Problem("equiv", sides, Signature(model.alphabet, ()), greedy=True), Budget()
    )


def random_errors(scorer: PromptScorer, length: int) -> int:
    random, errors = Random(0), 0
    for _ in range(RANDOM_PROMPTS // 100):
        drawn = (scorer.example(tuple(random.sample(SYMBOLS, length))) for _ in range(100))
        errors += sum(each.margin < 0 for each in scorer.estimates(list(filter(None, drawn))))
    return errors


def prompts_until_error(scorer: PromptScorer, length: int, seed: int) -> float:
    found: list[Failure | None] = []
    search = PromptSearch(scorer, seed, False, found.append, Budget())
    while not any(found) and search.prompts < MOST_PROMPTS:
        search.step(range(3, length + 1))
    return search.prompts if any(found) else float("inf")


def main() -> None:
    print("task     length  random prompts  search: median, most")
    for name in sys.argv[2:] or ANSWERS:
        if not (folder := Path(sys.argv[1], name)).exists():
            train(name, folder)
        scorer = scorer_of(name, folder)
        for length in (TRAINED_LENGTH, TRAINED_LENGTH // 2):
            errors = random_errors(scorer, length)
            random = f"{RANDOM_PROMPTS // errors}" if errors else f"> {RANDOM_PROMPTS}"
            counts = [prompts_until_error(scorer, length, seed) for seed in range(SEEDS)]
            print(f"{name:8} {length:6}  {random:>14}  {statistics.median(counts)}, {max(counts)}")


if __name__ == "__main__":
    main()
