from tests.sim.support import until


class Console:
    def __init__(self, qemu):
        self.everything = qemu.console
        self._read = 0

    def unread(self):
        return self.everything()[self._read :]

    async def expect(self, text, seconds=120):
        """Returns what came before `text`, since the last call."""
        try:
            await until(lambda: text in self.unread(), seconds)
        except TimeoutError:
            raise AssertionError(f"The guest never wrote {text!r}, but:\n{self.unread()}") from None
        before = self.unread().partition(text)[0]
        self._read += len(before + text)
        return before
