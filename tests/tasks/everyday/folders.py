"""What the folders of both stand-ins need."""

import io
import sys
from pathlib import Path

from PIL import Image

COMMANDS = Path(__file__).with_name("commands")


def install_command(name, path):
    """The flags keep Python from loading any installed package, which is most of its time to start."""
    part = path.with_suffix(".part")
    part.write_text(f"#!{Path(sys.executable).resolve()} -IS\n{(COMMANDS / f'{name}.py').read_text()}")
    part.chmod(0o755)
    part.rename(path)


def write_whole(path, text):
    """Whoever waits for the file never reads half of it."""
    part = path.with_suffix(".part")
    part.write_text(text)
    part.rename(path)


def save_png(jpeg, path):
    Image.open(io.BytesIO(jpeg)).save(path, compress_level=1)
