"""What the owner should know although nothing has stopped. Only the log and the owner's page show it."""

import logging

from nodkey.signal import Signal

log = logging.getLogger(__name__)


class Alerts:
    def __init__(self, changed: Signal) -> None:
        self._changed = changed
        self.shown: dict[str, str] = {}

    def show(self, topic: str, message: str) -> None:
        """It stays until it is cleared or dismissed, or the next on its topic replaces it."""
        if self.shown.get(topic) != message:
            log.warning("%s", message)
            self.shown[topic] = message
            self._changed.notify()

    def clear(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            self._changed.notify()
