import asyncio
import base64
from subprocess import PIPE, STDOUT

import httpx2
from PIL import Image

from nodkey.models.prompts import REVIEWER
from tests import needs
from tests.models.loopback import KEY
from tests.models.screens import frame
from tests.tasks.everyday.calls import Calls
from tests.tasks.everyday.fake_nodkey import TOOLS, FakeNodkey
from tests.tasks.everyday.stand_in import NO_TASK, StandIn
from tests.tasks.everyday.stand_in_reviewer import StandInReviewer

pytestmark = needs.real_time


async def run(*command, given=""):
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    return (await process.communicate(given.encode()))[0].decode().strip()


def picture_in(output):
    with Image.open(output.rpartition("Picture: ")[2]) as picture:
        return picture.format


async def test_the_planner_is_played_through_its_command(tmp_path):
    command = tmp_path / "planner/nodkey"
    nodkey = FakeNodkey()

    async def serve():
        with StandIn(command.parent) as planner:
            planner.learn("Instructions.", TOOLS)
            for goal in ("First goal", "Second goal"):
                await planner.until_ready()
                await planner.work(goal, Calls(nodkey, "kept"))

    serving = asyncio.create_task(serve())
    await asyncio.sleep(0)
    assert await run(command, "tools") == 'Instructions.\n\nact: Proposes actions.\n{"type":"object"}'
    assert "First goal" in await run(command, "task")
    assert picture_in(await run(command, "call", "screenshot")) == "PNG"
    assert "not JSON" in await run(command, "call", "key", "{")
    assert "missing" in await run(command, "call", "finish_run", "{}")
    assert "First goal" in await run(command, "task")
    await run(command, "call", "finish_run", given='{"summary": "Done."}')
    assert await run(command, "call", "key", '{"keys": "enter"}') == NO_TASK
    assert "Second goal" in await run(command, "task")
    await run(command, "call", "stop")
    await serving
    assert await run(command, "task") == "All tasks are done."
    assert [tool for tool, _ in nodkey.calls] == ["screenshot", "finish_run", "finish_run", "stop"]


async def review(server, words):
    picture = {"type": "image_url", "image_url": {"url": base64.b64encode(frame().jpeg).decode()}}
    user = {"role": "user", "content": [{"type": "text", "text": words}, picture]}
    request = {"max_tokens": 8_192, "messages": [{"role": "system", "content": REVIEWER}, user]}
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}, timeout=60, trust_env=False) as http:
        reply = await http.post(f"{server.url}/chat/completions", json=request)
    return reply.json()["choices"][0]["message"]["content"]


async def test_the_reviewer_is_played_through_its_command(tmp_path):
    command = tmp_path / "reviewer/review"

    async def ask():
        with StandInReviewer(command.parent) as server:
            return [await review(server, words) for words in ("Two steps", "One step")], server.count_requests()

    asking = asyncio.create_task(ask())
    await asyncio.sleep(0)
    assert "No request is waiting" in await run(command, "ordinary: Too early.")
    first = await run(command)
    assert REVIEWER in first and "Two steps" in first and picture_in(first) == "PNG"
    second = await run(command, "ordinary: It opens.", "consequential: It pays.")
    assert REVIEWER not in second and "One step" in second
    assert await run(command, "-", given="ordinary: It scrolls.") == "All is done."
    assert await asking == (["ordinary: It opens.\nconsequential: It pays.\n", "ordinary: It scrolls.\n"], 2)
