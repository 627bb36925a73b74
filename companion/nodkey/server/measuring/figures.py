"""Judges each measurement, and gives a poor one its cure."""

from typing import Literal, NamedTuple

from nodkey.config.preferences import LONGEST_DELAY_SECONDS, CaptureDelay
from nodkey.config.tables import CaptureSettings
from nodkey.core.board_status import Polls
from nodkey.core.setting_names import setting
from nodkey.screen.difference import MIN_NOISE
from nodkey.screen.quality import PictureQuality
from nodkey.screen.settle import QUIET_SECONDS
from nodkey.server.measuring.ocr_trial import LINES, OcrTrial
from nodkey.server.measuring.power import Power
from nodkey_firmware.interlock import HEARTBEAT_MS

SLOW_DELAY_SECONDS = QUIET_SECONDS  # Beyond this, waiting for the picture takes longer than waiting for it to rest.
LEAST_FRAME_SHARE = 0.5  # Of the rate that the settings ask for.
NOISY = 2 * MIN_NOISE  # The guard's tolerance grows with the noise, so here it has doubled.
_RESOLUTION = setting("capture", "resolution")
SLOW_OCR_SECONDS = 15.0  # A page of text takes several times the sample.
LONG_STALL_MS = HEARTBEAT_MS // 2  # The other half is for the heartbeat's own interval and the wire.
HOT_DEGREES = 80  # A Raspberry Pi starts to throttle here.

_UNTOLD = "This computer does not tell"
_CHECK_POWER = "See to low voltage or throttling first, and stop other programs on the Pi."


class Figure(NamedTuple):
    name: str
    mark: Literal["ok", "poor", "unknown"]
    value: str
    cure: str = ""


def _judged(name: str, value: str, is_poor: bool, cure: str) -> Figure:
    return Figure(name, "poor", value, cure) if is_poor else Figure(name, "ok", value)


def of_delay(delay: CaptureDelay | None, source: str) -> Figure:
    if delay is None:
        cure = "Calibrate, under Set-up. Nodkey times the pointer's moves, and allows for the delay from then on."
        return Figure("Capture delay", "unknown", "Not measured yet", cure)
    if not delay.holds_for(source):
        cure = f"Calibrate again, under Set-up. Until then Nodkey allows for {LONGEST_DELAY_SECONDS:g} s, and is slow."
        return Figure("Capture delay", "poor", "Measured with another capture device, port or settings", cure)
    return _judged(
        "Capture delay",
        f"{1000 * delay.seconds:.0f} ms at the last calibration, which Nodkey allows for",
        delay.seconds > SLOW_DELAY_SECONDS,
        f"Steps and typing are slower. Use a USB 3 port or an HDMI bridge, or lower {_RESOLUTION}. Calibrate again.",
    )


def of_picture(quality: PictureQuality, settings: CaptureSettings) -> list[Figure]:
    width, height = quality.size
    return [
        _judged(
            "Frame rate",
            f"{quality.frames_per_second:.1f} a second at {width}x{height}, of {settings.frames_per_second} asked for",
            quality.frames_per_second < LEAST_FRAME_SHARE * settings.frames_per_second,
            f"Plug the capture device straight into a USB 3 port, or lower {_RESOLUTION}.",
        ),
        _judged(
            "Noise",
            f"{quality.noise:.1f} levels{' or less' if quality.noise <= MIN_NOISE else ''}",
            quality.noise > NOISY,
            f"The guard may miss a faint change. Give the computer the same {_RESOLUTION}, take out "
            "any VGA adapter, or try another capture device.",
        ),
        _judged(
            "False changes",
            f"{quality.false_changes} in {quality.comparisons} comparisons",
            quality.false_changes > 0,
            "Each would withdraw a card, unless it is in an ignored region. "
            "If something moved on the screen, close it and measure again. If nothing "
            "did, try another HDMI cable or capture device.",
        ),
    ]


def of_ocr(trial: OcrTrial) -> Figure:
    value = f"{trial.seconds:.1f} s for a sample of {LINES} lines, of which it read {trial.lines_read}"
    if trial.lines_read < LINES:
        return Figure("OCR", "poor", value, "Install Nodkey again. If it still misreads, send this report.")
    return _judged("OCR", value, trial.seconds > SLOW_OCR_SECONDS, f"Steps that read will be slow. {_CHECK_POWER}")


def of_stalls(longest_seconds: float) -> Figure:
    return _judged(
        "Stalls",
        f"{1000 * longest_seconds:.0f} ms at the longest, where the board disarms after {HEARTBEAT_MS}",
        1000 * longest_seconds > LONG_STALL_MS,
        f"Runs may pause for a missed heartbeat. {_CHECK_POWER}",
    )


def of_uart(before: Polls, after: Polls) -> Figure:
    sent = after.sent - before.sent
    lost = after.lost - before.lost
    if lost == sent:
        cure = "Check the box, which says why. While the service runs, measure on its page."
        return Figure("UART errors", "poor", "The board never answered", cure)
    cure = "Shorten the UART's wires, seat them again, and check that the Pi and the Pico share a ground."
    return _judged("UART errors", f"{lost} of {sent} polls had no whole answer", lost > 0, cure)


def of_power(samples: list[Power]) -> list[Figure]:
    voltage = Figure("Voltage", "unknown", _UNTOLD)
    if lows := [sample.low_voltage for sample in samples if sample.low_voltage is not None]:
        cure = "Use the official supply, of 5.1 V and at least 3 A, and unplug other USB devices."
        voltage = _judged("Voltage", "It has been low" if any(lows) else "Not low", any(lows), cure)
    slowed = [sample.throttled for sample in samples if sample.throttled is not None]
    degrees = [sample.degrees for sample in samples if sample.degrees is not None]
    facts = []
    if slowed:
        facts.append("The processor has been slowed" if any(slowed) else "Not slowed")
    if degrees:
        facts.append(f"{max(degrees):.0f} °C at the hottest")
    if not facts:
        return [voltage, Figure("Throttling", "unknown", _UNTOLD)]
    is_poor = any(slowed) or max(degrees, default=0) >= HOT_DEGREES
    cure = "Fit a heat sink or a fan. If the voltage has been low, mend that first."
    return [voltage, _judged("Throttling", ", ".join(facts), is_poor, cure)]
