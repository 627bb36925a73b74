"""A run as one self-contained HTML file, or as JSON Lines. Both are streamed, as a run can be large."""

import base64
import json
from collections.abc import AsyncIterator

from nodkey.errors import NotFound
from nodkey.record.history import History
from nodkey.server.pages.templates import render


async def as_html(history: History, run_id: str) -> AsyncIterator[str]:
    async def inline(digest: str | None) -> str | None:
        try:
            return (
                f"data:image/jpeg;base64,{base64.b64encode((await history.frame(digest)).jpeg).decode()}"
                if digest
                else None
            )
        except NotFound:
            return None

    yield render("export/start.html", run=await history.run(run_id), head=(await history.events(run_id))[-1].hash)
    for step in await history.steps(run_id):
        yield render("export/step.html", step=step, before=await inline(step.before), after=await inline(step.after))
    yield "</main></body></html>\n"


async def as_json_lines(history: History, run_id: str) -> AsyncIterator[str]:
    await history.run(run_id)
    for event in await history.events(run_id):
        yield json.dumps(event.model_dump()) + "\n"


FORMATS = {"html": as_html, "jsonl": as_json_lines}
