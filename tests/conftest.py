import os
import random
from contextlib import ExitStack

import pytest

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
