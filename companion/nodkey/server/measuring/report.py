"""The figures as a text for a bug report. It holds no picture, screen text, key, address or name of the owner's."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from nodkey.config.tables import CaptureSettings
from nodkey.server.measuring.figures import Figure

_MODEL = Path("/sys/firmware/devicetree/base/model")


@dataclass(frozen=True)
class Report:
    about: tuple[str, ...]
    figures: tuple[Figure, ...]

    @property
    def has_a_poor_figure(self) -> bool:
        return any(figure.mark == "poor" for figure in self.figures)

    def __str__(self) -> str:
        lines = [*self.about, ""]
        for figure in self.figures:
            lines.append(f"{figure.mark:<8}{figure.name:<15}{figure.value}")
            if figure.cure:
                lines.append(f"{'':<23}{figure.cure}")
        return "\n".join(lines)


def about_the_box(capture: CaptureSettings, firmware: str) -> tuple[str, ...]:
    model = "Not a Raspberry Pi"
    with suppress(OSError):
        model = _MODEL.read_text().rstrip("\0")
    return (
        f"Nodkey {metadata.version('nodkey')}, measured at {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        f"{model}, {platform.machine()}, kernel {platform.release()}, Python {platform.python_version()}",
        f"Firmware {firmware or 'unknown'}, {capture.kind} capture, set to {capture.resolution}",
    )
