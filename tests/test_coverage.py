import subprocess
import sys
from pathlib import Path

import pytest

from tests import needs

TESTS = Path(__file__).parent
FIRMWARE = [f"firmware/test_{name}.py" for name in ("boot", "disarming", "interlock", "playing", "protocol", "usb")]
GATE = ["gate/test_authorise.py", "gate/test_machine.py", "gate/test_rows.py"]


@needs.real_time
@pytest.mark.parametrize(
    ("code", "examples"),
    [("*/nodkey_firmware/*", FIRMWARE), ("*/nodkey/gate/*", GATE)],
    ids=["firmware", "gate"],
)
def test_the_examples_take_every_branch(tmp_path, code, examples):
    def coverage(command, *arguments):
        options = [command, f"--rcfile={settings}", f"--data-file={tmp_path / 'data'}", *arguments]
        result = subprocess.run([sys.executable, "-m", "coverage", *options], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    settings = tmp_path / "coverage.ini"
    settings.write_text(f"[run]\nbranch = True\nsource_pkgs = nodkey_firmware, nodkey\n[report]\ninclude = {code}\n")
    coverage("run", "-m", "pytest", "-q", *(TESTS / name for name in examples))
    coverage("report", "--show-missing", "--fail-under=100")
