"""What Linux says of the processes that a test started."""

from contextlib import suppress
from pathlib import Path


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def children(pid, word):
    """The children of this process that have the word in their command."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_text().rpartition(") ")[2].split()[1])
            if parent == pid and word.encode() in stat.with_name("cmdline").read_bytes():
                found.append(int(stat.parent.name))
    return found
