"""A task's files, from the request to the planner and the record."""

import asyncio
import base64
import io
import json
import zipfile

import pytest
from PIL import Image, ImageDraw, ImageFont

from nodkey.run import file_intake, file_record
from nodkey.run.file_intake import MAX_CHARACTERS, MAX_FILES
from tests.models.loopback import claude_server, finish, images, is_review, key, turn
from tests.screen.test_photos import saved

NOTE = "Rechnung für Zoë <b>4711</b>"


def file(name, content):
    return {
        "name": name,
        "content": base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode(),
    }


def receipt(*lines):
    paper = Image.new("RGB", (600, 800), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(paper).text((40, 100 + 200 * number), line, "black", ImageFont.load_default(40))
    return saved(paper, "PNG")


def workbook(**worksheets):
    def table(name, rows):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    spaces = (
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    tables = "".join(table(*each) for each in worksheets.items())
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {' '.join(spaces)}>{body}</office:document-content>")
    return content.getvalue()


def texts(request):
    """What the text files of a request to Claude hold."""
    blocks = [block.get("text", "") for block in request["messages"][0]["content"]]
    return [json.loads(block.split("\n")[1]) for block in blocks if "holds this text" in block]


async def file_events(rig):
    await rig.site.runs.recorded()
    return [event for event in await rig.site.history.events(rig.id) if event.kind == "file"]


async def test_files_reach_the_planner_and_the_record_and_nobody_else(start):
    script = iter([turn(key("F5")), finish()])
    book = workbook(May=[["Rents"], ["Flat", "Rent"], ["007", "12,50"]], June=[["Flat"], ["008"]])
    files = [file("<i>note.txt", NOTE.encode("utf-16")), file("rents.ods", book), file("till.png", receipt("Total"))]
    with claude_server(
        lambda request: finish("1. ordinary: Reloads.") if is_review(request) else next(script)
    ) as server:
        planner = server.settings().model_dump() | {"reviewer": {"provider": "claude"}}
        async with start(planner=planner) as rig:
            await rig.start(planner="claude", files=files)
            await rig.approve()
            await rig.reaches("awaiting_review")
            first, review, _ = server.requests
            assert texts(first) == [NOTE, "Worksheet May:\nRents\nFlat\tRent\n007\t12,50\n\nWorksheet June:\nFlat\n008"]
            assert is_review(review) and len(images(review)) == 1 and "4711</b>" not in json.dumps(review)
            assert "note.txt" not in json.dumps([review, await rig.status()])
            assert "till.png" in (await rig.operator.get("/")).text  # An owner reads the task before she presses ARM.
            assert (await rig.agent.get(rig.path)).status_code == 403

            photo = f"/frames/{(await file_events(rig))[2].frame}/full"
            assert (await rig.operator.get(photo)).content == images(first)[0]
            page, export = [(await rig.operator.get(f"/history/{rig.id}{end}")).text for end in ("", "/export.html")]
            for told in page, export:
                assert "&lt;i&gt;note.txt" in told and "Zoë &lt;b&gt;4711" in told and "till.png" in told
            assert photo in page and base64.b64encode(images(first)[0]).decode() in export
            for path in photo, f"{rig.path}/events", f"/history/{rig.id}/export.jsonl":
                assert (await rig.agent.get(path)).status_code == 403
    assert server.violations == []


async def test_what_cannot_be_given_whole_is_refused_with_the_cause(start):
    half = "x" * (MAX_CHARACTERS // 2)
    refusals = {
        "“scan.pdf”: Nodkey cannot read a PDF": [file("scan.pdf", "%PDF-1.7 text")],
        "cannot read HEIC": [file("IMG_1.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")],
        "“letter.docx”: A task takes text": [file("letter.docx", workbook())],
        "“scan.tiff”: The file is not text": [file("scan.tiff", saved(Image.effect_noise((99, 99), 50), "TIFF"))],
        "damaged or cut short": [file("till.png", receipt("Total")[:-200])],
        "save it again in UTF-8": [file("a.txt", "Dvořák".encode("cp1250"))],
        "It is empty": [file("a.txt", " \n")],
        "“c”: A task's files may hold 100,000 characters": [file("a", half), file("b", half), file("c", "x")],
        "at most 10 files": [file("a", "x")] * (MAX_FILES + 1),
        "not base64": [{"name": "a", "content": "?"}],
    }
    with claude_server([]) as server:
        async with start(planner=server.settings()) as rig:
            for why, files in refusals.items():
                response = await rig.operator.post("/v1/runs", json={"task": "Enter it", "files": files})
                assert response.status_code == 422 and why in response.json()["error"]["message"], response.text
            for kind in {"planner": "manual"}, {"planner": "external"}, {"routine": "any"}:
                response = await rig.operator.post("/v1/runs", json={"task": "It", "files": [file("a", "x")], **kind})
                assert response.status_code == 422 and "Only a model reads files" in response.text
            assert (await rig.operator.get("/v1/runs")).json()["runs"] == []


async def test_the_files_have_one_deadline(start, monkeypatch):
    monkeypatch.setattr(file_intake, "MAX_SECONDS", 0)
    monkeypatch.setattr(file_intake, "_content", lambda file, room: asyncio.Event().wait())
    with claude_server([]) as server:
        async with start(planner=server.settings()) as rig:
            response = await rig.operator.post("/v1/runs", json={"task": "It", "files": [file("a", "x")]})
            assert response.status_code == 422 and "Send fewer or smaller" in response.text


async def test_no_file_leaves_without_consent(start):
    with claude_server([]) as server:
        async with start(planner=server.settings().model_copy(update={"consent_to_send_screenshots": False})) as rig:
            response = await rig.operator.post("/v1/runs", json={"task": "It", "files": [file("a", "x")]})
            assert response.status_code == 409 and "screenshots and a task's files" in response.text


async def test_a_stored_secret_is_taken_out_of_a_name_a_text_and_a_picture(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('bank = "Marzipan4711"')
    files = [file("Marzipan4711.txt", "Log in: marzipan4711"), file("a.png", receipt("Marzipan4711", "Total 12.50"))]
    with claude_server([finish()]) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(planner="claude", files=files)
            await rig.reaches("awaiting_review")
            text, photo = await file_events(rig)
            assert text.data == {"name": "[secret].txt", "content": "Log in: [secret]"}
            kept = await rig.site.history.frame(photo.frame)
            assert "“a.png” looks like a stored secret" in rig.site.alerts.shown["file"]
    [request] = server.requests
    assert texts(request) == ["Log in: [secret]"] and "Marzipan" not in json.dumps(request)
    paper = Image.open(io.BytesIO(kept.jpeg)).convert("L")
    assert images(request)[0] == kept.jpeg and paper.crop((45, 112, 270, 138)).getextrema()[1] < 30
    assert paper.crop((45, 312, 220, 338)).getextrema()[1] > 225


async def test_an_agent_reads_its_own_file_back_as_it_wrote_it_and_the_model_does_not(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('bank = "Marzipan4711"')
    with claude_server([finish()]) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(rig.agent, planner="claude", files=[file("guesses", "Nougat1 Marzipan4711")])
            await rig.reaches("awaiting_review")
            assert (await file_events(rig))[0].data["content"] == "Nougat1 Marzipan4711"
    assert texts(server.requests[0]) == ["Nougat1 [secret]"]


@pytest.mark.parametrize("lost", [None, "picture", "event"])
async def test_a_continued_run_gets_all_of_its_files_again_or_does_not_go_on(start, tmp_path, monkeypatch, lost):
    if lost == "event":
        events_of = file_record.events_of
        monkeypatch.setattr(file_record, "events_of", lambda files: events_of(files[:1]))
    with claude_server([turn(key("F5")), finish()]) as server:
        async with start(planner=server.settings()) as first:
            await first.start(planner="claude", files=[file("note.txt", NOTE), file("till.png", receipt("Total"))])
            await first.card()
            digest = (await file_events(first))[-1].frame
        if lost == "picture":
            next(tmp_path.glob(f"data/frames/*/{digest}.jpg")).unlink()
        async with start(planner=server.settings()) as rig:
            rig.follow(first.id)
            response = await rig.operator.post(f"{rig.path}/resume")
            if lost:
                assert response.status_code == 409 and "A file of that run is missing" in response.text
                return
            await rig.arm()
            await rig.reaches("awaiting_review")
            assert len(await file_events(rig)) == 2
    before, after = server.requests
    assert after["messages"][0] == before["messages"][0] and texts(after) == [NOTE]


async def test_an_agent_cannot_go_on_sending_files_with_no_press_of_arm(start):
    async def send(count, content="x"):
        response = await rig.agent.post("/v1/runs", json={"task": "Look", "files": [file("a", content)] * count})
        await rig.operator.post("/v1/stop")
        return "started" if response.is_success else response.json()["error"]["code"]

    with claude_server(lambda request: finish()) as server:
        async with start(planner=server.settings()) as rig:
            assert await send(1, bytes(2**20)) == "too_large"
            assert [await send(count) for count in (10, 10, 1, 0)] == [
                "started",
                "started",
                "too_many_files",
                "started",
            ]
            await rig.start()
            await rig.operator.post("/v1/stop")
            assert [await send(10, "%PDF-") for _ in range(3)] == ["invalid", "invalid", "too_many_files"]
