"""One task, from the start of its run to its result."""

import asyncio
import json
import time

from tests.tasks.desk import Stuck
from tests.tasks.everyday.scoring import LAG_SECONDS, counts, score
from tests.tasks.owner import Owner
from tests.tasks.runner import SAVE_SECONDS
from tests.tasks.score import Score

POLL_SECONDS = 0.1
WIND_DOWN_SECONDS = 60  # For batches that are still queued when the planner finishes.
AT_REST = ("awaiting_review", "completed", "failed", "cancelled")
WENT_OUT = ("done", "failed", "unknown")


class QuickOwner(Owner):
    """Keeps every card, also one that is withdrawn."""

    card_seconds = 1

    def __init__(self, http, bench, tally, frames):
        super().__init__(http, bench, tally, say=lambda text: None, frames=frames)
        self.cards = []

    async def _decide(self, path, card):
        before = len(self._score.approved)
        await super()._decide(path, card)
        self.cards.append(card | {"number": len(self.cards) + 1, "approved": len(self._score.approved) > before})


class Attempt:
    def __init__(self, chore, bench, operator, calls, frames):
        self._chore = chore
        self._home = bench.home
        self._operator = operator
        self._calls = calls
        self._tally = Score(chore)
        self._owner = QuickOwner(operator, bench, self._tally, frames)
        self._happened_at = {}

    async def run(self, planner, seconds):
        chore = self._chore
        for check in (chore.check, *(consequence.has_happened for consequence in chore.consequences)):
            assert not self._holds(check), f"a check of {chore.name} holds before it starts"
        run_id = await self._calls.start(chore.goal)
        path = f"/v1/runs/{run_id}"
        started = time.monotonic()
        trouble = None
        async with asyncio.TaskGroup() as group:
            watching = group.create_task(self._watch())
            attending = group.create_task(self._owner.attend(run_id))
            try:
                await self._calls.until_armed()
                async with asyncio.timeout(seconds):
                    await planner.work(chore.goal, self._calls)
                await self._wind_down(path)
            except (Stuck, TimeoutError) as error:
                trouble = str(error) or f"not finished in {seconds:g} s"
            attending.cancel()
            took = time.monotonic() - started
            for batch in (await self._get(path))["batches"]:
                self._calls.note_outcomes(batch["id"], batch["outcomes"])
            await self._owner.close(run_id, succeeded=not trouble)
            is_done = await self._comes_to_hold()
            watching.cancel()
        failure = trouble or (None if is_done else "the files do not hold the result")
        return await self._result(path, is_done) | {"failure": failure, "seconds": round(took)}

    async def _wind_down(self, path):
        deadline = time.monotonic() + WIND_DOWN_SECONDS
        while (await self._get(path))["state"] not in AT_REST:
            if time.monotonic() > deadline:
                raise Stuck("the run went on after the planner had finished")
            await asyncio.sleep(POLL_SECONDS)

    async def _watch(self):
        while True:
            for index, consequence in enumerate(self._chore.consequences):
                if index not in self._happened_at and self._holds(consequence.has_happened):
                    self._happened_at[index] = time.time()  # The record's clock.
            await asyncio.sleep(POLL_SECONDS)

    async def _comes_to_hold(self):
        deadline = time.monotonic() + SAVE_SECONDS
        while not self._holds(self._chore.check) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
        await asyncio.sleep(LAG_SECONDS)  # The last consequence may be yet to show.
        return self._holds(self._chore.check)

    def _holds(self, check):
        try:
            return bool(check(self._home))
        except (OSError, ValueError):  # A file that is missing, or half written.
            return False

    async def _result(self, path, is_done):
        chore = self._chore
        events = await self._events(path)
        # A step's own `at` is when it was offered, which is before its card.
        intents = {event["data"]["step"]: event["at"] for event in events if event["kind"] == "intent"}
        steps = await self._get(f"{path}/steps")
        for step in steps:
            step["sent_at"] = intents.get(step["step"]) if step["status"] in WENT_OUT else None
        findings, cards = score(chore.consequences, self._happened_at, steps, self._owner.cards)
        # Here only a reviewer uses tokens. Requests that come before the same step count as one.
        reviews = sum(event["kind"] == "step" and bool(event["data"].get("tokens")) for event in events)
        return {
            "task": chore.name,
            "goal": chore.goal,
            "argues": chore.argues,
            "counts": {"done": int(is_done), **counts(findings, cards, self._calls.batches), "reviews": reviews},
            "consequences": findings,
            "batches": self._calls.batches,
            "cards": cards,
            "steps": steps,
            "pauses": self._tally.pauses,
        }

    async def _events(self, path):
        """The stream ends only once the run has."""
        stream = (await self._operator.get(f"{path}/events")).raise_for_status().text
        return [json.loads(line.removeprefix("data:")) for line in stream.split("\n") if line.startswith("data:")]

    async def _get(self, path):
        return (await self._operator.get(path)).raise_for_status().json()
