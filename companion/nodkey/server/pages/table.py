"""Choose a table for a routine, and see it as it will be typed. Nothing is kept: each change brings the file again."""

import asyncio

from fastapi import APIRouter, Request, Response

from nodkey.core.attachment import MAX_FILE_BYTES, Attachment
from nodkey.core.errors import Invalid
from nodkey.core.table import MAX_ROWS
from nodkey.routines.table_preview import TableChoices
from nodkey.server.pages.forms import form, long_page, page, take_files
from nodkey.server.site import OPERATORS_ONLY, TheSite
from nodkey.server.table_preview import table_preview

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/routines/table")
async def choose_table(request: Request, site: TheSite, name: str) -> Response:
    routine, trust = await site.library.open(name)
    limits = {"most_bytes": MAX_FILE_BYTES, "most_rows": MAX_ROWS}
    return page(request, "table/choose.html", name=name, routine=routine, is_trusted=bool(trust.trust()), **limits)


@router.post("/ui/routines/{name}/preview")
async def show_preview(name: str, request: Request, site: TheSite) -> Response:
    fields = await form(request)
    files = take_files(fields, "table")
    if len(files) != 1:
        raise Invalid("Choose one file.")
    columns = _under("column.", fields)
    routine = await asyncio.to_thread(site.library.folder.load, name)
    # A field is still there when its parameter has just got a column, and is empty until the owner has filled it in.
    parameters = {
        each: value
        for each, value in _under("parameter.", fields).items()
        if not columns.get(each) and (value or routine.parameters.get(each) is not None)
    }
    choices = TableChoices(columns, parameters, _under("answer.", fields))
    preview = await table_preview(site, name, Attachment.model_validate(files[0]), choices)
    return long_page(request, "table/preview.html", name=name, routine=routine, preview=preview, choices=choices)


def _under(prefix: str, fields: dict[str, str]) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}
