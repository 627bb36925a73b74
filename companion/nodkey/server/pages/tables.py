"""The rows that a card offers to approve."""

from fastapi import APIRouter, Request, Response

from nodkey.core.errors import Conflict
from nodkey.server.api.runs import Cursor
from nodkey.server.pages.forms import long_page
from nodkey.server.site import OPERATORS_ONLY, Live

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/ui/runs/{run_id}/rows")
async def rows(run: Live, request: Request, first: Cursor) -> Response:
    """Thousands of rows would hold up the card, so it fetches them apart."""
    if run.table is None:
        raise Conflict("That run has no table.")
    table = run.table.progress.table
    return long_page(request, "table/remaining.html", table=table, first=first)
