"""`starfree gate`: run a manifest, and write its reports wherever they are wanted."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields, replace

from starfree.cli.outcome import BAD_INPUT, NO, UNDECIDED, YES, Output, failure
from starfree.cli.remote import client_of, is_remote
from starfree.cli.replay import replay_commands
from starfree.cli.streams import input_of
from starfree.cli.terminal import Progress, coloured
from starfree.core.errors import InputError, printable
from starfree.core.options import EQUIVALENCE, LIMITS, Options
from starfree.gate import github
from starfree.gate.cluster import Cluster
from starfree.gate.entry import Entry
from starfree.gate.junit import write_junit
from starfree.gate.manifest import input_at, read_manifest
from starfree.gate.outputs import require_safe_outputs
from starfree.gate.pool import Pool
from starfree.gate.remote import Servers
from starfree.gate.report import Report, worst
from starfree.gate.runner import run_all
from starfree.gate.summary import write_summary
from starfree.inputs.kinds import require_extension
from starfree.inputs.writing import write_file
from starfree.results import Result
from starfree.runtime.cores import cores
from starfree.runtime.threads import within

_READING_SECONDS = 2.0  # that reading the manifest may take, however short the checks must be
_CODES = {"passed": YES, "failed": NO, "error": BAD_INPUT, "undecided": UNDECIDED}


def gate(arguments: Namespace) -> Output:
    in_actions, manifest, marks = os.environ.get("GITHUB_ACTIONS") == "true", arguments.manifest, ""
    try:
        timeout = Options.of({"timeout": arguments.timeout}, LIMITS).timeout
        patience = max(timeout, _READING_SECONDS)  # a manifest or an assumption may come by a pipe
        reports = _run(within(patience, lambda: _entries(arguments)), arguments)
        outcome = _outcome(reports, arguments)
        if in_actions:
            marks = github.annotate(manifest, reports)
            warning = _append_step_summary(github.step_summary(manifest, reports))
            outcome = outcome._replace(stderr=outcome.stderr + warning)
    except Exception as error:
        outcome = failure(error)
        if in_actions:
            placed = isinstance(error, InputError) and error.path == manifest and error.line
            marks = github.annotation(manifest, placed or 1, "starfree gate", outcome.stderr[:-1])
    # Always, since a container that a workflow starts need not see the workflow's variables.
    stdout, stderr = github.defused(outcome.stdout), github.defused(outcome.stderr)
    if arguments.json:
        return Output(outcome.code, stdout, stderr + marks)
    return Output(outcome.code, stdout + marks, stderr)


def _entries(arguments: Namespace) -> list[Entry]:
    defaults = {option.name: getattr(arguments, option.name) for option in fields(Options)}
    Options.of(defaults, EQUIVALENCE)  # a wrong flag is an error even if the manifest overrides it
    defaults["jobs"] = 1  # the flag counts checks at a time; only the manifest gives one more
    if arguments.assume is not None:
        assume = input_of(arguments.assume)
        defaults["assume"] = input_at("", assume) if isinstance(assume, str) else assume
    entries = read_manifest(arguments.manifest, defaults)
    require_safe_outputs(arguments.manifest, entries, arguments.junit)
    if arguments.junit is not None:
        require_extension(arguments.junit, "JUnit XML")
    return entries


def _run(entries: Sequence[Entry], arguments: Namespace) -> list[Report]:
    def tick(done: int, seconds: float) -> None:
        progress.show(f"{done} of {len(entries)} checks done", seconds)

    with Progress() as progress:
        reports = run_all(entries, _pool(arguments), tick)
    return list(map(_with_replays, reports))


def _pool(arguments: Namespace) -> Pool:
    jobs = Options.of({"jobs": arguments.jobs}, EQUIVALENCE).jobs
    if not is_remote(arguments):
        return Pool(jobs or cores()) if arguments.dask is None else Cluster(arguments.dask, jobs)
    if arguments.dask is not None:
        raise InputError("--remote contradicts --dask")
    return Servers(client_of(arguments), jobs)


def _with_replays(report: Report) -> Report:
    entry, result = report.entry, report.result
    if report.status == "passed" or not isinstance(result, Result) or result.counterexample is None:
        return report
    # A compiled side is gone by now. The source stands in for it, and that command is dropped.
    sides = entry.inputs * 2 if entry.compile else entry.inputs
    commands = replay_commands(result, sides, entry.options)
    return replace(report, replays=tuple(commands[: len(entry.inputs)]))


def _outcome(reports: Sequence[Report], arguments: Namespace) -> Output:
    status = worst(reports)
    if arguments.json:
        text = json.dumps({"status": status, "checks": [r.to_json() for r in reports]}) + "\n"
    else:
        text = write_summary(reports, coloured)
    if arguments.junit is not None:
        try:
            write_file(arguments.junit, write_junit(arguments.manifest, reports))
        except InputError as error:
            return failure(error)._replace(stdout=text)
    return Output(_CODES[status], text)


def _append_step_summary(text: str) -> str:
    """A warning, if it cannot be written. Nobody asked for it, so it decides no exit code."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            return f"starfree: cannot write the step summary: {printable(str(error))}\n"
    return ""
