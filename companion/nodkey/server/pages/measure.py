"""Set-up › Check the box › Measure."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from nodkey.core.errors import NotFound
from nodkey.server.pages.forms import go_to, page
from nodkey.server.site import OPERATORS_ONLY, TheSite

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/setup/measure")
async def measurements(request: Request, site: TheSite) -> Response:
    return page(request, "settings/measure.html", measurer=site.measurer)


@router.post("/ui/measure")
async def start_measuring(site: TheSite) -> Response:
    site.measurer.start()
    return go_to("/setup/measure")


@router.get("/ui/measure")
async def wait_for_measurements(site: TheSite) -> Response:
    return Response(status_code=204) if site.measurer.busy else go_to("/setup/measure")


@router.get("/setup/measure/report.txt")
async def download_report(site: TheSite) -> Response:
    if site.measurer.report is None:
        raise NotFound("There is no report yet. Measure the box first.")
    headers = {"Content-Disposition": 'attachment; filename="nodkey-report.txt"'}
    return PlainTextResponse(f"{site.measurer.report}\n", headers=headers)
