"""How far a table has got. Its rows are settled in order, each once."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from statistics import median

from nodkey.core.table import Row, RowOutcome, RowResult, Table

ROWS_TIMED = 15


class TableProgress:
    def __init__(self, table: Table, settled: Iterable[RowOutcome] = ()) -> None:
        self.table = table
        self.outcomes = Counter(settled)
        self.on_settled: Callable[[RowResult], None] = lambda result: None
        self._seconds: deque[float] = deque(maxlen=ROWS_TIMED)

    @property
    def settled(self) -> int:
        return self.outcomes.total()

    @property
    def left(self) -> int:
        return len(self.table.rows) - self.settled

    @property
    def row(self) -> Row | None:
        """The row whose turn it is."""
        return self.table.rows[self.settled] if self.left else None

    @property
    def seconds_left(self) -> float | None:
        """By the median, which a row that waited for the owner does not move."""
        return median(self._seconds) * self.left if self._seconds else None

    def settle(self, result: RowResult, seconds: float | None = None) -> None:
        self.outcomes[result.outcome] += 1
        if seconds is not None:
            self._seconds.append(seconds)
        self.on_settled(result)

    def summary(self) -> str:
        others = [f"{count:,} {outcome}" for outcome, count in self.outcomes.items() if outcome != "entered"]
        entered = f"{self.outcomes['entered']:,} of the {len(self.table.rows):,} rows of {self.table.name} entered"
        return ", ".join([entered, *others]) + "."
