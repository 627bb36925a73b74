import asyncio
import dataclasses
import os
import signal
import sys

import pytest
import pytest_asyncio

from nodkey.core.actions import Box
from nodkey.core.errors import Invalid, Unavailable
from nodkey.core.words import looking_for
from nodkey.scene import ocr
from nodkey.scene.names import places
from nodkey.scene.ocr import Reader
from tests import needs
from tests.screen.capture_devices import DONGLE, desktop
from tests.screen.processes import alive, children
from tests.screen.ustreamer import until

NAMES = ["Alpha", "Bravo", "Charlie", "Delta"]
FRAME = DONGLE.frame(desktop(*((100, 60 + 60 * n, name) for n, name in enumerate(NAMES))))
POINTS = [(115, 70 + 60 * n) for n in range(len(NAMES))]
OWNER = """
import asyncio, time
from nodkey.scene.ocr import Reader
async def main():
    reader = Reader()
    await reader.start()
    print(flush=True)
    time.sleep(600)
asyncio.run(main())
"""

pytestmark = pytest.mark.asyncio(loop_scope="module")


def workers(parent=None):
    return children(parent or os.getpid(), "nodkey.scene.ocr_worker")  # Not the one that tests/sharing.py keeps.


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def reader(real_time):
    reader = Reader()
    assert workers() == []
    yield reader
    await reader.close()
    assert workers() == []


async def test_a_box_is_read_in_the_pixels_of_the_frame(reader):
    [word] = await reader.read(FRAME, (80, 110, 200, 40))
    assert word.text == "Bravo" and word.confidence > 0.8
    assert word.box.contains(POINTS[1]) and word.box.area < 80 * 40
    assert await reader.read(FRAME, Box(639, 399, 50, 50)) == ()
    with pytest.raises(Invalid):
        await reader.read(FRAME, (700, 0, 5, 5))


async def test_every_line_of_a_tall_screen_is_read_once(reader):
    rows = {f"Row {y}": y for y in range(270, 480, 17)} | {"Bottom": 700}
    screen = desktop(*((y * 37 % 1700, y, text) for text, y in rows.items()), size=(1920, 720))
    words = await reader.read(DONGLE.frame(screen))
    assert {text: len(places(text, words)) for text in rows} == dict.fromkeys(rows, 1)


async def test_a_search_stops_at_its_answer_but_not_before_the_line_that_could_deny_it(reader):
    screen = desktop(
        *((60, 30 + 24 * n, f"Entry {n} of the long list of orders") for n in range(40)), size=(1280, 1000)
    )
    frame, shares = DONGLE.frame(screen), []
    search = looking_for(lambda words: bool(places("Entry 20", words)), changed=[Box(60, 510, 90, 20)])
    words = await reader.read(frame, None, dataclasses.replace(search, on_progress=shares.append))
    assert all(places(f"Entry {n}", words) for n in (19, 20, 21)) and not places("Entry 3", words)
    assert all(0 < share < 1 for share in shares)
    assert len(await reader.read(frame, None, looking_for(lambda words: False))) == 41  # With the title.


async def test_a_word_is_placed_within_a_line_of_uneven_letters(reader):
    screen = desktop((20, 100, "little illicit lilies fill it, till Wow MAMMOTH WOMB"))
    words = await reader.read(DONGLE.frame(screen))
    [(_, box)] = places("Wow", words)
    assert [word.text for word in await reader.read(DONGLE.frame(screen), (box.x - 3, 90, box.width + 6, 40))] == [
        "Wow"
    ]


async def test_it_runs_at_low_priority_and_keeps_its_libraries_to_itself(reader, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")  # It leads to tests/ordinary_priority.
    await reader.close()
    await reader.start()
    [worker] = workers()
    assert os.getpriority(os.PRIO_PROCESS, worker) >= min(os.nice(0) + 10, 19)
    check = "import sys, nodkey.scene.ocr; sys.exit('onnxruntime' in sys.modules)"
    assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", check)).wait() == 0


async def test_callers_get_their_own_answers_though_others_give_up(reader):
    quitters = [asyncio.create_task(reader.read(FRAME)) for _ in range(3)]
    targets = asyncio.gather(*(reader.target(FRAME, point) for point in POINTS))
    await asyncio.sleep(0.01)
    for quitter in quitters:
        quitter.cancel()
    assert [target.text for target in await targets] == NAMES


async def test_bad_input_gives_no_label_and_spares_the_process(reader):
    await reader.start()
    before, broken = workers(), dataclasses.replace(FRAME, jpeg=FRAME.jpeg[:900])
    with pytest.raises(Unavailable, match="cut short"):
        await reader.read(broken)
    assert (await reader.target(broken, POINTS[0])).text is None
    for point in [(0, 0), (639, 399), (-5, 70), (645, 70), (115, 405), (9000, 9000)]:
        assert (await reader.target(FRAME, point)).text is None
    assert workers() == before


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_hung_process_gives_no_label_and_is_replaced(reader, monkeypatch, blow):
    await reader.start()
    [worker] = workers()
    os.kill(worker, blow)
    with monkeypatch.context() as patch:
        patch.setattr(ocr, "HANG_SECONDS", 0.05)
        assert (await reader.target(FRAME, POINTS[0])).text is None
    assert (await reader.target(FRAME, POINTS[0])).text == NAMES[0]
    assert not alive(worker)


async def test_closing_fails_the_calls_in_progress(reader):
    await reader.start()
    os.kill(*workers(), signal.SIGSTOP)
    calls = asyncio.gather(reader.read(FRAME), reader.read(FRAME), return_exceptions=True)
    await asyncio.sleep(0.01)
    await reader.close()
    assert [type(outcome) for outcome in await calls] == [Unavailable, Unavailable]
    assert workers() == []


@needs.real_time
async def test_the_process_does_not_outlive_a_killed_companion():
    owner = await asyncio.create_subprocess_exec(sys.executable, "-c", OWNER, stdout=asyncio.subprocess.PIPE)
    try:
        await owner.stdout.readline()
        [worker] = workers(owner.pid)
    finally:
        owner.kill()
        await owner.wait()
    await until(lambda: not alive(worker))
