import re

from nodkey.sim.qemu import option_path
from tests.sim.support import until


class Console:
    """What a guest writes to its serial port, less terminal escapes."""

    def __init__(self, folder):
        self._file = folder / "console"
        self._read = 0
        self.options = ["-chardev", f"file,id=console,path={option_path(self._file)}", "-serial", "chardev:console"]

    def everything(self):
        return re.sub(r"\x1b(\[[0-9;=?]*[A-Za-z]?)?|\r", "", self._file.read_text(errors="replace"))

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
