import io
import random

import pytest
from PIL import ExifTags, Image, ImageChops

from nodkey.core.errors import Invalid
from nodkey.core.jpeg_header import read_header
from nodkey.screen import photos
from nodkey.screen.photos import as_frame


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def opened(content):
    frame = as_frame(content)
    assert read_header(frame.jpeg)[:2] == (frame.width, frame.height)
    return Image.open(io.BytesIO(frame.jpeg))


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "AVIF"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(kind):
    lying = Image.new("RGB", (120, 80), "white")
    lying.paste("black", (0, 0, 30, 30))
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Private"})
    more = {"save_all": True, "append_images": [lying]} if kind == "MPO" else {}
    content = saved(lying, kind, exif=exif, comment="Private", xmp=b"Private", **more)
    upright = opened(content).convert("L")
    assert upright.size == (80, 120) and upright.getpixel((70, 10)) < 30 and upright.getpixel((10, 10)) > 225
    assert b"Private" in content and b"Private" not in as_frame(content).jpeg and not opened(content).getexif()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "options", "grey"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", {}, 255),
        ("P", 0, "GIF", {"transparency": 0}, 255),
        ("I;16", 0x4000, "PNG", {}, 64),
        ("1", 0, "PNG", {}, 0),
        ("L", 100, "JPEG", {"progressive": True}, 100),
        ("CMYK", (0, 0, 0, 155), "JPEG", {}, 100),
    ],
)
def test_each_kind_of_pixel_looks_as_it_would_on_paper(mode, colour, kind, options, grey):
    picture = opened(saved(Image.new(mode, (40, 30), colour), kind, **options))
    assert picture.getpixel((5, 5)) == pytest.approx((grey,) * 3, abs=2)


def test_the_strips_leave_no_seams():
    ramp = Image.linear_gradient("L").resize((1500, 2700))
    picture = opened(saved(ramp, "PNG")).convert("L")
    assert ImageChops.difference(picture, ramp.resize(picture.size)).getextrema()[1] <= 3


def test_a_cameras_largest_photo_is_scaled_down_and_a_busy_one_stays_small():
    assert opened(saved(Image.new("L", (9248, 6936)), "JPEG")).size == (1632, 1224)
    busy = Image.frombytes("L", (1200, 900), random.Random(1).randbytes(1200 * 900))
    assert len(as_frame(saved(busy, "PNG")).jpeg) <= photos.SENT_BYTES


@pytest.mark.parametrize(
    ("size", "kind", "options", "why"),
    [
        ((4000, 4000), "PNG", {}, "4000 by 4000 pixels, and one of its kind may have 9 million"),
        ((5000, 5000), "JPEG", {"progressive": True}, "may have 20 million"),
        ((14000, 14000), "PNG", {}, "far too many pixels"),
        ((1080, 9000), "PNG", {}, "Send it in parts"),
        ((9, 9), "GIF", {"save_all": True, "append_images": [Image.new("1", (9, 9), 1)]}, "animation"),
    ],
)
def test_what_would_cost_too_much_or_lose_its_content_is_refused(size, kind, options, why):
    with pytest.raises(Invalid, match=why):
        as_frame(saved(Image.new("1", size), kind, **options))


def test_a_progressive_jpeg_is_held_to_the_memory_that_its_colour_takes():
    photo = Image.new("RGB", (4032, 3024))
    assert as_frame(saved(photo, "JPEG", progressive=True))
    with pytest.raises(Invalid, match="may have 6 million"):
        as_frame(saved(photo, "JPEG", progressive=True, subsampling=0))


@pytest.mark.parametrize("kind", photos.MAX_PIXELS)
def test_a_damaged_picture_is_read_or_refused_and_never_crashes(kind):
    whole = saved(Image.linear_gradient("L").convert("RGB"), kind)
    chance = random.Random(kind)
    refused = 0
    for _ in range(40):
        content = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        content[chance.randrange(len(content))] = chance.randrange(256)
        try:
            refused += as_frame(bytes(content)) is None
        except Invalid:
            refused += 1
    assert refused
