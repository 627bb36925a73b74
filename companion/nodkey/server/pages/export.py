"""A run as one self-contained HTML file, or as JSON Lines. Both are streamed, as a run can be large."""

import base64
import json
from collections.abc import AsyncIterator

from nodkey.errors import NodkeyError
from nodkey.record.history import History
from nodkey.server.pages.templates import render


async def as_html(history: History, run_id: str) -> AsyncIterator[str]:
    yield render("export/start.html", run=await history.run(run_id), head=await history.head(run_id))
    async for step in history.each_step(run_id):
        pictures, faults = {}, []
        for name, digest in (("before", step.before), ("after", step.after)):
            try:
                if digest:
                    pictures[name] = base64.b64encode((await history.frame(digest)).jpeg).decode()
            except NodkeyError as error:
                faults.append(f"{name.capitalize()}: {error.message}")
        yield render("export/step.html", step=step, pictures=pictures, faults=faults)
    await history.run(run_id)  # If it was dropped meanwhile, the export must fail and not just end.
    yield "</main></body></html>\n"


async def as_json_lines(history: History, run_id: str) -> AsyncIterator[str]:
    async for event in history.each_event(run_id):
        yield json.dumps(event.model_dump()) + "\n"
    await history.run(run_id)


FORMATS = {"html": as_html, "jsonl": as_json_lines}
