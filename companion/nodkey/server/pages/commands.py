"""Commands that a page shows, written so that they run as they stand."""

import os
import pwd
import shlex
import sys
from pathlib import Path

SERVICE_USER = "nodkey"


def command(verb: str, data_dir: Path) -> str:
    """In any shell on this computer, whatever its PATH and its folder."""
    as_service = any(user.pw_name == SERVICE_USER and user.pw_uid == os.geteuid() for user in pwd.getpwall())
    words = [sys.executable, "-m", "nodkey", verb, "--data-dir", str(data_dir.absolute())]
    return shlex.join(["sudo", "-u", SERVICE_USER] * as_service + words)
