"""What the board last said of itself."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BoardStatus:
    connected: bool = False
    problem: str = ""
    firmware_version: str = ""
    armed: bool = False
    window_open: bool = False
    arm_held: bool = False
    stop_open: bool = False
    stop_presses: int = 0  # A count lets a short press be noticed by someone who looks less often.
    usb_ready: bool = False
    caps_lock: bool = False
    disarm_reason: str = "boot"
    num_lock: bool = False


@dataclass(frozen=True, slots=True)
class Polls:
    """How often the board has been asked for its status. A frame that is damaged either way leaves a poll lost."""

    sent: int = 0
    lost: int = 0
