"""docs/firmware.md stays true to the code."""

import re
from pathlib import Path

from nodkey_firmware import interlock

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "firmware.md").read_text()


def test_the_diagram_is_the_interlocks_table():
    names = {getattr(interlock, name): name for name in ("DISARMED", "PRESSED", "WINDOW", "ARMED")}
    rows = [f"    {names[state]} --> {names[to]}: {event}" for (state, event), to in interlock.TRANSITIONS.items()]
    diagram = "\n".join(["```mermaid", "stateDiagram-v2", "    [*] --> DISARMED", *rows, "```"])
    assert diagram in PAGE, f"Put this in docs/firmware.md:\n{diagram}"


def test_every_test_that_it_names_exists():
    sources = "".join(f"{path.name}\n{path.read_text()}" for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(?:\w+/)*(test_[\w.]+)`", PAGE)
    assert named
    assert [name for name in named if name not in sources] == []
