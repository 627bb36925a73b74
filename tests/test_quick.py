"""`make quick` leaves out what says that it is slow, and fails what starts a process without saying so."""

import subprocess
import sys
from pathlib import Path

from tests import needs

SAMPLE = """
import subprocess, pytest
from tests import needs

@pytest.fixture
def honest(real_time): subprocess.run("true")
@pytest.fixture
def sly(): subprocess.run("true")

def test_plain(): pass
def test_unmarked(): subprocess.run("true")
def test_unmarked_fixture(sly): pass
def test_by_fixture(honest): pass
@needs.real_time
def test_by_mark(): subprocess.run("true")
@needs.program("true")
def test_by_program(): subprocess.run("true")
"""


@needs.real_time
def test_the_selection_cannot_rot(tmp_path):
    (sample := tmp_path / "test_sample.py").write_text(SAMPLE)
    command = [sys.executable, "-m", "pytest", "-c", "pyproject.toml", "-p", "tests.quick", "-m", "not slow", sample]
    said = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout
    assert "1 failed, 1 passed, 3 deselected, 1 error" in said and "@needs.real_time" in said, said
