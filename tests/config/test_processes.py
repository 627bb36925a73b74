"""`serve` and `demo` as processes of their own."""

import asyncio
import html
import re
import socket
from contextlib import closing

import httpx2

from nodkey.access.tokens import Tokens
from nodkey.config.preferences import Calibration, Preferences
from nodkey.config.tables import TargetSettings
from nodkey.core.caller import Role
from nodkey.record.database import Database
from tests import needs
from tests.appliance.conftest import bench  # noqa: F401
from tests.appliance.process import free_port, nodkey, serving
from tests.appliance.rig import until
from tests.appliance.test_process import served
from tests.config.owner import patch, refusal
from tests.record.support import served as served_alone


async def test_a_new_port_applies_in_the_same_process_and_one_that_is_taken_is_refused(bench, tmp_path):  # noqa: F811
    async with served(bench, tmp_path / "data") as (process, rig):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            assert "Cannot listen" in await refusal(rig, {"server": {"port": taken.getsockname()[1]}})
        await patch(rig, {"server": {"port": (port := free_port())}}, 202)
        await bench.press("arm")
        rig.operator.base_url = f"http://127.0.0.1:{port}"
        await until(rig._ready)
        assert process.returncode is None
        checks = html.unescape((await rig.operator.get("/setup/checks")).text)
        assert f"The board answers on {bench.port}" in checks and "A live picture of" in checks
        assert "needs your consent to be sent screenshots" in checks


@needs.real_time
async def test_after_a_power_cut_the_page_is_where_it_was_and_one_tap_mends_it(tmp_path):
    with closing(Database(tmp_path)) as database:
        token = await Tokens(database).create(Role.OPERATOR, "Phone")
    async with served_alone(tmp_path, token) as client:
        address = client.base_url
    good = (path := tmp_path / "settings.toml").read_bytes()
    path.write_bytes(bytes(len(good)))
    async with (
        serving("serve", "--data-dir", tmp_path, ready="Nodkey is at"),
        httpx2.AsyncClient(base_url=address, headers=client.headers, timeout=60, trust_env=False) as phone,
    ):
        assert "settings.toml is damaged" in (await phone.get("/")).text
        await phone.post("/ui/settings/put-back?file=settings.toml")
        assert path.read_bytes() == good and "is damaged" not in (await phone.get("/")).text


@needs.real_time
async def test_beside_the_demo_the_pages_command_runs_and_the_calibration_is_the_demos_own(tmp_path):
    folder = tmp_path / "my data"
    with closing(Database(folder)) as database:
        await (await Preferences.load(database, "demo-builtin")).calibrate(
            Calibration(target=TargetSettings(layout="de"))
        )
        assert (await Preferences.load(database)).calibration is None
    async with serving("demo", "--port", 0, "--data-dir", folder, ready="/pair?code=") as (_, link):
        address = link.partition("/pair")[0]
        async with httpx2.AsyncClient(base_url=address, trust_env=False) as phone:
            command = html.unescape(re.search("<code>(.*)</code>", (await phone.get("/pair")).text)[1])
            shell = await asyncio.create_subprocess_shell(command, cwd="/", stdout=asyncio.subprocess.PIPE)
            code = re.search(rf"{address}/pair\?code=(\S+)", (await shell.communicate())[0].decode())[1]
            await phone.post("/pair", data={"code": code})
            assert "German layout" in (await phone.get("/setup")).text
            assert "an address of its own" in (await phone.get("/setup/settings?at=server")).text
    assert "http://127.0.0.1:8443/pair" in (await nodkey("pair", "--data-dir", folder))[1]
