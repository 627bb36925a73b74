"""Lets a short command use the database, also beside a running server."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from nodkey.record.database import Database

Result = TypeVar("Result")


def with_database(data_dir: Path, work: Callable[[Database], Awaitable[Result]], read_only: bool = False) -> Result:
    async def run() -> Result:
        with closing(Database(data_dir, read_only)) as database:
            return await work(database)

    return asyncio.run(run())
