"""The tables of settings.toml, but for the planners', which are in `models`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from nodkey.keyboard.layout import OperatingSystem
from nodkey.tomlfile import Many, Table

MAX_TASK_CHARACTERS = 4_000
MAX_REQUEST_BYTES = 1024 * 1024

Url = Annotated[str, Field(pattern=r"^https?://\S+$")]


class Limits(Table):
    """What one run may use. Passing any of the first five ends it."""

    steps: PositiveInt = 300
    actions_per_minute: PositiveInt = 240
    minutes: PositiveFloat = 120
    tokens: PositiveInt = 20_000_000
    dollars: PositiveFloat = 10
    approval_seconds: PositiveFloat = 120
    planner_seconds: PositiveFloat = 180
    lease_seconds: PositiveFloat = 300
    replans: PositiveInt = 3


class LinkSettings(Table):
    port: str = "/dev/serial0"


class CaptureSettings(Table):
    # With "external", something else runs µStreamer and Nodkey only reads its socket.
    kind: Literal["usb", "csi", "external"] = "usb"
    device: Path = Path("/dev/video0")
    resolution: Annotated[str, Field(pattern=r"^\d{3,4}x\d{3,4}$")] = "1920x1080"
    frames_per_second: Annotated[int, Field(ge=5, le=60)] = 30
    socket: Path | None = None


class TargetSettings(Table):
    os: OperatingSystem = "linux"
    layout: str = "us"
    iso_swap: bool = False
    speed: Literal["default", "fast", "bios"] = "default"
    pointer: Literal["absolute", "relative", "relative_drag"] = "absolute"


class ServerSettings(Table):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 8443
    names: Many[str] = ()
    certificate: Path | None = None
    private_key: Path | None = None


class RecordSettings(Table):
    keep_days: PositiveFloat = 90
    keep_megabytes: PositiveFloat = 2_000


class NotifySettings(Table):
    ntfy_url: Url
    token: SecretStr | None = None
