"""What a certificate costs: its size, the time to write it, and the time to audit it.

    python benchmarks/certificates.py [NAME ...] [--pairs FOLDER] [--limit SECONDS]

Each equivalent pair of the B-RASP families and the hard suite is proved without a certificate and
with one, which is then audited. Times are CPU seconds of one process, and include the reading.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import suites
from answers import EQUIVALENT

import starfree

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def cells(files: tuple[Path, ...], certificate: Path, limit: float) -> list[str]:
    """A row of the table, as far as it can be filled."""
    check = partial(starfree.equivalent, *files, jobs=1)
    result, proving = timed(partial(check, timeout=limit))
    if result.verdict != "proved":
        return ["not proved"]
    result, both = timed(partial(check, timeout=3 * limit, certificate=certificate))
    if result.verdict != "proved":
        return [f"{proving:.2f}", "not written"]
    found, auditing = timed(partial(starfree.audit, certificate, *files, timeout=6 * limit))
    outcome = {True: f"{auditing:.2f}", False: f"REFUSED: {found.reason}", None: "not finished"}
    times = f"{proving:.2f}", f"{both:.2f}", f"{both / proving:.1f}"
    size = f"{certificate.stat().st_size / 1000:,.0f}"
    return [*times, str(found.method), size, outcome[found.valid]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these pairs")
    parser.add_argument("--pairs", type=Path, metavar="FOLDER", help="instead of the families")
    text = "for a proof; with a certificate it is three times that, and for an audit six times"
    parser.add_argument("--limit", type=float, default=10, metavar="SECONDS", help=text)
    given = parser.parse_args()
    chosen = [suites.pairs(given.pairs)] if given.pairs else [suites.brasp(), suites.hard()]
    with TemporaryDirectory() as folder:  # so that the first row does not pay for the imports
        starfree.empty("ltl:false", engine="induction", certificate=Path(folder, "proof.cert"))
    print("| Pair | Proof, s | With certificate, s | Ratio | Method | Size, kB | Audit, s |")
    print("|---|--:|--:|--:|---|--:|--:|")
    for name, prepare, _ in (instance for suite in chosen for instance in suite.instances):
        if name in (given.names or [name]):
            with TemporaryDirectory() as folder:
                files, expected = prepare(Path(folder))
                if expected in (EQUIVALENT, None):
                    row = cells(files, Path(folder, "proof.cert"), given.limit)
                    print("| " + " | ".join([f"`{name}`", *row]) + " |", flush=True)


if __name__ == "__main__":
    main()
