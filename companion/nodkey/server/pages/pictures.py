"""A frame of the card, the record or a still, in the sizes that a phone needs."""

import asyncio
import math
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.screen import images
from nodkey.server.pages.copier import Copier, TheCopier
from nodkey.server.site import OPERATORS_ONLY, Site, TheSite

OVERVIEW_BYTES = 90_000  # With its crops, a card stays under 150 kB however busy the screen.
CROP_WIDTH = 270
CROP_HEIGHT = 80
CROP_PIXELS = 300_000  # A larger crop is scaled down.
Span = Annotated[int, Query(ge=1)]

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/frames/{digest}/{view}")
async def picture(
    digest: str,
    view: Literal["full", "overview", "crop"],
    site: TheSite,
    copier: TheCopier,
    x: int = 0,
    y: int = 0,
    width: Span = CROP_WIDTH,
    height: Span = CROP_HEIGHT,
) -> Response:
    frame = await find_frame(site, copier, digest)
    if view == "overview":
        frame = await asyncio.to_thread(overview, frame)
    elif view == "crop":  # At the frame's own resolution, which the phone magnifies.
        box = crop_box(frame, (x, y), width, height)
        quality = 92 if box.area <= CROP_WIDTH * CROP_HEIGHT else 75
        scale = min(1, math.sqrt(CROP_PIXELS / box.area))
        size = math.ceil(scale * box.width), math.ceil(scale * box.height)
        frame = await asyncio.to_thread(images.crop, frame, box, *size, quality)
    return Response(frame.jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


async def find_frame(site: Site, copier: Copier, digest: str) -> Frame:
    card = site.runs.current.card if site.runs.current else None
    in_memory = [*copier.stills, card.frame, card.before] if card else [*copier.stills]
    shown = [each for each in in_memory if each and each.digest == digest]
    return shown[0] if shown else await site.history.frame(digest)


def overview(frame: Frame) -> Frame:
    for side, quality in ((1280, 65), (960, 55), (720, 45), (480, 35)):
        small = images.fit(frame, side, side, quality)
        if len(small.jpeg) <= OVERVIEW_BYTES:
            break
    return small


def crop_box(frame: Frame, point: Point, width: int, height: int) -> Box:
    width, height = min(width, frame.width), min(height, frame.height)
    x = max(0, min(point[0] - width // 2, frame.width - width))
    y = max(0, min(point[1] - height // 2, frame.height - height))
    return Box(x, y, width, height)


def around(frame: Frame, *boxes: Box) -> Box:
    return images.clip(images.widened(images.union(boxes), 8), frame.width, frame.height)
