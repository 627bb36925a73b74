"""Keeps a process that handles many pictures from hoarding the memory of old ones."""

import ctypes
import platform

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # From glibc's malloc.h.


def return_freed_pictures() -> None:
    """By default glibc keeps freed buffers, in a pool for each thread. Call this before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)
