"""A frame of the card or the record, in the sizes that a phone needs."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Response

from nodkey.actions import Box, Point
from nodkey.screen import images
from nodkey.screen.frame import Frame
from nodkey.server.site import OPERATORS_ONLY, TheSite

OVERVIEW_BYTES = 90_000  # With its crops, a card stays under 150 kB however busy the screen.
CROP_WIDTH, CROP_HEIGHT = 270, 80

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/frames/{digest}/{view}")
async def picture(
    digest: str, view: Literal["full", "overview", "crop"], site: TheSite, x: int = 0, y: int = 0
) -> Response:
    card = site.runs.current.card if site.runs.current else None
    frame = card.frame if card and card.frame_name == digest else None
    frame = frame or await site.history.frame(digest)
    if view == "overview":
        frame = await asyncio.to_thread(overview, frame)
    elif view == "crop":  # At the frame's own resolution, which the phone magnifies.
        frame = await asyncio.to_thread(images.crop, frame, crop_box(frame, (x, y)), CROP_WIDTH, CROP_HEIGHT, 92)
    return Response(frame.jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def overview(frame: Frame) -> Frame:
    for side, quality in ((1280, 65), (960, 55), (720, 45), (480, 35)):
        small = images.fit(frame, side, side, quality)
        if len(small.jpeg) <= OVERVIEW_BYTES:
            break
    return small


def crop_box(frame: Frame, point: Point) -> Box:
    x = max(0, min(point[0] - CROP_WIDTH // 2, frame.width - CROP_WIDTH))
    y = max(0, min(point[1] - CROP_HEIGHT // 2, frame.height - CROP_HEIGHT))
    return Box(x, y, CROP_WIDTH, CROP_HEIGHT)
