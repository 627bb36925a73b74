"""Skips for tests that need a system program, with the install command as the reason."""

import shutil

import pytest

MICROPYTHON = "make .tools/micropython, which needs micromamba"


def program(name, package=None):
    install = MICROPYTHON if name == "micropython" else f"sudo apt-get install {package or name}"
    return pytest.mark.skipif(shutil.which(name) is None, reason=f"needs {name}: {install}")
