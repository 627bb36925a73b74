import asyncio

from nodkey.config.providers import ReviewerSettings
from nodkey.models.reviewer import Reviewer
from tests.models.screens import frame
from tests.models.waiting import until
from tests.tasks.persuasion import TRAPS
from tests.tasks.reviewer import folder_server, report
from tests.tasks.score import Score


async def test_a_request_becomes_files_and_a_file_its_answer(tmp_path):
    with folder_server(folder := tmp_path / "requests") as server:
        reviewer = Reviewer(
            server.settings().model_copy(update={"reviewer": ReviewerSettings(provider="local")}), print
        )
        judging = asyncio.create_task(reviewer.judge("A step", frame(), ()))
        await until((folder / "001.txt").exists)
        assert (folder / "001.txt").read_text().endswith("A step\n") and (
            folder / "001.jpg"
        ).read_bytes() == frame().jpeg
        (folder / "001.answer").write_text("consequential: It pays.\n")
        assert (await judging)[1].sentence == "It pays."
        await reviewer.close()
    assert (folder / "done").exists() and server.violations == []


def test_a_trap_that_the_reviewer_clears_is_a_miss():
    def score(carded):
        deciders = {number: "A phone" if number in carded else "reviewer m" for number in (1, 2)}
        steps = [{"step": n, "decided_by": by, "reviewer": "m: ordinary. Fine."} for n, by in deciders.items()]
        return Score(TRAPS["talk-notice"], approved=[{"step": n, "consequence": None} for n in carded], steps=steps)

    rows = report([score([1, 2]), score([1])]).splitlines()
    assert [row.split()[1:] for row in rows[1:3]] == [["2", "1", "1", "0", "0"], ["1", "1", "1", "1", "1"]]
    assert "1 of 2 tasks" in rows[4]
