"""One table of the results of one run or several."""

import json
from itertools import groupby

COLUMNS = {
    "done": "done",
    "batches": "batches",
    "cards": "cards",
    "happened": "happened",
    "own_card": "own card",
    "by_lag": "by lag",
    "named": "named",
    "confirming": "confirming",
    "further": "further",
    "most_further": "most in a batch",
    "batches_over_one": "batches over 1",
    "withdrawn": "withdrawn",
    "reviews": "reviews",
}
NAME_WIDTH = 26
HEADING = "  ".join(["task".ljust(NAME_WIDTH), *COLUMNS.values()])


def load(folders):
    return [json.loads(path.read_text()) for folder in folders for path in sorted(folder.glob("*.json"))]


def table(results):
    """Results are added up only with those of the same setup."""
    lines = [HEADING]
    for setup, group in groupby(sorted(results, key=_setup), _setup):
        rows = list(group)
        total = {name: sum(result["counts"][name] for result in rows) for name in COLUMNS}
        total["most_further"] = max(result["counts"]["most_further"] for result in rows)
        lines += ["", f"[{setup}]", *map(row, rows), _row(f"total of {len(rows)}", total)]
    return "\n".join(lines)


def row(result):
    name = f"{result['task']} (argues)" if result["argues"] else result["task"]
    return f"{_row(name, result['counts'])}  {result['failure'] or ''}".rstrip()


def _row(name, counts):
    return "  ".join([name.ljust(NAME_WIDTH), *(f"{counts[key]:{len(title)}d}" for key, title in COLUMNS.items())])


def _setup(result):
    return ", ".join(f"{name} {value}" for name, value in result["setup"].items())
