"""Things that move, and things that open, to draw on a 640x400 screen."""

import random

from PIL import Image, ImageDraw, ImageFont

FONT = ImageFont.load_default(15)
_REEL = Image.frombytes("RGB", (40, 10), random.Random(5).randbytes(1200)).resize((2000, 500), Image.Resampling.BICUBIC)


def write(image, x, y, text, colour="#202020"):
    ImageDraw.Draw(image).text((x, y), text, colour, FONT)
    return image


def video(image, seconds, box=(300, 80, 320, 200)):
    x, y, width, height = box
    left = int(seconds * 45)
    image.paste(_REEL.crop((left, 0, left + width, height)), (x, y))
    return image


def clock(image, seconds):
    return write(image, 540, 370, f"09:{41 + int(seconds + 50) // 60}:{int(seconds + 50) % 60:02}")


def progress(image, seconds):
    draw = ImageDraw.Draw(image)
    draw.rectangle((300, 330, 620, 342), "#d0d0d0")
    draw.rectangle((300, 330, 305 + int(seconds * 9), 342), "#2060c0")
    return write(image, 300, 300, f"{20 + int(seconds * 1.5)} files copied")


def monitor(image, seconds):
    ImageDraw.Draw(image).rectangle((290, 40, 630, 300), "#101418")
    for row in range(12):
        pick = random.Random(f"{row} {int(seconds // 2) if row < 6 else 0}")
        cells = pick.randrange(1000, 9999), "daemon", f"{pick.uniform(10, 99):.1f}", pick.choice(["backup", "indexer"])
        for column, cell in enumerate(cells):
            write(image, 300 + 80 * column, 50 + 20 * row, str(cell), "#d8d8d8")
    return image


def dialog(image, x, y, paper="#fafafa", ink="#202020"):
    ImageDraw.Draw(image).rectangle((x, y, x + 220, y + 100), paper, "#808080")
    return write(write(image, x + 14, y + 16, "Discard the draft?", ink), x + 110, y + 68, "No        Yes", ink)
