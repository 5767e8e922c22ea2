import pytest
from hypothesis import settings

from tests.support.outside import NO_SHARED

pytest_plugins = ["tests.support.databases"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="treat a skipped test as a failure")
    parser.addoption("--release", action="store_true", help="--full, plus the slow rounds")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--release"):
        slow = [item for item in items if item.get_closest_marker("release")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if not item.get_closest_marker("release")]


def fail_if_skipped(report, config):
    strict = config.getoption("--full") or config.getoption("--release")
    # Outside data is the one thing that `scripts/test --full` cannot install.
    if strict and report.skipped and NO_SHARED not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"--full allows no skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)
