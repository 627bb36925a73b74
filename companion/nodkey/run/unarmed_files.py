"""An agent that the owner ignores must not fill the record with files, or keep Nodkey busy reading them."""

from collections import Counter

from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict

UNARMED_FILES = 20  # At worst, 1.2 MB of the record each.


class UnarmedFiles:
    def __init__(self) -> None:
        self._sent: Counter[int] = Counter()  # By token.
        self._armed_run = ""

    def count(self, caller: Caller, files: int) -> None:
        """Before the files are read, as one that is then refused has had its cost too."""
        if caller.is_operator:
            return
        if self._sent[caller.id] + files > UNARMED_FILES:
            raise Conflict(
                f"An agent may send {UNARMED_FILES} files with no press of ARM, and more once the owner arms any run.",
                code="too_many_files",
                retryable=True,
            )
        self._sent[caller.id] += files

    def forgive(self, armed_run: str) -> None:
        """Once for each run: it stays the latest for as long as requests are refused."""
        if armed_run != self._armed_run:
            self._armed_run = armed_run
            self._sent.clear()
