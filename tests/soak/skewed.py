"""The `nodkey` command with a wall clock that can jump, by the seconds written in its data folder's file `skew`."""

import mmap
import os
import struct
import time
from pathlib import Path


def set_skew(data_dir, seconds):
    with open(
        os.open(data_dir / "skew", os.O_RDWR | os.O_CREAT, 0o600), "wb"
    ) as file:  # Never cut short: it is mapped.
        file.write(struct.pack("d", seconds))


if __name__ == "__main__":
    with Path(os.environ["NODKEY_DATA_DIR"], "skew").open("rb") as source:
        skew, true_time = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ), time.time
    time.time = lambda: true_time() + struct.unpack("d", skew)[0]

    from nodkey.cli import main  # Only now, so that default arguments get the skewed clock too.

    main()
