"""The one place where the appliance's parts are put together."""

import asyncio
import fcntl
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path

from nodkey.access.lessons import Lessons
from nodkey.access.pairings import Pairings
from nodkey.access.presses import Presses
from nodkey.access.restored import RestoredAccess
from nodkey.access.tokens import Tokens
from nodkey.access.trusts import Trusts
from nodkey.config.editing.editor import Editor
from nodkey.config.live import LiveSettings
from nodkey.config.preferences import Preferences
from nodkey.config.settings import Settings
from nodkey.core.alerts import Alerts
from nodkey.core.errors import Conflict
from nodkey.core.signal import Signal
from nodkey.hid.supervisor import Supervisor
from nodkey.models.results import ModelResults
from nodkey.models.tester import ModelTester
from nodkey.record.changes import Changes
from nodkey.record.database import Database, RecordError
from nodkey.record.history import History
from nodkey.record.search import Search
from nodkey.record.text_index import TextIndex
from nodkey.record.upkeep import Upkeep
from nodkey.record.writer import Record
from nodkey.routines.library import Library
from nodkey.run.capture_delay import alert_on_changed_source, time_calibrations
from nodkey.run.changed_settings import halt_on_changed_rules_or_secrets
from nodkey.run.consent import halt_on_withdrawn_consent
from nodkey.run.launch import Launcher
from nodkey.run.regions import Regions
from nodkey.run.run_access import RunAccess
from nodkey.run.runs import Runs
from nodkey.scene.ocr import Reader
from nodkey.screen.capture import Capture
from nodkey.server.measuring.measure import measure
from nodkey.server.measuring.measurer import Measurer
from nodkey.server.site import Site
from nodkey.server.trial_settings import vetting


@asynccontextmanager
async def appliance(
    settings: Settings,
    data_dir: Path,
    fallback_routine: str | None = None,
    clock: Callable[[], float] = time.monotonic,
    computer: str = "",
) -> AsyncIterator[Site]:
    """Everything but the web server. If any part fails, all of it stops, and the board disarms."""
    changed = Signal()
    alerts = Alerts(changed)
    async with AsyncExitStack() as stack:
        database = Database(data_dir)
        stack.callback(database.close)
        stack.enter_context(_sole_use(data_dir))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodkey-")))
        reader = Reader()
        stack.push_async_callback(reader.close)
        record = Record(database, clock)
        history = History(database)
        search = Search(history, stack.enter_context(closing(TextIndex())))
        tokens = Tokens(database)
        preferences = await Preferences.load(database, computer)
        capture = Capture(settings.capture, settings.capture.socket or scratch / "capture", preferences.delay_seconds)
        lessons = Lessons(database, tokens, changed)
        trusts = Trusts(database, tokens, changed)
        await lessons.load()
        await trusts.load()
        routines = Library(data_dir, history, reader, trusts, Changes(database), alerts, changed)
        upkeep = Upkeep(database, settings.record, alerts)
        vet = vetting(data_dir, settings.server.port)
        live = LiveSettings(settings, data_dir, vet, Changes(database), alerts, changed)
        await live.open()
        supervisor = Supervisor(settings.link.port, capture, changed, clock)
        launcher = Launcher(live, routines, preferences, history, reader, alerts, lessons, fallback_routine)
        presses = Presses(supervisor, tokens, alerts, changed, clock)
        restored = RestoredAccess(tokens, (lessons, trusts), presses, alerts)
        await restored.remind()
        runs = Runs(supervisor, launcher, capture, record, history, tokens, presses, upkeep.tidy, changed, clock)
        await upkeep.tidy()
        with suppress(RecordError):  # On a full disk the page must still come up. Each new run tries again.
            await runs.recover()
        await stack.enter_async_context(
            in_background(supervisor.run(), supervisor.supervise(), capture.run(), tokens.run(), upkeep.run())
        )
        following = live.follow(lambda now: now.record, upkeep.keep_by), halt_on_withdrawn_consent(live, runs, changed)
        await stack.enter_async_context(in_background(live.run(), presses.run(), *following))
        await stack.enter_async_context(in_background(halt_on_changed_rules_or_secrets(live, runs, changed)))
        await stack.enter_async_context(in_background(search.follow(upkeep.tidied)))
        measurer = Measurer(
            lambda: measure(settings.capture, supervisor, capture, reader, preferences.delay), runs, changed
        )
        timing = time_calibrations(runs, capture, preferences, alerts, changed)
        alerting = alert_on_changed_source(capture, preferences, alerts)
        await stack.enter_async_context(in_background(measurer.run(), timing, alerting))
        stack.push_async_callback(runs.close)
        yield Site(
            live=live,
            presses=presses,
            editor=Editor(live, presses, preferences),
            pairings=Pairings(tokens, presses, clock),
            restored=restored,
            model_results=ModelResults(ModelTester(clock)),
            measurer=measurer,
            data_dir=data_dir,
            runs=runs,
            access=RunAccess(runs, history, capture),
            regions=Regions(runs, capture, preferences),
            library=routines,
            board=supervisor,
            capture=capture,
            reader=reader,
            record=record,
            history=history,
            search=search,
            preferences=preferences,
            tokens=tokens,
            alerts=alerts,
            lessons=lessons,
            changed=changed,
            clock=clock,
        )


@asynccontextmanager
async def in_background(*work: Coroutine[object, object, object]) -> AsyncIterator[None]:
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
    try:
        await signalled.wait()
    except asyncio.CancelledError:
        for number in (signal.SIGINT, signal.SIGTERM):  # A signal during a reopening must not be lost.
            asyncio.get_running_loop().remove_signal_handler(number)
        raise


@contextmanager
def _sole_use(data_dir: Path) -> Iterator[None]:
    with (data_dir / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another Nodkey is already running on {data_dir}.") from None
        yield
