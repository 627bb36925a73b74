"""The guard and the labels on what real programs draw."""

import time

import pytest
from PIL import Image

from nodkey.core.actions import Box
from nodkey.scene.names import places
from nodkey.scene.recognition import Engine
from nodkey.scene.targets import target_at
from nodkey.screen import Baseline, images
from nodkey.sim.x11 import X11Target
from tests import needs
from tests.screen import pages
from tests.screen.capture_devices import DEVICES, DONGLE

EDITS = {
    "6 to 8": "$('amount').innerText = '1,388.50'",
    "comma to point": "$('amount').innerText = '1.368.50'",
    "letters swapped": "$('payee').innerText = 'Mliler'",
    "point typed": "$('typed').innerText = 'Rent.'",
    "umlaut lost": "$('erase').innerText = 'Loschen'",
    "button dimmed": "$('send').style.opacity = 0.6",
    "text tinted": "$('amount').style.color = '#c06000'",
    "moved by a pixel": "$('report').style.marginLeft = '1px'",
}
# A comma's tail is two faint pixels here, which is less than this device loses.
BEYOND_SIGHT = {("grey on grey", "starved", "comma to point")}
LABELS = {
    "file": "File",
    "remove": "Remove user",
    "keep": "Keep",
    "erase": "Löschen",
    "send": "Überweisung bestätigen",
    "tall": "Delete account",
    "link": "Buy now",
    "report": "Report",
    "beside": "Card number",
    "below": "Password",
    **dict.fromkeys(["second", "tool", "bin", "cross"]),
}
KEY_POINT, KEY_L = 0x37, 0x0F


@pytest.fixture(scope="module")
def rendered():
    """For each look: its pictures, and points on its controls."""
    with pages.browser() as page:
        looks = {}
        for name, look in pages.LOOKS.items():
            scripts = EDITS | {"caret off": "$('caret').style.visibility = 'hidden'", "plain": ""}
            shots = {edit: pages.show(page, look, script) for edit, script in scripts.items()}
            looks[name] = shots, {(part, at): pages.point_in(page, part, at) for part in LABELS for at in (0.15, 0.5)}
    return looks


@pytest.fixture(scope="module")
def engine(real_time):
    return Engine()


@needs.program("chromium")
@pytest.mark.parametrize("look", pages.LOOKS)
def test_the_guard_sees_each_edit_and_nothing_else(rendered, look):
    shots, _ = rendered[look]
    on, off = shots["plain"], shots["caret off"]
    missed = set()
    for name, device in DEVICES.items():
        seen = Baseline.from_images([device.shoot(shot, number) for number, shot in enumerate([on, off, on])])
        assert seen.animated == (), name
        assert all(seen.compare(device.shoot(shot, number)).same for number, shot in enumerate([on, off], 3)), name
        assert (
            Baseline.from_images([device.shoot(off, 5), device.shoot(off, 6)]).compare(device.shoot(on, 7)).caret_like
        ), name
        missed |= {(look, name, edit) for edit in EDITS if seen.compare(device.shoot(shots[edit], 7)).same}
    assert missed <= BEYOND_SIGHT


@needs.program("chromium")
@pytest.mark.parametrize("look", pages.LOOKS)
def test_a_label_is_the_controls_own_or_unknown(rendered, engine, look):
    shots, points = rendered[look]
    pixels = images.decode(DONGLE.shoot(shots["plain"]))
    found = {key: target_at(pixels, point, engine.read_line).text for key, point in points.items()}
    assert {key: text for key, text in found.items() if text not in (LABELS[key[0]], None)} == {}
    unread = [key for key, text in found.items() if text != LABELS[key[0]]]
    assert len(unread) <= (4 if look == "garish" else 0), unread


def watch(target, count, enough):
    """Distinct pictures of the target in the order that they come, until the last `count` are `enough`."""
    seen, deadline = [], time.monotonic() + 60
    while len(seen) < count or not enough(seen[-count:]):
        assert time.monotonic() < deadline
        picture = Image.fromarray(target.picture()[..., ::-1])
        if not seen or picture != seen[-1]:
            seen.append(picture)
        time.sleep(0.05)
    return seen[-count:]


def blinking(target):
    return watch(target, 4, lambda seen: seen[:2] == seen[2:])


def tap(target, usage):
    target.key(usage, True)
    target.key(usage, False)


@needs.program("Xvfb", "xvfb")
@pytest.mark.parametrize(
    "program",
    [
        pytest.param(None, marks=needs.program("mousepad"), id="mousepad"),
        pytest.param(["xterm", "-bc", "-rv", "-e", "cat"], marks=needs.program("xterm"), id="xterm"),
    ],
)
def test_a_real_caret_passes_and_a_point_typed_at_it_does_not(tmp_path, program):
    with X11Target(tmp_path, program=program) as target:
        tap(target, KEY_L)
        before = blinking(target)
        tap(target, KEY_POINT)
        after = watch(target, 4, lambda seen: seen[:2] == seen[2:] and seen[0] not in before)
    for name, device in DEVICES.items():
        seen = Baseline.from_images([device.shoot(shot, number) for number, shot in enumerate(before)])
        assert seen.animated == (), name
        verdicts = [
            seen.compare(device.shoot(shot, number)).same for number, shot in enumerate(before[2:] + after[2:], 4)
        ]
        assert verdicts == [True, True, False, False], name


@needs.program("Xvfb", "xvfb")
@needs.program("mousepad")
def test_each_item_of_a_real_menu_bar_is_found_and_labelled(tmp_path, engine):
    with X11Target(tmp_path) as target:
        pixels = images.decode(DONGLE.shoot(blinking(target)[-1]))
    words = [engine.read_line(pixels, line) for line in engine.find_lines(pixels, Box(0, 0, 640, 120))]
    for item in ["File", "Edit", "Search", "View", "Document", "Help"]:
        [(_, box)] = places(item, words)
        assert target_at(pixels, box.centre, engine.read_line).text == item
