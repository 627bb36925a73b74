"""The Nodkey under test, as a process of its own. It may be any version, so none of its code is imported."""

import asyncio
import json
import os
import socket
import sqlite3
import sys
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

START_SECONDS = 90


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    python_path: str = ""

    @classmethod
    def of_source(cls, source=Path(__file__).parents[2]):
        folders = [str(source.absolute() / name) for name in ("companion", "firmware")]
        return cls((sys.executable, "-P", "-m", "nodkey"), os.pathsep.join(folders))

    async def start(self, data_dir, *arguments, **options):
        environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "ORT_DISABLE_TELEMETRY": "1"}
        environment |= {"PYTHONPATH": self.python_path, "NODKEY_DATA_DIR": str(data_dir)}
        return await asyncio.create_subprocess_exec(*self.argv, *arguments, env=environment, **options)

    async def token(self, data_dir, role):
        process = await self.start(data_dir, "token", "create", "--role", role, stdout=asyncio.subprocess.PIPE)
        printed, _ = await process.communicate()
        assert process.returncode == 0, "nodkey could not create a token"
        return printed.decode().strip()


@dataclass(frozen=True)
class Server:
    url: str
    agent_token: str
    operator: httpx2.AsyncClient


@asynccontextmanager
async def serving(command, bench, data_dir, layout, settings=()):
    data_dir.mkdir()
    operator_token, agent_token = [await command.token(data_dir, role) for role in ("operator", "agent")]
    url = _configure(data_dir, bench, layout, settings)
    process = await command.start(data_dir, "serve", stdout=asyncio.subprocess.DEVNULL)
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


def _configure(data_dir, bench, layout, further):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"link.port": bench.port, "server.port": port, **dict(further)}
    settings |= {"capture.kind": "external", "capture.socket": str(bench.capture_socket)}
    (data_dir / "settings.toml").write_text("".join(f"{key} = {json.dumps(settings[key])}\n" for key in settings))
    # A calibration as the first release stored it, which every later one must open.
    with closing(sqlite3.connect(data_dir / "nodkey.sqlite")) as database, database:
        calibration = json.dumps({"target": {"layout": layout}})
        database.execute("INSERT INTO preferences (name, value) VALUES ('calibration', ?)", [calibration])
    return f"http://127.0.0.1:{port}"


async def _ready(operator):
    with suppress(httpx2.TransportError):
        status = (await operator.get("/v1/status")).json()
        return status["connected"] and status["picture"]
    return False
