"""Makes a picture from a phone into a JPEG that every provider takes. It can take a second, so call it in a thread."""

import io
import math
from contextlib import closing

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.memory import make_room

# By what decoding costs: up to 65 MB, which the companion's 300 have room for between runs.
MAX_PIXELS = {"JPEG": 65_000_000, "PNG": 9_000_000, "GIF": 9_000_000, "WEBP": 4_000_000, "AVIF": 4_000_000}
MAX_HELD_SAMPLES = 20_000_000  # 13 million pixels, with colour at the usual half size.
SENT_SIDE = 2_000  # Claude refuses a longer side once a conversation has over 20 pictures.
SENT_PIXELS = 2_000_000
SENT_BYTES = 500_000  # Every request uploads the picture again.
QUALITIES = (85, 70, 50, 30)
MAX_ASPECT = 5  # For a picture that must lose over half its size, such as a scrolling screenshot.
STRIP_ROWS = 64
_START_OF_SCAN = b"\xff\xda"  # ITU-T T.81, table B.1.


def as_frame(content: bytes) -> Frame | None:
    """Upright, scaled down and with no metadata. None if the bytes are in none of the formats."""
    stream = io.BytesIO(content)
    try:
        with closing(Image.open(stream, formats=[*MAX_PIXELS])) as image:
            _require_usable(image, content[: stream.tell()])
            make_room()
            scaled = _scaled(image)
        return _encoded(ImageOps.exif_transpose(scaled))
    except UnidentifiedImageError:
        return None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Invalid("It has far too many pixels. Send a smaller copy.") from None
    except Invalid:
        raise
    except Exception:  # Pillow's decoders raise errors of many kinds for bad data.
        raise Invalid("The picture is damaged or cut short.") from None


def _require_usable(image: Image.Image, header: bytes) -> None:
    if isinstance(image, JpegImageFile):  # A phone's may have further frames, which are maps of depth or brightness.
        most = _most_jpeg_pixels(image, header)
    elif getattr(image, "is_animated", False):
        raise Invalid("It is an animation. Send a still picture.")
    else:
        most = MAX_PIXELS[str(image.format)]
    size = f"{image.width} by {image.height} pixels"
    if max(image.size) > max(2 * SENT_SIDE, MAX_ASPECT * min(image.size)):
        raise Invalid(f"It is {size}, too long to be read once it is scaled down. Send it in parts.")
    if image.width * image.height > most:
        raise Invalid(f"It is {size}, and one of its kind may have {most // 10**6} million. Send a smaller copy.")


def _most_jpeg_pixels(image: JpegImageFile, header: bytes) -> int:
    """A camera writes one scan, which is shrunk as it is decoded. With more, the decoder holds every sample."""
    # The header ends with that of the first scan, whose length says whether it holds every component (T.81, B.2.3).
    if "progressive" not in image.info and header[-8 - 2 * image.layers :].startswith(_START_OF_SCAN):
        return MAX_PIXELS["JPEG"]
    samples = [across * down for _, across, down, _ in image.layer]
    return MAX_HELD_SAMPLES * max(samples) // sum(samples)


def _scaled(image: Image.Image) -> Image.Image:
    """On white, and with only the orientation left of its metadata. In strips, which spares copies of the whole."""
    scale = min(1, SENT_SIDE / max(image.size), math.sqrt(SENT_PIXELS / (image.width * image.height)))
    width, height = max(int(image.width * scale), 1), max(int(image.height * scale), 1)
    image.draft(None, (width, height))
    image.load()
    scaled = Image.new("RGB", (width, height), "white")
    for row in range(0, height, STRIP_ROWS):
        rows = min(STRIP_ROWS, height - row)
        top, bottom = (each * image.height / height for each in (row, row + rows))
        strip = _in_colour(image.crop((0, int(top), image.width, math.ceil(bottom))))
        strip = strip.resize((width, rows), Image.Resampling.LANCZOS, (0, top % 1, image.width, bottom - int(top)))
        scaled.paste(strip, (0, row), strip)
    scaled.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation)
    return scaled


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode == "I;16":  # Converted as it is, all but the darkest greys would be white.
        image = image.point(lambda grey: grey / 256).convert("L")
    return image.convert("RGBA")


def _encoded(image: Image.Image) -> Frame:
    for quality in QUALITIES:
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=quality)
        if jpeg.tell() <= SENT_BYTES:
            break
    return Frame(jpeg.getvalue(), image.width, image.height, 0)
