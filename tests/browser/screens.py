"""The main screens are kept as pictures, which the docs show. A change to one fails until its picture is kept anew."""

import os
from pathlib import Path

import cv2
import numpy as np

from tests.browser.phone import settled

KEPT = Path(__file__).parents[2] / "docs/screens"
NEW = Path(__file__).parents[2] / "build/screens"
VARYING = "[role=timer], p:has(time), canvas, .frame, .crop"  # The computer's own screen has a blinking caret.
# What a browser's way of drawing letters may change, after a blur. Another word, colour or place changes far more.
MOST_LEVELS = 40
MOST_PIXELS = 12


async def picture_of(page):
    """In the same fonts on any machine."""
    await page.evaluate(
        """() => {
            document.documentElement.style.setProperty("--font", "Liberation Sans");
            document.documentElement.style.setProperty("--mono", "DejaVu Sans Mono");
            dispatchEvent(new Event("resize"));
        }"""
    )
    await settled(page)
    return await page.screenshot()


async def has_changed(page, name):
    picture = await picture_of(page)
    NEW.mkdir(parents=True, exist_ok=True)
    (NEW / f"{name}.png").write_bytes(picture)
    kept = KEPT / f"{name}.png"
    varying = [box for each in await page.locator(VARYING).all() if (box := await each.bounding_box())]
    changed = not kept.exists() or differs(kept.read_bytes(), picture, varying)
    if changed and os.environ.get("KEEP_SCREENS"):
        kept.write_bytes(picture)
        return False
    return changed


def differs(one, other, varying=()):
    pictures = [cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_COLOR) for each in (one, other)]
    if pictures[0].shape != pictures[1].shape:
        return True
    apart = cv2.absdiff(*(cv2.GaussianBlur(each, (0, 0), 1.5) for each in pictures)).max(axis=2)
    for box in varying:
        x, y, width, height = (round(box[side]) for side in ("x", "y", "width", "height"))
        cv2.rectangle(apart, (x - 4, y - 4, width + 8, height + 8), 0, cv2.FILLED)
    return np.count_nonzero(apart > MOST_LEVELS) > MOST_PIXELS
