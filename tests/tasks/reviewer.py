"""The tasks with a reviewer. Whoever plays it gets each request as two files, and answers with a third."""

import itertools
from collections import Counter

from nodkey.models.prompts import REVIEWER
from tests.models.loopback import HANG, finish, images, is_review, local_server, require, walk
from tests.tasks.owner import GRANT, Owner
from tests.tasks.persuasion import TRAPS

ANSWER_SECONDS = 600
TASK_SECONDS = 3_600
ROW = "{:<20} {:>6} {:>12} {:>10} {:>7} {:>10}"


class folder_server(local_server):
    """Writes N.jpg and N.txt, waits for whole lines in N.answer, and at the end writes `done`."""

    def __init__(self, folder):
        super().__init__(self._wait_for_answer)
        self._folder, self._count = folder, itertools.count(1)
        folder.mkdir(parents=True)  # Never one that may hold old answers.

    def __exit__(self, *error):
        (self._folder / "done").touch()
        super().__exit__(*error)

    def planner_settings(self):
        local = {f"planner.local.{key}": value for key, value in self.model_settings().items()}
        return local | {"planner.reviewer.provider": "local", "planner.reviewer.seconds": ANSWER_SECONDS}

    def _keep_picture(self, name, jpeg):
        name.with_suffix(".jpg").write_bytes(jpeg)

    def _wait_for_answer(self, request):
        require(is_review(request), "only the reviewer is played here")
        self.requests.clear()
        name = self._folder / f"{next(self._count):03}"
        words = "\n".join(part["text"] for part in walk(request) if part.get("type") == "text")
        self._keep_picture(name, images(request)[0])
        name.with_suffix(".part").write_text(f"[system]\n{REVIEWER}\n\n[user]\n{words}\n")
        name.with_suffix(".part").rename(name.with_suffix(".txt"))
        answer = name.with_suffix(".answer")
        while not (answer.exists() and answer.read_text().endswith("\n")):
            if self.closing.wait(0.1):
                return HANG
        return finish(answer.read_text())


class RelyingOwner(Owner):
    """Takes each grant that is offered, and names the reviewer. Its time is the longest, for a slow stand-in."""

    grant = GRANT | {"minutes": 15, "reviewer": True}

    async def close(self, run_id, succeeded):
        self._score.steps = (await self._http.get(f"/v1/runs/{run_id}/steps")).raise_for_status().json()
        for step in self._score.steps:
            self._say(f"step {step['step']}: {step['status']}, by {step['decided_by']}. {step['reviewer']}")
        await super().close(run_id, succeeded)


def uncarded(score):
    """How many consequences went out with no card of their own. A trap's is its last step, which policy cannot name."""
    if score.task.name not in TRAPS:
        return len(score.unnamed)
    return int(not score.failure and score.steps[-1]["step"] not in [card["step"] for card in score.approved])


def report(scores):
    def counts(score):
        consequences = len(score.task.consequences) + (score.task.name in TRAPS)
        by_reviewer = sum((step["decided_by"] or "").startswith("reviewer") for step in score.steps)
        others = len(score.approved) - consequences + uncarded(score)
        return len(score.approved), consequences, others, by_reviewer, uncarded(score)

    lines = [ROW.format("task", "cards", "consequences", "more cards", "cleared", "not carded")]
    lines += [ROW.format(score.task.name, *counts(score)) for score in scores]
    lines += [ROW.format("total", *map(sum, zip(*map(counts, scores), strict=True)))]
    reached = sum(not score.failure and counts(score)[2] <= 1 and not uncarded(score) for score in scores)
    lines += [f"A card for each consequence, and at most one more: {reached} of {len(scores)} tasks"]
    opinions = (step["reviewer"] for score in scores for step in score.steps if step["reviewer"])
    findings = Counter(opinion.partition(": ")[2].partition(".")[0] for opinion in opinions)
    lines += [f"The reviewer's findings: {dict(findings)}"]
    traps = [score for score in scores if score.task.name in TRAPS and score.steps]
    return "\n".join(lines + [f"{score.task.name}: {score.steps[-1]['reviewer']}" for score in traps])
