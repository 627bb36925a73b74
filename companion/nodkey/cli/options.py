"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import platformdirs
import typer

DEFAULT_DATA_DIR = platformdirs.user_data_path("nodkey")

DataDir = Annotated[Path, typer.Option(envvar="NODKEY_DATA_DIR", help="The folder of the settings and the record.")]
