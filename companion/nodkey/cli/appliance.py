"""The one place where the appliance's parts are put together."""

import asyncio
import fcntl
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

from nodkey.alerts import Alerts
from nodkey.errors import Conflict
from nodkey.link import Link
from nodkey.policy.rules import load_policy
from nodkey.record.database import Database
from nodkey.record.history import History
from nodkey.record.preferences import Preferences
from nodkey.record.tokens import Tokens
from nodkey.record.upkeep import prune
from nodkey.record.writer import Record
from nodkey.run.control import Control
from nodkey.run.launch import Launcher
from nodkey.run.parts import Parts
from nodkey.run.supervisor import Supervisor
from nodkey.screen.capture import Capture
from nodkey.screen.ocr import Reader
from nodkey.server.site import Site
from nodkey.settings.config import Settings
from nodkey.settings.secrets import Secrets


@asynccontextmanager
async def appliance(
    settings: Settings, data_dir: Path, fallback_routine: str | None = None, clock: Callable[[], float] = time.monotonic
) -> AsyncIterator[Site]:
    """Everything but the web server. If any part fails, all of it stops, and the board disarms."""
    load_policy(data_dir), Secrets.load(data_dir)  # A fault in either is better told now than at the first run.
    async with AsyncExitStack() as stack:
        database = Database(data_dir)
        stack.callback(database.close)
        stack.enter_context(_sole_use(data_dir))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodkey-")))
        parts = Parts(
            settings=settings,
            link=Link(settings.link.port),
            capture=Capture(settings.capture, settings.capture.socket or scratch / "capture"),
            reader=Reader(),
            database=database,
            record=Record(database, clock),
            history=History(database),
            preferences=await Preferences.load(database),
            clock=clock,
        )
        stack.push_async_callback(parts.reader.close)
        control = Control(parts, Launcher(parts, fallback_routine))
        await prune(database, settings.record, time.time())
        await control.recover()
        await stack.enter_async_context(
            beside(parts.link.run(), parts.capture.run(), Supervisor(parts, lambda: control.run).run())
        )
        stack.push_async_callback(control.close)
        yield Site(control, Tokens(database), Alerts(parts.changed))


@asynccontextmanager
async def beside(*work: Coroutine[object, object, object]) -> AsyncIterator[None]:
    """Runs these for as long as the block does. A failure in one ends the block."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__


async def until_signalled() -> None:
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await signalled.wait()


@contextmanager
def _sole_use(data_dir: Path) -> Iterator[None]:
    with (data_dir / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another Nodkey is already running on {data_dir}.") from None
        yield
