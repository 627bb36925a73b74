"""The `nodkey` command, which also notes each pass of its loop that takes a millisecond or more of the processor."""

import os
import time
from asyncio import BaseEventLoop
from pathlib import Path

from nodkey.cli import main

FILE_NAME = "passes"


def _timed(run_once, log):
    def run(loop):
        began = time.thread_time()
        run_once(loop)
        if (ms := 1000 * (time.thread_time() - began)) >= 1:
            print(ms, file=log, flush=True)

    return run


if __name__ == "__main__":
    with (Path(os.environ["NODKEY_DATA_DIR"]) / FILE_NAME).open("a") as passes:
        BaseEventLoop._run_once = _timed(BaseEventLoop._run_once, passes)
        main()
