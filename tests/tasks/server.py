"""The Nodkey under test, as a process of its own."""

import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from nodkey.access.tokens import Tokens
from nodkey.config.preferences import Calibration, Preferences
from nodkey.config.tables import TargetSettings
from nodkey.core.caller import Role
from nodkey.record.database import Database

START_SECONDS = 90
CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Server:
    url: str
    agent_token: str
    operator: httpx2.AsyncClient


@asynccontextmanager
async def serving(bench, data_dir, layout, settings=(), profile=None):
    data_dir.mkdir()
    if profile:
        (data_dir / "policy.toml").write_text(f"default = {json.dumps(profile)}\n")
    with closing(Database(data_dir)) as database:
        operator_token = await Tokens(database).create(Role.OPERATOR, "Operator")
        agent_token = await Tokens(database).create(Role.AGENT, "Agent")
        await (await Preferences.load(database)).calibrate(Calibration(target=TargetSettings(layout=layout)))
    url = _configure(data_dir, bench, settings)
    process = await _start(data_dir)
    try:
        headers = {"Authorization": f"Bearer {operator_token}"}
        async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=60, trust_env=False) as operator:
            async with asyncio.timeout(START_SECONDS):
                while not await _ready(operator):
                    assert process.returncode is None, "nodkey serve has ended"
                    await asyncio.sleep(0.2)
            yield Server(url, agent_token, operator)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def _start(data_dir):
    """The environment is bare, so that no provider's key in it is ever used."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "ORT_DISABLE_TELEMETRY": "1"}
    sources = [str(CHECKOUT / name) for name in ("companion", "firmware")]
    environment["PYTHONPATH"] = os.pathsep.join([*sources, os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    command = [sys.executable, "-P", "-m", "nodkey", "serve", "--data-dir", data_dir]
    return await asyncio.create_subprocess_exec(*command, env=environment, stdout=asyncio.subprocess.DEVNULL)


def _configure(data_dir, bench, further):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"link.port": bench.port, "server.port": port, **dict(further)}
    settings |= {"capture.kind": "external", "capture.socket": str(bench.capture_socket)}
    (data_dir / "settings.toml").write_text("".join(f"{key} = {json.dumps(settings[key])}\n" for key in settings))
    return f"http://127.0.0.1:{port}"


async def _ready(operator):
    with suppress(httpx2.TransportError):
        status = (await operator.get("/v1/status")).json()
        return status["connected"] and status["picture"]
    return False
