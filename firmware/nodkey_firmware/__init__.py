"""Nodkey's firmware. Only `pico` imports `machine`, so the rest also runs under CPython."""

VERSION = "0.2.0"
