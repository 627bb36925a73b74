"""A file that came with a task, as its planner gets it and the record keeps it."""

from dataclasses import dataclass, field

from nodkey.core.frame import SafeFrame


@dataclass(frozen=True)
class TaskFile:
    name: str
    text: str = field(default="", repr=False)  # A table is text too.
    picture: SafeFrame | None = None
