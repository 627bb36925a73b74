"""An agent that the owner ignores must not fill the record with runs or files, or keep Nodkey busy reading them."""

from collections import Counter

from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict

UNARMED_RUNS = 20
UNARMED_RUN_SECONDS = 3_600
UNARMED_FILES = 20  # At worst, 1.2 MB of the record each.


class UnarmedAgents:
    """What each agent's token has cost since the owner last armed a run."""

    def __init__(self) -> None:
        self._clear_at: dict[int, float] = {}  # When its runs will all have been forgiven.
        self._files: Counter[int] = Counter()
        self._armed_run = ""

    def admit(self, caller: Caller, files: int, now: float) -> None:
        """The files count before they are read, as one that is then refused has had its cost too."""
        if caller.is_operator:
            return
        if self._clear_at.get(caller.id, now) - now > (UNARMED_RUNS - 1) * UNARMED_RUN_SECONDS:
            raise Conflict(
                f"This token has started {UNARMED_RUNS} runs with no press of ARM. It may start one more each hour, "
                "or as soon as the owner arms any run.",
                code="too_many_runs",
                retryable=True,
            )
        if self._files[caller.id] + files > UNARMED_FILES:
            raise Conflict(
                f"An agent may send {UNARMED_FILES} files with no press of ARM, and more once the owner arms any run.",
                code="too_many_files",
                retryable=True,
            )
        self._files[caller.id] += files

    def count_run(self, caller: Caller, now: float) -> None:
        self._clear_at[caller.id] = max(self._clear_at.get(caller.id, now), now) + UNARMED_RUN_SECONDS

    def forgive(self, armed_run: str) -> None:
        """Once for each run: it stays the latest for as long as requests are refused."""
        if armed_run != self._armed_run:
            self._armed_run = armed_run
            self._clear_at.clear()
            self._files.clear()
