"""A demo listens where its options say, and not where the settings do. This tells `nodkey pair` where that is."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FILE = "demo-address"


@contextmanager
def announcing(data_dir: Path, address: str) -> Iterator[None]:
    """The lock ends with the process, so the file of a demo that was killed misleads nobody."""
    with (data_dir / FILE).open("w") as file:
        print(address, file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def demo_address(data_dir: Path) -> str | None:
    with suppress(OSError), (data_dir / FILE).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().strip()
    return None
