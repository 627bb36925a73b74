"""How well real OCR reads lines back, whole and with one key lost: python -m tests.scene.lost_keys [SEED]"""

import asyncio
import random
import sys
from collections import Counter

from PIL import Image, ImageDraw, ImageFont

from nodkey.scene.ocr import Reader
from nodkey.scene.readback import read_fields
from nodkey.scene.scenes import Scenes
from tests.screen.capture_devices import DEVICES

TRIALS = 200
LINES = [
    "Refund 12500 to account 40417733",
    "Please fill in the little billing form",
    "rm -rf build/tmp && git commit -m 'Fix it'",
    "sam.miller@example.org",
    "DE00 1234 5678 9012 3456 78",
    "1100.00",
    "Invoice INV-1041, 75.50 EUR",
    "/home/demo/Documents/report_2024.txt",
    "We will meet at 11:00 on 1 April",
    "Grüße aus Köln, 12,50 €",
    "=SUM(B2:B14)*1.19",
    "chmod 644 1.txt",
    "-250",
    "Illinois 61101",
    "https://example.org/a?id=100011&x=0",
    "The committee agreed, after a lively debate, to raise it.",
    "84",
    "Q4 report",
]
FONTS = ["DejaVuSans", "DejaVuSansMono", "LiberationSans-Regular", "LiberationSerif-Regular", "LiberationMono-Regular"]
THEMES = [("white", "#202020"), ("#2b2b2b", "#eeeeee")]


def field(text, font, theme, caret):
    paper, ink = theme
    image = Image.new("RGB", (1280, 720), paper)
    draw = ImageDraw.Draw(image)
    draw.rectangle((200, 290, 1000, 330), paper, "gray")
    draw.text((120, 300), "Text:", ink, font)
    draw.text((208, 300), text, ink, font)
    if caret:
        x = 208 + font.getlength(text)
        draw.line((x, 299, x, 302 + font.size), ink)
    return image


async def is_doubted(reader, typed, shown, device, *style):
    """As in a run, a line must be amiss in both phases of the caret."""
    empty = device.frame(field("", *style, False))
    for caret in (True, False):
        scene = await Scenes(reader).read(device.frame(field(shown, *style, caret), 1 + caret, 1))
        if not any(each.is_amiss for each in await read_fields(typed, scene, empty, ())):
            return False
    return True


async def main(seed):
    reader, pick, doubted = Reader(), random.Random(seed), Counter()
    for _ in range(TRIALS):
        line = pick.choice(LINES)
        font = ImageFont.truetype(f"{pick.choice(FONTS)}.ttf", pick.choice((13, 14, 15, 16, 22)))
        look = pick.choice([*DEVICES.values()]), font, pick.choice(THEMES)
        at = pick.choice([at for at, each in enumerate(line) if each.isalnum()])
        for kind, shown in (("whole", line), ("with a key lost", line[:at] + line[at + 1 :])):
            is_amiss = await is_doubted(reader, line, shown, *look)
            doubted[kind] += is_amiss
            if is_amiss == (shown == line):
                print(f"Wrong about {shown!r}, {kind}")
    await reader.close()
    print(*(f"Doubted {count} of {TRIALS} lines {kind}" for kind, count in doubted.items()), sep="\n")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 0))
