import os
import random
from contextlib import ExitStack

import pytest
from helpers import EFFORT, LOW_LIMITS

from starfree.core import input_limits
from starfree.core.configuration import configured, current

# Tests fork only to start a program, and gRPC's own handling of a fork would then get in the way.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


@pytest.fixture
def rng(request):
    """The random source of a test marked `seeded`."""
    return random.Random(f"{request.node.originalname} {request.param}")


@pytest.fixture
def configure():
    """Change settings, named as `section.field`, until the test ends."""
    with ExitStack() as stack:
        yield lambda settings: stack.enter_context(configured(current().changed(settings)))


@pytest.fixture
def low_limits(monkeypatch):
    """The limits on sheer size take long to reach, unless they are lowered."""
    for name, value in LOW_LIMITS.items() if EFFORT == 1 else ():
        monkeypatch.setattr(input_limits, name, value)


_SKIPPED = "starfree/skipped"


def pytest_addoption(parser):
    parser.addoption(
        "--skipped-last-time",
        action="store_true",
        help="run only what the last run skipped, once the extras and the peers are installed",
    )


def pytest_collection_modifyitems(config, items):
    if config.option.skipped_last_time:
        skipped = set(config.cache.get(_SKIPPED, []))  # tests, and whole files
        items[:] = [item for item in items if {item.nodeid, item.nodeid.split("::")[0]} & skipped]


def pytest_terminal_summary(terminalreporter, config):
    skipped = [report.nodeid for report in terminalreporter.stats.get("skipped", [])]
    if not config.option.skipped_last_time:
        config.cache.set(_SKIPPED, skipped)
