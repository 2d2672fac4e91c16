"""The hardware and the versions that a run had."""

from __future__ import annotations

import os
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from timing import once
from tools import ABC, MONA, SPOT

_VERSIONS = {
    "MONA": ([MONA], r"MONA v(\S+)"),
    "ABC": ([ABC, "-c", "version"], r"ABC (\d\S*)"),
    "Spot": ([SPOT, "--version"], r"\(spot\) (\S+)"),
}


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{package} {version(package)}" for package in ("starfree", "python-sat")]
    for name, (command, pattern) in _VERSIONS.items():
        if shutil.which(command[0]) and (found := re.search(pattern, once(command, 10).output)):
            versions.append(f"{name} {found[1]}")
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" {gigabytes:.0f} GB, at a load of {os.getloadavg()[0]:.1f}. {', '.join(versions)}."
    )
