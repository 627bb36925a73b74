import subprocess
import sys
from pathlib import Path

from tests import needs


@needs.program("unshare", "util-linux")
def test_on_disks_that_are_really_full_or_read_only(tmp_path):
    cases = Path(__file__).with_name("on_a_small_disk.py")
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path}", cases]
    done = subprocess.run(["unshare", "--map-root-user", "--mount", *pytest], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
