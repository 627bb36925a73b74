"""A task's files are events of its run, so the chain, backups and retention cover them."""

from collections.abc import Sequence

from nodkey.core.errors import Conflict, NotFound
from nodkey.core.frame import SafeFrame
from nodkey.core.task_file import TaskFile
from nodkey.record.history import History, RunRecord
from nodkey.record.log import RunLog

_LOST = "A file of that run is missing from the record, or damaged. Check the screen, and start again."


def keep(log: RunLog, files: Sequence[TaskFile]) -> None:
    for file in files:
        log("file", file.picture, name=file.name, content=file.text)


async def recall(history: History, run: RunRecord) -> tuple[TaskFile, ...]:
    """All of the files or none: a power cut may have come between two of their events."""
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
