"""What kind of thing is under the pointer, on a page that also holds the things that each could be taken for."""

import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from nodkey.core.actions import Box
from nodkey.core.words import Target
from nodkey.scene.recognition import Engine
from nodkey.scene.targets import target_at
from nodkey.screen import images
from tests import needs
from tests.screen import pages
from tests.screen.capture_devices import DONGLE

PROSE = "We have looked into the matter, and will write to you again when we know more about it than we do today. "
ROWS = "".join(
    f"<tr><th>{row}<td id=a{row}>{'Delete' * (row == 2)}<td id=b{row}><td><td id=d{row}><td>" for row in range(1, 13)
)
BIN = '<svg id={} viewBox="0 0 16 16"><path d="M2 4h12M6 4V2h4v2M4 4l1 10h6l1-10M7 6v6M9 6v6"/></svg>'
PAGE = f"""<!doctype html>
<style>
body {{ margin: 0; font: 14px/1.25 DejaVu Sans }}
body > * {{ position: absolute; margin: 0; box-sizing: border-box }}
input, button {{ font: inherit; border: 1px solid #888; background: #fff; padding: 5px }}
table {{ border-collapse: collapse }}
td, th {{ border: 1px solid #c0c0c0; width: 70px; height: 18px; padding: 0 2px; font-weight: normal }}
th {{ background: #eee }}
.file {{ width: 120px; text-align: center }}
.file i {{ display: block; margin: 0 auto 8px; width: 48px; height: 48px; background: #69d }}
.menu div {{ padding: 6px 8px; border: 1px solid #bbb; margin-top: -1px; background: #fff }}
.icons div {{ height: 25px }}
.icons i {{ float: left; margin-right: 5px; width: 16px; height: 16px; background: #69d }}
.tabs span {{ margin-right: 40px }}
.list {{ width: 220px; padding: 4px 8px; border: 1px solid #ccc }}
.list b {{ float: right; font-weight: normal }}
.switch {{ display: inline-block; width: 36px; height: 20px; border-radius: 10px; vertical-align: middle;
           background: radial-gradient(circle at 10px, #fff 7px, #888 8px) }}
svg {{ width: 16px; height: 16px; fill: none; stroke: #000; vertical-align: middle }}
</style>
<p style="left: 20px; top: 20px">Order number <input id=empty>
<p style="left: 20px; top: 70px">City <input id=filled value=Leeds>
<p style="left: 20px; top: 120px"><button>Keep</button> <button id=wide
 style="width: 200px; text-align: left">Forfeit</button>
<p style="left: 20px; top: 170px"><input id=address value="https://example.org/a" style="width: 380px">
<div class=menu style="left: 20px; top: 230px; width: 200px"><div>Details</div><div id=row>Banish</div></div>
<p style="left: 20px; top: 330px"><span id=wrapped>Cancel</span><br>membership</p>
<button id=priced style="left: 20px; top: 390px; width: 260px; text-align: left"><span id=open>Open</span><span
 style="float: right">$4.99</span></button>
<p style="left: 20px; top: 450px"><button id=russian>Удалить file</button> <button id=hebrew>מחיקה</button>
 <button id=arabic>حذف الملف</button> <button id=spam>Не спам</button>
<table style="left: 480px; top: 20px"><tr><th><th>A<th>B<th>C<th>D<th>E{ROWS}</table>
<div class=menu style="left: 740px; top: 150px; width: 170px"><div id=over>Banish</div><div>Details</div></div>
<table style="left: 480px; top: 320px"><tr><th>No.<th>Action<tr><th>1<td id=action>Banish<tr><th>2<td>Banish</table>
<div class=file style="left: 1020px; top: 60px"><i id=icon></i><span id=name>Tax_2024.ods</span></div>
<div style="left: 980px; top: 230px; width: 300px; height: 260px; background: #222; color: #fff"><div class=file
 style="margin: 90px"><i id=power></i>Kapat</div></div>
<p class=tabs style="left: 480px; top: 450px; font-size: 15px"><span
 id=tab>Travel</span><span>✕</span><span>Weather</span><span>✕</span>
<p style="left: 20px; top: 530px"><span id=banner style="margin-right: 40px">Opt in</span>✕
<p id=prose style="left: 20px; top: 590px; width: 800px">{PROSE * 2}
<p style="left: 20px; top: 660px; width: 800px">{PROSE}<a id=link href=#>Banish</a> {PROSE}
<div class=icons style="left: 300px; top: 230px"><div><i></i>Internet</div>
 <div><i></i><span id=item>Network</span></div>
 <div><i></i>System</div><div><i></i>Graphics</div><div><i></i>Games</div></div>
<div class=icons style="left: 760px; top: 340px; padding: 4px 30px 0 4px; border: 1px solid #888"><div><i></i><span
 id=parted>Paste</span></div><div><i></i>Open Terminal</div></div>
<p style="left: 300px; top: 470px; line-height: 1.3">• Checkout<br>• <span id=listed>Contact</span><br>• Delete
<p id=blank style="left: 400px; top: 780px; width: 10px; height: 10px">
<div style="left: 900px; top: 560px; width: 360px; height: 160px; background: #ddd; text-align: center"><p>Banish<p
 id=tile style="margin-top: 70px">&nbsp;</div>
<div class=list style="left: 20px; top: 840px"><div id=expand>Expand</div><div>Erase</div><div
 id=shortcut>Reload<b>Ctrl+R</b></div></div>
<p style="left: 290px; top: 845px"><button>{BIN.format("bin")} Delete</button> <button>{BIN.format("lone")}</button>
 <button>Open</button>
<p style="left: 520px; top: 840px"><span class=switch id=switch></span> Share my location
<p style="left: 520px; top: 870px"><input type=checkbox id=tick checked> Keep a copy
<div class=list style="left: 740px; top: 845px">notes.txt<b>{BIN.format("trailing")}</b></div>
<div class=list style="left: 740px; top: 880px">notes.txt<b><svg id=bars viewBox="0 0 16 16"><path
 d="M1 3h14M1 8h14M1 13h14" stroke-width=2 /></svg></b></div>
<div class=list style="left: 1000px; top: 845px">Dark mode<b class=switch id=far></b></div>
"""
MIDDLES = """Object.fromEntries([...document.querySelectorAll("[id]")].map(each => {
    const box = each.getBoundingClientRect();
    return [each.id, [box.x + box.width / 2, box.y + box.height / 2]];
}))"""
KNOWN = {
    "empty": Target("Order number", "field"),
    "filled": Target("Leeds", "entry"),
    "address": Target("https://example.org/a", "field"),
    "a2": Target("Delete", "cell"),
    "b5": Target(None, "cell"),
    "icon": Target("Tax_2024.ods", "item"),
    "name": Target("Tax_2024.ods", "item"),
    "tab": Target("Travel", "tab"),
    "blank": Target(None, "body"),
    "wrapped": Target("Cancel membership"),
    "item": Target("Network"),
    "listed": Target("• Contact"),
    "parted": Target("Paste"),
    "open": Target("Open $4.99"),
    "expand": Target("Expand"),
    "shortcut": Target("Reload"),
    "bin": Target("Delete"),
    "switch": Target("Share my location"),
    "tick": Target("Keep a copy"),
    "far": Target("Dark mode"),
    "prose": Target(None, "body"),
    **dict.fromkeys(["lone", "trailing", "bars", "russian", "hebrew", "arabic", "spam"], Target()),
}
LOOK_ALIKES = ["wide", "row", "over", "action", "power", "banner", "link", "tile"]

