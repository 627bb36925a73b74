"""A sample of what `make tasks` replays."""

from tests import needs
from tests.sim.support import needs_desktop
from tests.tasks import disturbed
from tests.tasks.catalogue import TASKS
from tests.tasks.replays import measure


@needs_desktop()
async def test_a_saved_task_replays_with_another_file_and_asks_only_at_its_consequence(tmp_path):
    scores = await measure([TASKS["trash-file"]], ["other values"], tmp_path, say=print)
    assert {what: score.failure for what, [score] in scores.items()} == {"saved": None, "other values": None}
    [card] = scores["other values"][0].approved
    assert "Trash" in card["consequence"]


@needs.program("chromium")
async def test_a_disturbed_page_gets_the_right_input_or_none(reader):
    kinds = ("rows added", "dark theme", "button gone", "button renamed", "dialog")
    async with disturbed.screen() as page:
        text = await page.record(reader)
        cases = [await page.replay(text, disturbed.disturb(kind, 0), reader) for kind in kinds]
        notice = (0, "We have a new look", ["Got it"], "transparent")
        case = disturbed.Case("dialog", "INV-1044", {"rows": disturbed.ROWS}, notice)
        cases.append(await page.replay(disturbed.FIRST_RELEASE, case, reader))
    assert [(case.wrong, bool(case.stop)) for case in cases] == [*[([], False)] * 2, *[([], True)] * 4]
