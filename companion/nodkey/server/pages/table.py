"""Choose a table for a routine, and see it as it will be typed. Nothing is kept: each change brings the file again."""

import asyncio

from fastapi import APIRouter, Request, Response

from nodkey.core.attachment import MAX_FILE_BYTES, Attachment
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.table import MAX_ROWS
from nodkey.routines.table_preview import TableChoices
from nodkey.server.api.runs import Cursor
from nodkey.server.pages.forms import form, long_page, page, take_files, take_group
from nodkey.server.site import OPERATORS_ONLY, Live, TheSite
from nodkey.server.table_preview import table_preview

EXAMPLE_ROUTINE = "guest-list"  # The demo has it, and web/static/guests.csv is a table for it.

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/routines/table")
async def choose_table(request: Request, site: TheSite, name: str) -> Response:
    routine, trust = await site.library.open(name)
    return page(
        request,
        "table/choose.html",
        name=name,
        routine=routine,
        is_trusted=bool(trust.trust()),
        has_an_example=bool(site.simulator) and name == EXAMPLE_ROUTINE,
        most_bytes=MAX_FILE_BYTES,
        most_rows=MAX_ROWS,
    )


@router.post("/ui/routines/{name}/preview")
async def show_preview(name: str, request: Request, site: TheSite) -> Response:
    fields = await form(request)
    files = take_files(fields, "table")
    if len(files) != 1:
        raise Invalid("Choose one file.")
    columns = take_group(fields, "column")
    routine = await asyncio.to_thread(site.library.folder.load, name)
    # A field is still there when its parameter has just got a column, and is empty until the owner has filled it in.
    parameters = {
        each: value
        for each, value in take_group(fields, "parameter").items()
        if not columns.get(each) and (value or routine.parameters.get(each) is not None)
    }
    choices = TableChoices(columns, parameters, take_group(fields, "answer"))
    preview = await table_preview(site, routine, Attachment.model_validate(files[0]), choices)
    # A default is often the recorded run's own value. Beside a spare column, it is more likely a heading that differs.
    has_a_spare_column = bool(set(preview.columns) - set(preview.matches.values()))
    unchosen = [each for each in preview.constants if has_a_spare_column and each not in columns]
    values = {"name": name, "routine": routine, "preview": preview, "choices": choices, "unchosen": unchosen}
    return long_page(request, "table/preview.html", **values)


@router.get("/ui/runs/{run_id}/rows")
async def remaining_rows(run: Live, request: Request, first: Cursor) -> Response:
    """The rows that a card offers to approve. Thousands would hold up the card, so it fetches them apart."""
    if run.table is None:
        raise Conflict("That run has no table.")
    return long_page(request, "table/remaining.html", table=run.table.progress.table, first=first)
