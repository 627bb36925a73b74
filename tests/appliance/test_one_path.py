"""An audit of the path to input stays short only while nothing else can reach the board."""

import ast
from pathlib import Path

import pytest

import nodkey

PACKAGE = Path(nodkey.__file__).parent


def files_that_call(name):
    return {
        str(path.relative_to(PACKAGE))
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and f".{ast.unparse(node.func)}".endswith(f".{name}")
    }


@pytest.mark.parametrize(
    ("name", "caller"),
    [
        ("link.send", "run/sending.py"),
        ("link.arm", "run/supervisor.py"),
        ("link.heartbeat", "run/supervisor.py"),
        ("send_step", "run/step.py"),
    ],
)
def test_one_file_alone_makes_this_call(name, caller):
    assert files_that_call(name) == {caller}
