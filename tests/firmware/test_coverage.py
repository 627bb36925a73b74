import subprocess
import sys
from pathlib import Path

from tests import needs

EXAMPLES = ("boot", "disarming", "interlock", "playing", "protocol", "usb")


@needs.real_time
def test_the_examples_take_every_branch_of_the_firmware(tmp_path):
    def coverage(command, *arguments):
        options = [command, f"--rcfile={settings}", f"--data-file={tmp_path / 'data'}", *arguments]
        result = subprocess.run([sys.executable, "-m", "coverage", *options], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    settings = tmp_path / "coverage.ini"
    settings.write_text("[run]\nbranch = True\nsource_pkgs = nodkey_firmware\n")
    coverage("run", "-m", "pytest", "-q", *(Path(__file__).with_name(f"test_{name}.py") for name in EXAMPLES))
    coverage("report", "--show-missing", "--fail-under=100")
