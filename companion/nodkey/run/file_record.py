"""A task's files are events of its run, so the chain, backups and retention cover them."""

from collections.abc import Sequence

from nodkey.core.errors import Conflict, NotFound
from nodkey.core.frame import SafeFrame
from nodkey.core.task_file import TaskFile
from nodkey.record.history import History, RunRecord
from nodkey.record.writer import NewEvent

_LOST = "A file of that run is missing from the record, or damaged. Check the screen, and start again."


def events_of(files: Sequence[TaskFile]) -> list[NewEvent]:
    return [NewEvent("file", {"name": file.name, "content": file.text}, file.picture) for file in files]


async def recall(history: History, run: RunRecord) -> tuple[TaskFile, ...]:
    """All of the files or none."""
    files = []
    async for event in history.each_event(run.id, kinds=("file",)):
        if event.data.keys() == {"name", "content"}:
            try:
                picture = SafeFrame(await history.frame(event.frame)) if event.frame else None
            except NotFound:
                raise Conflict(_LOST) from None
            files.append(TaskFile(event.data["name"], event.data["content"], picture))
    if len(files) != len(run.files):
        raise Conflict(_LOST)
    return tuple(files)