pytestmark = needs.program("chromium")


@pytest.fixture(scope="module")
def engine(real_time):
    return Engine()


@pytest.fixture(scope="module")
def browser():
    with pages.browser() as page:
        yield page.context.browser


@pytest.fixture(scope="module", params=[(False, 1), (True, 1.5)], ids=["light", "dark at 150%"])
def page(request, browser):
    """The captured pixels, a point on each thing, and the scale."""
    dark, scale = request.param
    tab = browser.new_page(viewport={"width": 1280, "height": 920}, device_scale_factor=scale)
    tab.set_content(PAGE)
    picture = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
    if dark:
        picture = picture.point(lambda level: 230 - level * 200 // 255)
    middles = tab.evaluate(MIDDLES)
    points = {name: tuple(int(each * scale) for each in middles[name]) for name in (*KNOWN, *LOOK_ALIKES)}
    device = DONGLE._replace(noise=0) if dark else DONGLE  # Its grain does not cover so large a picture.
    return images.decode(device.shoot(picture)), points, scale


@pytest.fixture(scope="module")
def found(page, engine):
    pixels, points, _ = page
    return {name: target_at(pixels, point, engine.read_line) for name, point in points.items()}


def test_each_thing_is_told_by_its_shape_and_read_whole_or_not_at_all(found):
    assert {name: found[name] for name in KNOWN} == KNOWN


def test_a_target_has_the_bounds_of_its_control_or_else_of_its_label(found, page):
    scale = page[2]
    assert abs(found["wide"].box.width / scale - 200) < 8
    assert Box(20, 840, 80, 28).contains(tuple(each / scale for each in found["expand"].box.centre))


def test_what_only_resembles_a_harmless_thing_stays_a_control(found):
    assert {name: found[name].shape for name in LOOK_ALIKES} == dict.fromkeys(LOOK_ALIKES, "control")


@pytest.mark.parametrize("label", ["Copy", "Ja"])
def test_a_short_label_is_read_whole(engine, label):
    picture = Image.new("RGB", (320, 240), "#ececec")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((100, 100, 180, 132), "white", "#888")
    draw.text((140, 116), label, "black", ImageFont.truetype("DejaVuSans.ttf", 14), anchor="mm")
    assert target_at(images.decode(DONGLE.shoot(picture)), (140, 116), engine.read_line) == Target(label)


@pytest.mark.parametrize(
    ("ink", "top", "frame", "shape"),
    [
        ("#999", 70, None, "entry"),
        ("#999", 300, "#909090", "entry"),
        ("#111", 70, "#909090", "control"),
        ("#999", 300, None, "control"),
    ],
)
def test_an_empty_search_bar_is_told_from_a_banner_and_a_greyed_row(engine, ink, top, frame, shape):
    picture = Image.new("RGB", (1280, 720), "#ececec")
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle((220, top, 1060, top + 34), 8, "white", frame)
    draw.text((270, top + 8), "Rechercher une adresse", ink, ImageFont.truetype("DejaVuSans.ttf", 15))
    pixels = images.decode(DONGLE.frame(picture, 0, 0).jpeg)
    assert target_at(pixels, (330, top + 17), engine.read_line) == Target("Rechercher une adresse", shape)
