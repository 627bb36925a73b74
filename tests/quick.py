"""Marks as `slow` what `make quick` leaves out, and fails any other test that starts a process."""

import platform
import sys

import pytest

STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}

platform.processor()  # An SDK asks for this, and the first answer comes from `uname`.
_started = []
sys.addaudithook(lambda event, arguments: event in STARTS and _started.append(f"{event}{arguments[:2]}"))


@pytest.fixture(scope="session")
def real_time():
    """Asked for by a fixture that starts a process or waits on the real clock."""


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_time" in item.fixturenames or item.get_closest_marker("skipif") or item.get_closest_marker("board"):
            item.add_marker("slow")
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))  # The longest first, so that none runs alone.


def pytest_runtest_logstart():
    _started.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if _started and report.passed and not item.get_closest_marker("slow"):
        report.outcome = "failed"
        report.longrepr = (
            f"This test started a process: {_started[0]}\n"
            "Mark it with @needs.real_time, or have the fixture that starts it ask for the fixture real_time."
        )
    _started.clear()
    return report
