"""A measurement beside its baseline, and the table that shows them."""

from dataclasses import dataclass

HEAD = "| Figure | Measured | Baseline | Ratio | Reach | Reached |\n|---|--:|---|--:|--:|---|"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    baseline: float
    baseline_name: str
    reach: float | None = None  # The highest ratio that will do, if one is set.
    provided: bool = True  # Whatever else must hold for the figure to count.

    def row(self) -> str:
        ratio = self.value / self.baseline
        reach = ["", ""]
        if self.reach is not None:
            reach = [f"≤ {self.reach:g}", "yes" if ratio <= self.reach and self.provided else "**no**"]
        measured, baseline = (f"{_round(number)} {self.unit}" for number in (self.value, self.baseline))
        return f"| {' | '.join([self.name, measured, f'{baseline}: {self.baseline_name}', _round(ratio), *reach])} |"


def _round(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
