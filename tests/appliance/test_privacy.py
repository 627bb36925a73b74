"""Promise 12: it talks only to whom you name."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests import needs

ALONE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
# The C library reads one of these for any look-up, even one that it then answers by itself.
RESOLVER_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/host.conf")


def destinations(trace):
    """Every address in a call that connects or sends. Netlink, which only asks the kernel, is left out."""
    addresses = set(re.findall(r"\{sa_family=(?!AF_NETLINK)[^}]*\}", trace))
    return {":".join(re.findall(r'"([^"]*)"', each) + re.findall(r"port=htons\((\d+)", each)) for each in addresses}


@needs.program("strace")
@needs.program("ip", "iproute2")
def test_a_whole_run_contacts_only_what_the_owner_set_and_looks_up_no_name(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    # Nothing else is inherited: ORT_DISABLE_TELEMETRY, or a sign of CI, would quieten a library for us.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    result = subprocess.run(
        [*ALONE, sys.executable, "-m", "tests.appliance.traced_run", tmp_path / "box"],
        env=environment | {"HOME": str(home)},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    trace = (tmp_path / "box" / "trace").read_text()
    assert '.onnx"' in trace, "the OCR process was not traced"
    assert destinations(trace) == set(json.loads(result.stdout))
    assert [name for name in RESOLVER_FILES if f'"{name}"' in trace] == []
    assert list(home.rglob("*")) == []
