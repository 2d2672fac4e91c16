"""tracr's own programs, compiled by tracr and checked on all their inputs.

    python benchmarks/tracr_library.py [NAME ...] [--limit SECONDS] [--arithmetic real]

Only the symbolic engines count as a proof here, and the model's own `apply` must confirm each
refutation. It exits with 1 if a verdict is not the known one.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from tracr.compiler import compiling, lib
from tracr.rasp import rasp

import starfree
import starfree.tracr


class Case(NamedTuple):
    program: Callable[[], Any]
    vocab: Collection[Any]
    longest: int
    verdict: str = "proved"
    exactness: int = 100  # tracr's default
    damage: Callable[[Any], None] = lambda _: None


def reverse() -> Any:
    return lib.make_reverse(rasp.tokens)


def sort() -> Any:
    return lib.make_sort(rasp.tokens, rasp.tokens, max_seq_len=9, min_key=1)


def categorical_mean() -> Any:
    """RASP averages the tokens so far. A categorical head can only output one of them."""
    so_far = rasp.Select(rasp.indices, rasp.indices, rasp.Comparison.LEQ)
    return rasp.Aggregate(so_far, rasp.tokens)


def blur_a_position(compiled: Any) -> None:
    """Change one weight, so that the twelfth position also passes for the eleventh."""
    table, eleventh = compiled.params["pos_embed"], compiled.residual_labels.index("indices:10")
    table["embeddings"] = table["embeddings"].at[12, eleventh].set(2)


CASES = {
    "reverse": Case(reverse, "abcdefgh", 12, exactness=10_000),
    "hist": Case(lib.make_hist, "abcdefgh", 12, exactness=10_000),
    "sort": Case(sort, range(1, 7), 9, exactness=10_000),
    "frac_prevs": Case(lambda: lib.make_frac_prevs(rasp.tokens == "x"), "wxyz", 14),
    "shuffle_dyck": Case(lambda: lib.make_shuffle_dyck(["()", "{}"]), "(){}", 10, exactness=10_000),
    "detect_pattern": Case(lambda: lib.detect_pattern(rasp.tokens, "abc"), "abcd", 64),
    "hist_default": Case(lib.make_hist, "abcdefgh", 12, "refuted"),
    "categorical_mean": Case(categorical_mean, (0, 1, 2), 6, "refuted"),
    "changed_weight": Case(reverse, "abcdefgh", 12, "refuted", 10_000, blur_a_position),
}


def is_confirmed(result: starfree.Result, case: Case, sop: Any, compiled: Any) -> bool:
    found = result.counterexample
    if found is None:
        return result.engine != "evaluation"
    by_name = {str(token): token for token in case.vocab}
    tokens = [by_name[symbol] for symbol in found.symbols]
    assert found.position is not None
    given = compiled.apply(["BOS", *tokens]).decoded[found.position]
    return found.shortest and bool(given != sop(tokens)[found.position - 1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES), metavar="NAME")
    parser.add_argument("--limit", type=float, default=120, metavar="SECONDS")
    parser.add_argument("--arithmetic", choices=["float32", "real"])
    given, failed = parser.parse_args(), False
    print("| Program | Symbols | Length | `mlp_exactness` | Verdict | Seconds |")
    print("|---|--:|--:|--:|---|--:|")
    for name in given.names:
        case = CASES[name]
        compiled = compiling.compile_rasp_to_model(
            sop := case.program(),
            set(case.vocab),
            case.longest,
            compiler_bos="BOS",
            mlp_exactness=case.exactness,
        )
        case.damage(compiled)
        result = starfree.tracr.verify(
            sop, compiled, timeout=given.limit, arithmetic=given.arithmetic
        )
        verdict = result.verdict + f" by `{result.counterexample}`" * (result.verdict == "refuted")
        cells = len(case.vocab), case.longest, case.exactness, verdict, f"{result.seconds:.1f}"
        print(f"| `{name}` | {' | '.join(map(str, cells))} |", flush=True)
        if result.verdict != case.verdict or not is_confirmed(result, case, sop, compiled):
            print(f"{name} should be {case.verdict}:\n{result}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
