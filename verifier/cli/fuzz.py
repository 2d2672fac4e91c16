"""`starfree fuzz`."""

from __future__ import annotations

import json
import secrets
import shlex
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from starfree.cli.outcome import INTERRUPTED, NO, YES, Output
from starfree.cli.terminal import Progress
from starfree.core.errors import InputError, printable
from starfree.core.options import LIMITS, Options
from starfree.fuzz.campaign import Campaign
from starfree.fuzz.peers import PEERS, is_installed


def fuzz(arguments: Namespace) -> Output:
    began, seed, code = time.monotonic(), arguments.seed, None
    if arguments.replay and seed is not None:
        raise InputError("--replay runs saved cases, and so takes no --seed")
    if not arguments.replay and seed is None:
        seed = secrets.randbelow(10**6)
    with Progress() as progress:

        def tick(campaign: Campaign) -> None:
            state = f"{campaign.cases} cases, {campaign.faults.total()} with a disagreement"
            progress.show(state, time.monotonic() - began)

        campaign = Campaign(Options.of({"timeout": arguments.timeout}, LIMITS).timeout, tick)
        try:
            for folder in arguments.replay or ():
                campaign.replay(Path(folder))
            if not arguments.replay:
                list(campaign.search(seed, arguments.seconds, Path(arguments.output)))
        except KeyboardInterrupt:  # what a long run has found is still reported
            code = INTERRUPTED
    report = _report(campaign, seed, time.monotonic() - began)
    text = json.dumps(report) if arguments.json else _text(report)
    return Output(code or (NO if campaign.faults else YES), f"{text}\n")


def _report(campaign: Campaign, seed: int | None, seconds: float) -> dict[str, Any]:
    disagreements = [
        {
            "suspect": suspect,
            "message": message,
            "cases": campaign.faults[key],
            "replay": shlex.join(["starfree", "fuzz", f"--replay={folder}"]),
        }
        for suspect, message, key, folder in campaign.findings
    ]
    return {
        "agreed": not campaign.faults,
        "seed": seed,
        "seconds": round(seconds, 2),
        "cases": campaign.cases,
        "verdicts": {v: campaign.verdicts[v] for v in ("proved", "refuted", "unknown")},
        "parties": {
            party: {"asked": count, "answered": campaign.answered[party]}
            for party, count in sorted(campaign.asked.items())
        },
        "not_installed": [peer for peer in PEERS if not is_installed(peer)],
        "disagreements": disagreements,
    }


def _text(report: dict[str, Any]) -> str:
    counts = {"cases": report["cases"], **report["verdicts"]}
    lines = [
        f"{'passed' if report['agreed'] else 'failed'}: "
        + ", ".join(f"{count} {what}" for what, count in counts.items())
        + f", in {report['seconds']:.1f} s"
        + ("" if report["seed"] is None else f", with the seed {report['seed']}")
    ]
    groups: dict[str, list[int]] = {}
    for party, tally in report["parties"].items():
        name = "conversions" if " to " in party else "readers" if "reading" in party else party
        asked, answered = groups.get(name, (0, 0))
        groups[name] = [asked + tally["asked"], answered + tally["answered"]]
    lines += [f"  {name:<16}{n:>7} of {of} answered" for name, (of, n) in sorted(groups.items())]
    if report["not_installed"]:
        lines.append(f"note: not installed: {', '.join(report['not_installed'])}")
    for found in report["disagreements"]:
        lines += ["", f"{found['suspect']}: {found['message']}", f"replay: {found['replay']}"]
    return "\n".join(map(printable, lines))
