"""Type-check the firmware against the Pico's own library, and the stand-in against CPython's.

The stubs replace the standard library's, so they are installed into a folder of their own under .tools.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
STUBS = ("micropython-rp2-rpi-pico-stubs==1.29.0.post1", "micropython-stdlib-stubs==1.29.0.post2")
FOLDER = ROOT / ".tools" / "pico-stubs-1.29.0"

CONFIG = f"""
[mypy]
strict = True
mypy_path = {FOLDER}
custom_typeshed_dir = {FOLDER}
cache_dir = {FOLDER}/.mypy_cache
follow_imports = silent
follow_imports_for_stubs = True
no_site_packages = True
"""


def python(*arguments: str | Path) -> None:
    if status := subprocess.call([sys.executable, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def main() -> None:
    config = FOLDER / "mypy.ini"
    if not config.exists():
        python("pip", "install", "--quiet", "--upgrade", "--target", FOLDER, *STUBS)
    config.write_text(CONFIG)
    python("mypy", "--config-file", config, "firmware")
    python("mypy", *sorted((ROOT / "companion/nodkey/sim/standin").glob("*.py")))


if __name__ == "__main__":
    main()
