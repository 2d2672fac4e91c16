"""The instances of each suite, and the tools that take part in it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import families
import tools
from answers import EQUIVALENT, Answer, exactly
from mixed import mixed_text
from tools import Tool

SIZES = {
    "dyck1": (4, 8, 16, 32, 64, 128),
    "dyck2": (4, 6, 8, 10, 12, 16),
    "dyck2_deeper": (4, 6, 8, 10, 12, 16),
    "stair": (8, 32, 128, 256, 512),
    "window": (8, 12, 16, 32, 64, 256),
    "recall": (4, 5, 6, 8, 12, 26),
    "counter": (4, 6, 7, 8, 10, 12),
    "refactored": (10, 20, 40, 80, 160, 320),
    "mutated": (20, 80, 320),
    "moved": (150,),
}
HARD_SIZES = {
    "refactored": (1000, 3000, 10000),
    "reworked": (500, 2000, 5000),
    "churned": (50, 200, 1000),
    "mutated": (1000, 3000),
    "buried": ("100_40", "400_40", "1000_100"),
    "registers": (8, 24, 64),
    "keyed": (4, 8, 16),
    "dyck3": (12,),
    "dyck4": (24,),
    "dyck2_deeper": (20,),
    "dyck4_deeper": (12,),
    "distinct": (20, 60),
    "ordered": (8, 10, 24),
    "echo": (24, 100),
}
RULE_SIZES = {
    "deadline": (10, 40, 100),
    "declared": (10, 30, 60),
    "locks": (8, 20, 60),
    "answered": (8, 16, 32),
}
BEYOND_THE_FIFTY = "moved"
_COMPILED = ("refactored_80", "recall_12", "dyck2_16", "keyed_8")
_MIXED = {70: 40, 300: 10}  # so many seeds for each number of attentions
_MODELS = {  # the mask of each layer, and the heads in a layer
    "dense_strict": (("j<i", "j<i"), 1),
    "dense_causal": (("j<=i", "j<=i"), 1),
    "dense_two_way": (("i<j", "j<i"), 1),
    "dense_unmasked": (("1", "1"), 1),
    "dense_four_layers": (("j<i", "i<j", "1", "j<i"), 2),
}
_A_BEFORE_B = "exists x, y. x < y & Q_a(x) & Q_b(y)\n"


class Prepared(NamedTuple):
    files: tuple[Path, ...]
    expected: Answer | None  # without one, the tools are checked against each other


class Instance(NamedTuple):
    name: str
    prepare: Callable[[Path], Prepared]  # given an empty folder
    family: str | None = None  # whose members come in order of size


class Suite(NamedTuple):
    title: str
    instances: list[Instance]
    tools: tuple[Tool, ...]
    limit: float = 10


_FOR_PAIRS = (tools.CHECK, tools.CHECK_ON_TWO, tools.AUTOMATON, tools.BY_MONA, tools.BY_ABC)
_FOR_HARD_PAIRS = tuple(tool for tool in _FOR_PAIRS if tool is not tools.AUTOMATON)


def brasp(seed: int = 0) -> Suite:
    return _generated("B-RASP families", SIZES, _FOR_PAIRS, seed)


def hard(seed: int = 0) -> Suite:
    return _generated("Hard B-RASP families", HARD_SIZES, _FOR_HARD_PAIRS, seed)


def rules() -> Suite:
    return _generated("Rules of protocols, each in two ways", RULE_SIZES, _FOR_HARD_PAIRS)


def _generated(
    title: str, sizes: Mapping[str, Iterable[object]], takers: tuple[Tool, ...], seed: int = 0
) -> Suite:
    instances = [
        Instance(f"{family}_{size}", partial(_pair, f"{family}_{size}", seed=seed), family)
        for family in sizes
        for size in sizes[family]
    ]
    return Suite(f"{title}, seed {seed}" if seed else title, instances, takers)


def pairs(folder: Path) -> Suite:
    """`NAME_a.brasp` against `NAME_b.brasp`. A name such as `dyck_8` has a family and a size."""
    known = {entry["name"]: exactly(entry["shortest"]) for entry in _expectations(folder)}
    instances = []
    for left in _in_natural_order(folder.glob("*_a.brasp")):
        name = left.name.removesuffix("_a.brasp")
        given = Prepared((left, left.with_name(f"{name}_b.brasp")), known.get(name))
        family = families.family_of(name)
        instances.append(Instance(name, _ready(given), family if family != name else None))
    return Suite("B-RASP pairs from a folder", instances, _FOR_PAIRS)


def ltlf(folder: Path) -> Suite:
    """Numbers in these names are often serial numbers, so there are no families."""
    known = {e["file"]: exactly(e["states"]) for e in _expectations(folder) if e["states"]}
    instances = [
        Instance(path.stem, _ready(Prepared((path,), known.get(path.name))))
        for path in _in_natural_order(folder.glob("*.ltlf"))
    ]
    return Suite("LTLf to a minimal DFA", instances, (tools.INFO, tools.BY_SPOT))


def gate(names: Iterable[str] = _COMPILED) -> Suite:
    instances = [Instance(name, partial(_manifest, name)) for name in names]
    return Suite("The compiler gate", instances, (tools.GATE, tools.GATE_ON_TWO), limit=60)


def gate_by_seed() -> Suite:
    """No seed may decide whether the gate passes."""
    names = [f"mixed_{size}_{seed}" for size, seeds in _MIXED.items() for seed in range(seeds)]
    return gate(names)._replace(title="The compiler gate on random programs")


def models() -> Suite:
    instances = [Instance(name, partial(_model, name)) for name in _MODELS]
    return Suite("Dense models", instances, (tools.CHECK, tools.AUTOMATON))


def idle(suite: Suite) -> Suite:
    """The same tools with next to nothing to decide, which shows their start-up."""
    prepare = _always_a if tools.BY_SPOT in suite.tools else partial(_pair, "window_1")
    return Suite("Start-up", [Instance("start-up", prepare)], suite.tools)


def _always_a(folder: Path) -> Prepared:
    return Prepared(_written(folder, {"formula.ltlf": "G a\n"}), exactly(3))


def _pair(name: str, folder: Path, seed: int = 0) -> Prepared:
    left, right, shortest = families.named(name, seed)
    return Prepared(_written(folder, {"a.brasp": left, "b.brasp": right}), exactly(shortest))


def _manifest(name: str, folder: Path) -> Prepared:
    manifest = '[[check]]\nleft = "a.brasp"\ncompile = "transformer"\n'
    family, *numbers = name.split("_")
    program = mixed_text(*map(int, numbers)) if family == "mixed" else families.named(name).left
    files = _written(folder, {"starfree.toml": manifest, "a.brasp": program})
    return Prepared(files[:1], EQUIVALENT)


def _model(name: str, folder: Path) -> Prepared:
    from dense import write_dense

    path = folder / "model.safetensors"
    write_dense(path, *_MODELS[name], seed=0)
    return Prepared((path, *_written(folder, {"rule.fo": _A_BEFORE_B})), None)


def _written(folder: Path, texts: dict[str, str]) -> tuple[Path, ...]:
    for name, text in texts.items():
        (folder / name).write_text(text)
    return tuple(folder / name for name in texts)


def _ready(prepared: Prepared) -> Callable[[Path], Prepared]:
    return lambda _: prepared


def _expectations(folder: Path) -> list[dict[str, Any]]:
    path = folder / "expected.json"
    return json.loads(path.read_text()) if path.exists() else []


def _in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(12), path.name))
