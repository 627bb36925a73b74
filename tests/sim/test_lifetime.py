"""The bench outlives a frozen owner, and leaves nothing behind a dead one."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from nodkey.screen import stream
from tests.sim.support import needs_xterm, needs_xvfb, wait_for

pytestmark = [needs_xvfb, needs_xterm]

OWNER = """
import asyncio, contextlib, pathlib, signal, sys
from nodkey.sim.bench import Bench

async def main():
    async with Bench(pathlib.Path(sys.argv[1]), "x11", program=["sh", "-c", "sleep 600 & exec xterm -e cat"]) as bench:
        print(bench.capture_socket, flush=True)
        await asyncio.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs inherit it ignored.
with contextlib.suppress(KeyboardInterrupt):
    asyncio.run(main())
"""


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return children + [descendant for child in children for descendant in descendants(child)]


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda ending: ending.name)
def test_everything_ends_with_the_owner_in_silence(tmp_path, ending):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path], start_new_session=True, **pipes) as owner:
        try:
            capture_socket = Path(owner.stdout.readline().strip())
            family = descendants(owner.pid)
            assert len(family) >= 5  # The rig, the board, Xvfb, xterm and sleep.

            os.killpg(owner.pid, signal.SIGSTOP)
            with socket.socket(socket.AF_UNIX) as viewer:
                viewer.connect(str(capture_socket))
                viewer.sendall(stream.REQUEST)
                assert b"X-UStreamer-Online: true" in viewer.makefile("rb").read(1000)
                os.killpg(owner.pid, signal.SIGCONT)
                os.killpg(owner.pid, ending)  # To the whole group, as a terminal does.
                assert owner.communicate(timeout=60) == ("", "")
        finally:
            owner.kill()
    wait_for(lambda: not any(map(alive, family)))
    assert not capture_socket.parent.exists()
