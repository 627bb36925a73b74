"""Draws a button with the label that it is given, and prints what the package's OCR reads on it."""

import asyncio
import sys

from nodkey.core.frame import Frame
from nodkey.scene.ocr import Reader
from nodkey.screen import images
from nodkey.sim import drawing


async def read(label):
    picture = drawing.filled(320, 180, drawing.PANEL)
    drawing.push_button(picture, (70, 66, 180, 48), label, drawing.BLUE)
    reader = Reader()
    try:
        return (await reader.target(Frame(images.encode(picture), 320, 180, 0), (160, 90))).text
    finally:
        await reader.close()


print(asyncio.run(read(sys.argv[1])))
