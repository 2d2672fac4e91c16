"""Counting programs: the families beside z3's Spacer, random pairs, and a trained majority model.

    python benchmarks/counting.py pairs [NAME ...] [--limit SECONDS] [--no-baseline]
    python benchmarks/counting.py random [--first SEED] [--count N]
    python benchmarks/counting.py majority [--limit SECONDS]

The times of `pairs` and `majority` are of whole processes, with default options.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from counting_families import FAMILIES
from timing import STARFREE, Timed, once
from training import FOLDER

_LENGTH, _WIDTH, _STEPS, _BATCH = 150, 16, 1500, 16
_SPACER = Path(__file__).with_name("counting_baseline.py")


def _answer(run: Timed) -> tuple[str, int | None]:
    """The verdict, and the length of a counterexample that is known to be the shortest."""
    if run.code < 0:  # it was ended at the limit
        return "unknown", None
    result = json.loads(run.output)
    found = result.get("counterexample") or {}
    return result["verdict"], found["length"] if found.get("shortest") else None


def pairs(given: argparse.Namespace) -> None:
    print("| Pair | Answer | starfree, s | Spacer, s |\n|---|---|--:|--:|")
    for family, size in ((family, size) for family, sizes in FAMILIES.items() for size in sizes):
        name, pair = f"{family.__name__}_{size}", family(size)
        if given.names and not {name, family.__name__} & set(given.names):
            continue
        with TemporaryDirectory() as folder:
            files = [Path(folder, f"{side}.crasp") for side in ("left", "right")]
            for file, text in zip(files, pair.texts(), strict=True):
                file.write_text(text, "utf-8")
            command = [STARFREE, "equiv", *files, "--json", "--timeout", given.limit]
            ours = once(command, given.limit + 5)
            theirs = (
                once([sys.executable, _SPACER, *files], given.limit) if given.baseline else None
            )
        expected, (verdict, shortest) = "refuted" if pair.shortest else "proved", _answer(ours)
        said = theirs.output.strip() if theirs and theirs.code == 0 else "unknown"
        if {verdict, said} - {expected, "unknown"} or shortest not in (pair.shortest, None):
            sys.exit(f"{name}: expected {expected}, and got {verdict} ({shortest}) and {said}")
        cells = [
            f"{ours.seconds:.1f}" if (verdict, shortest) == (expected, pair.shortest) else "-",
            f"{theirs.seconds:.1f}" if theirs and said == expected else "-",
        ]
        print(f"| `{name}` | {expected} | {' | '.join(cells)} |", flush=True)


def random(given: argparse.Namespace) -> None:
    """The portfolio and bounded search against enumeration. A contradiction raises."""
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
    trial, outcomes = import_module("counting_trials").trial, Counter[tuple[str, str]]()
    for seed in range(given.first, given.first + given.count):
        outcomes += trial(Random(seed), ["auto", "bounded"], given.limit)
    for (method, outcome), count in sorted(outcomes.items()):
        print(f"{method}: {count} {outcome}")


def majority(given: argparse.Namespace) -> None:
    print("| Positions | Length | Answer | s | CPU s | MB |\n|---|--:|---|--:|--:|--:|")
    for positions in ("learnt", "none"):
        if not (path := FOLDER / f"majority_{positions}").exists():
            _train_majority(path, positions == "learnt")
        for length in (_LENGTH // 4, _LENGTH // 2, _LENGTH):
            options = "--tokens", "a,b,BOS", "--max-length", length, "--timeout", given.limit
            command = [STARFREE, "equiv", path, "crasp:Out = #b < #a", *options, "--json"]
            run = once(command, given.limit + 5)
            answer = " at ".join(str(part) for part in _answer(run) if part)
            costs = f"{run.seconds:.1f} | {run.cpu_seconds:.1f} | {run.megabytes:.0f}"
            print(f"| {positions} | {length} | {answer} | {costs} |", flush=True)


def _train_majority(path: Path, positions: bool) -> None:
    """A one-layer GPT-2 that says after each prefix whether it has more `a` than `b`."""
    import torch
    from transformers import GPT2Config, GPT2ForSequenceClassification

    torch.manual_seed(0)
    torch.set_num_threads(1)
    settings = {"vocab_size": 3, "bos_token_id": 2, "eos_token_id": None, "num_labels": 1}
    settings |= {"n_positions": _LENGTH + 1, "n_embd": _WIDTH, "n_layer": 1, "n_head": 1}
    settings |= dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0)
    model = GPT2ForSequenceClassification(GPT2Config.from_dict(settings))
    if not positions:
        model.transformer.wpe.weight.requires_grad_(False).zero_()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=_STEPS)
    for _ in range(_STEPS):
        odds = 0.5 + 0.15 * torch.randn(_BATCH, 1) * torch.rand(_BATCH, 1)
        words = (torch.rand(_BATCH, _LENGTH) < odds).long()
        hidden = model.transformer(torch.nn.functional.pad(words, (1, 0), value=2))[0]
        wanted = ((1 - 2 * words).cumsum(1) > 0).float()
        logits = model.score(hidden)[:, 1:, 0]
        optimiser.zero_grad()
        torch.autograd.backward(
            torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted)
        )
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    model.save_pretrained(path)


def main() -> None:
    parts = {"pairs": pairs, "random": random, "majority": majority}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these pairs or families")
    parser.add_argument("--limit", type=float, default=10, metavar="SECONDS")
    parser.add_argument("--no-baseline", dest="baseline", action="store_false")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=10_000, metavar="N")
    given = parser.parse_args()
    parts[given.part](given)


if __name__ == "__main__":
    main()
