"""Copy from the screen, through the routes and with real OCR."""

import asyncio
import html
import re
from unittest.mock import AsyncMock, patch

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from nodkey.core.frame import Frame
from nodkey.core.planner import Finished
from nodkey.screen import images
from nodkey.server.pages.copier import STILLS_KEPT
from tests.appliance.rig import typing, until
from tests.run.virtual import Planner

MODEL = {"default": "local", "local": {"model": "any", "base_url": "http://127.0.0.1:9/v1", "coordinates": "pixels"}}
FIELD = (250, 150, 780, 340)  # Of the simulated desktop's editor.
TABLE = [["Tenant", "Flat", "Rent"], ["Ada Lovelace", "0042", "1,250.00"], ["Charles Babbage", "", "980.50"]]


def drawn(*texts, font="DejaVuSans"):
    picture = Image.new("RGB", (1280, 720), "#fafafa")
    for x, y, text in texts:
        ImageDraw.Draw(picture).text((x, y), text, "#202020", ImageFont.truetype(font, 16))
    return Frame(images.encode(np.asarray(picture), 80), 1280, 720, 0)


def table(font="DejaVuSans"):
    cells = [(100 + 200 * x, 100 + 28 * y, cell) for y, row in enumerate(TABLE) for x, cell in enumerate(row)]
    return drawn(*cells, (900, 128, "Beside it"), (100, 190, "Below it"), font=font)


def showing(rig, frame):
    return patch.object(rig.site.capture, "next", AsyncMock(return_value=frame))


async def still(rig):
    return (await rig.operator.get("/copy", follow_redirects=True)).url.path


async def still_of(rig, frame):
    with showing(rig, frame):
        return await still(rig)


async def mark(client, path, box):
    return await client.post(f"/ui{path}", data=dict(zip(("x", "y", "width", "height"), box, strict=True)))


async def copied(rig, path, box):
    answer = await mark(rig.operator, path, box)
    assert answer.status_code == 200, answer.text
    field = re.search(r"(?s)<textarea[^>]*>(.*)</textarea>", answer.text)
    return field and html.unescape(field[1])


async def test_a_still_is_read_as_it_was_marked_and_history_as_it_was_recorded(start):
    async with start() as rig:
        await rig.start(planner="manual")
        assert await rig.do(typing("Invoice 4711")) == ["done"]
        earlier = await still(rig)
        assert await rig.do(typing(" is paid")) == ["done"]
        sent = await rig.inputs()
        assert await copied(rig, earlier, FIELD) == "Invoice 4711"
        assert await copied(rig, await still(rig), FIELD) == "Invoice 4711 is paid"
        run = await rig.run()
        assert (await rig.inputs(), run["pending"], len(await rig.steps())) == (sent, None, 2)

        await rig.operator.post(f"/ui/runs/{rig.id}/finish")
        await rig.reaches("awaiting_review")
        story = (await rig.operator.get(f"/history/{rig.id}")).text
        links = {name: path for path, name in re.findall(r'href="(/copy/\w+)" aria-label="Copy text: (\w+)"', story)}
        assert await copied(rig, links["Before"], FIELD) == "Invoice 4711"
        assert await copied(rig, links["After"], FIELD) == "Invoice 4711 is paid"


async def test_a_results_picture_is_read_too(start, monkeypatch):
    planner = Planner(monkeypatch)
    async with start(planner=MODEL) as rig:
        await rig.bench.show_dialog("Order 4711 is placed")
        await rig.start(planner="local")
        await planner.asked(1)
        planner.reply(Finished("Done"))
        await rig.reaches("awaiting_review")
        story = (await rig.operator.get(f"/history/{rig.id}")).text
        [path] = re.findall(r'href="(/copy/\w+)" aria-label="Copy text: Screen"', story)
        assert await copied(rig, path, (380, 272, 500, 28)) == "Order 4711 is placed"


@pytest.mark.parametrize("font", ["DejaVuSans", "DejaVuSansMono", "LiberationSerif-Regular"])
async def test_columns_become_tabs_and_nothing_outside_the_box_is_copied(start, font):
    async with start() as rig:
        text = await copied(rig, await still_of(rig, table(font)), (105, 103, 420, 70))
        assert [line.split("\t") for line in text.split("\n")] == TABLE


async def test_no_part_of_a_stored_secret_is_copied_however_the_box_cuts_it(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('bank = "maple river stone"')
    async with start() as rig:
        path = await still_of(rig, drawn((100, 100, "Key: maple river stone"), (100, 130, "User: ada")))
        assert await copied(rig, path, (90, 90, 400, 70)) == "Key: [secret]\nUser: ada"
        assert await copied(rig, path, (145, 100, 40, 20)) == "Key: [secret]"


async def test_doubts_are_marked_and_the_screens_text_stays_text(start):
    async with start() as rig:
        path = await still_of(rig, drawn((100, 100, "Code X7lK9I2mQ"), (100, 200, "</textarea><b>bold</b>")))
        answer = (await mark(rig.operator, path, (90, 95, 400, 30))).text
        assert "OCR was unsure of" in answer
        assert re.search("X7<mark>[lI1]</mark>K9<mark>[lI1]</mark>2mQ", answer)
        assert "<b>" not in (await mark(rig.operator, path, (90, 195, 400, 30))).text
        assert await copied(rig, path, (90, 195, 400, 30)) == "</textarea><b>bold</b>"


async def test_what_cannot_be_copied_says_why(start):
    async def said(box):
        answer = await mark(rig.operator, path, box)
        return answer.status_code, answer.text

    async with start() as rig:
        path = await still_of(rig, table())
        for box, status, words in [
            ((100, 500, 300, 100), 200, "found no text there"),
            ((2000, 100, 10, 10), 422, "outside the 1280x720 screen"),
            ((10**30, 100, 10, 10), 422, "outside the 1280x720 screen"),
            ((100, 100, 0, 10), 422, "at least 1"),
            ((100, "top", 10, 10), 422, "Give a whole number for y"),
        ]:
            code, text = await said(box)
            assert code == status and words in text, text
        for address in ("/copy", path, path.replace("copy", "frames") + "/full"):
            assert (await rig.agent.get(address)).status_code == 403
        assert (await mark(rig.agent, path, FIELD)).status_code == 403

        for number in range(STILLS_KEPT):
            await still_of(rig, drawn((0, 0, str(number))))
        code, text = await said(FIELD)
        assert code == 404 and "no longer has this picture" in text


async def test_a_run_reads_on_while_many_copies_wait(start):
    async def held_up(frame, *rest):
        if frame is slow:
            begun.append(frame)
            await go_on.wait()
        return await real(frame, *rest)

    async with start() as rig:
        slow, begun, go_on, real = table(), [], asyncio.Event(), rig.site.reader._read
        path = await still_of(rig, slow)
        await rig.start(planner="manual")
        with patch.object(rig.site.reader, "_read", held_up):
            copies = asyncio.gather(*(copied(rig, path, (100, 100, 80, 20)) for _ in range(8)))
            await until(lambda: begun)
            assert await rig.do(typing("Still going")) == ["done"]
            assert len(begun) == 1
            go_on.set()
            assert await copies == ["Tenant"] * 8
