"""Whether the board may send input. No I/O: the caller reports the buttons, the commands and the time that passed.

Pushing ARM down begins a new epoch and starts a clock at zero. Arming begins another epoch. A command counts only if it
names the epoch and is stamped with a recent reading of the clock. So nothing recorded earlier, or held up on its way,
arms the board or keeps it armed. The clock stops on disarming, long before it could wrap.
"""

DEBOUNCE_MS = 30
LONGEST_PRESS_MS = 3_000
WINDOW_MS = 30_000
HEARTBEAT_MS = 500
LONGEST_ARMING_MS = 30 * 60_000

EPOCHS = 1 << 30  # Larger integers live on MicroPython's heap.

DISARMED = 0
PRESSED = 1
WINDOW = 2
ARMED = 3

# An event that has no row here changes nothing. A press counts on release, so that a short circuit is never one.
TRANSITIONS = {
    (DISARMED, "ARM down"): PRESSED,
    (PRESSED, "ARM up"): WINDOW,
    (PRESSED, "disarm"): DISARMED,
    (WINDOW, "ARM down"): PRESSED,
    (WINDOW, "arm command"): ARMED,
    (WINDOW, "disarm"): DISARMED,
    (ARMED, "disarm"): DISARMED,
}


def next_epoch(epoch: int) -> int:
    return (epoch + 1) % EPOCHS


class Debouncer:
    """The level that a switch has kept for DEBOUNCE_MS."""

    def __init__(self) -> None:
        self.down = True  # So that a button held since power-up never goes down.
        self._level = True
        self._steady_ms = 0

    def changed(self, elapsed_ms: int, level: bool) -> bool:
        self._steady_ms = self._steady_ms + elapsed_ms if level == self._level != self.down else 0
        self._level = level
        if self._steady_ms < DEBOUNCE_MS:
            return False
        self.down = level
        return True


class Interlock:
    def __init__(self, seed: int) -> None:
        """`seed` is random, so that the epochs of one boot are not those of the last."""
        self.state = DISARMED
        self.armed = False  # Whether the state is ARMED. A property would cost the chip ten times as much.
        self.reason = "boot"
        self.epoch = seed % EPOCHS
        self.clock_ms = 0
        self._ends_ms = 0
        self._beat_ms = 0
        self._button = Debouncer()

    def advance(self, elapsed_ms: int, arm_down: bool, stop_open: bool) -> None:
        """Call this before the commands that came in meanwhile, so that none of them undoes a deadline."""
        if self.state != DISARMED:
            self.clock_ms += elapsed_ms
        if self.armed and self.clock_ms - self._beat_ms >= HEARTBEAT_MS:
            self.disarm("heartbeat")
        if self.clock_ms >= self._ends_ms:
            self.disarm("time_limit")
        if self._button.changed(elapsed_ms, arm_down):
            self._follow_button(arm_down)
        if stop_open:
            self.disarm("stop")

    def arm(self, epoch: int, stamp_ms: int, limit_ms: int) -> bool:
        if not (limit_ms and self._is_fresh(epoch, stamp_ms) and self._take("arm command")):
            return False
        self.epoch = next_epoch(self.epoch)
        self._beat_ms = stamp_ms
        self._ends_ms = self.clock_ms + min(limit_ms, LONGEST_ARMING_MS)
        return True

    def heartbeat(self, epoch: int, stamp_ms: int) -> None:
        if self.armed and self._is_fresh(epoch, stamp_ms):
            self._beat_ms = max(self._beat_ms, stamp_ms)

    def disarm(self, reason: str) -> None:
        if self.armed:
            self.reason = reason
        self._take("disarm")

    def _follow_button(self, down: bool) -> None:
        if down and self._take("ARM down"):
            self.epoch = next_epoch(self.epoch)
            self.clock_ms = 0
            self._ends_ms = LONGEST_PRESS_MS
        if not down and self._take("ARM up"):
            self._ends_ms = self.clock_ms + WINDOW_MS

    def _is_fresh(self, epoch: int, stamp_ms: int) -> bool:
        return epoch == self.epoch and 0 <= self.clock_ms - stamp_ms < HEARTBEAT_MS

    def _take(self, event: str) -> bool:
        if (self.state, event) not in TRANSITIONS:
            return False
        self.state = TRANSITIONS[self.state, event]
        self.armed = self.state == ARMED
        return True
