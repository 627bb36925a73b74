"""What a Raspberry Pi's kernel says of its supply and its heat. The service's sandbox rules out `vcgencmd`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SYS = Path("/sys")

# The firmware's flags, as `vcgencmd get_throttled` gives them. Each is repeated 16 bits higher for the past.
_LOW_VOLTAGE = 0b0001
_SLOWED = 0b1110  # The frequency is capped, the processor is throttled, or the soft limit of temperature holds.


@dataclass(frozen=True)
class Power:
    """None stands for what this computer does not tell."""

    low_voltage: bool | None
    throttled: bool | None
    degrees: float | None


def read_power() -> Power:
    flags = _number("devices/platform/soc*/*firmware/get_throttled", base=16)
    # Newer kernels deprecate that file for this one, which covers the last few seconds.
    alarm = _number("class/hwmon/*/in0_lcrit_alarm")
    millidegrees = _number("class/thermal/thermal_zone0/temp")
    degrees = None if millidegrees is None else millidegrees / 1000
    if flags is None:
        return Power(None if alarm is None else bool(alarm), None, degrees)
    flags |= flags >> 16
    return Power(bool(flags & _LOW_VOLTAGE or alarm), bool(flags & _SLOWED), degrees)


def _number(pattern: str, base: int = 10) -> int | None:
    for path in SYS.glob(pattern):
        with suppress(OSError, ValueError):
            return int(path.read_text(), base)
    return None
