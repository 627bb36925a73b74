"""Stands in for a Pi: lets a process and its children run for only a sixth of the time. It needs no privilege."""

import multiprocessing
import os
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path

TIMES_SLOWER = 6  # A Pi 4's core against this machine's. That is an estimate.
RUNS_SECONDS = 0.002


@contextmanager
def slowed(pid):
    family = [pid, *(int(each) for task in Path(f"/proc/{pid}/task").iterdir() for each in _children_of(task))]
    brake = multiprocessing.get_context("spawn").Process(target=_brake, args=[family], daemon=True)
    brake.start()
    try:
        yield
    finally:
        brake.kill()
        brake.join()
        _signal(family, signal.SIGCONT)


def _children_of(task):
    return (task / "children").read_text().split()


def _brake(family):
    """They take turns, as on a Pi each has a core. A round is in proportion to how long they really ran."""
    _signal(family, signal.SIGSTOP)
    while True:
        began = time.monotonic()
        for pid in family:
            _signal([pid], signal.SIGCONT)
            time.sleep(RUNS_SECONDS)
            _signal([pid], signal.SIGSTOP)
        time.sleep((TIMES_SLOWER / len(family) - 1) * (time.monotonic() - began))


def _signal(family, number):
    for pid in family:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
