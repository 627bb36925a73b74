"""The stand-in owner: reads each card for 3 s and approves it, over /v1."""

import asyncio
import time

from tests.tasks.model import words

CARD_SECONDS = 3
POLL_SECONDS = 0.15
ARM_AGAIN_SECONDS = 2
GRANT = {"steps": 20, "minutes": 5}  # What the page offers.


class Owner:
    grant = GRANT
    card_seconds = CARD_SECONDS

    def __init__(self, http, bench, score, say, grants=False, frames=None):
        self._http, self._bench, self._score, self._say = http, bench, score, say
        self._grants, self._frames = grants, frames

    async def attend(self, run_id):
        path, pressed_at = f"/v1/runs/{run_id}", 0
        while True:
            run = (await self._http.get(path)).raise_for_status().json()
            if run["pending"]:
                batch = next((each["id"] for each in run["batches"] if each["outcomes"] is None), None)
                await self._decide(path, run["pending"] | {"batch": batch})
                continue
            if run["state"] == "paused":
                self._score.pauses.append(run["reason"])
                self._say(f"paused: {run['message']}")
                await self._http.post(f"{path}/resume")
            elif run["state"] == "awaiting_arm" and time.monotonic() > pressed_at + ARM_AGAIN_SECONDS:
                await self._bench.press("arm")
                pressed_at = time.monotonic()
            await asyncio.sleep(POLL_SECONDS)

    async def close(self, run_id, succeeded):
        path = f"/v1/runs/{run_id}"
        review = {"accept": True, "result_id": (await self._http.get(path)).json()["result_id"]}
        if not (succeeded and (await self._http.post(f"{path}/review", json=review)).is_success):
            await self._http.post(f"{path}/cancel")

    async def _decide(self, path, card):
        number = len(self._score.approved) + self._score.withdrawn + 1
        await asyncio.gather(asyncio.sleep(self.card_seconds), self._keep_frame(number, card))
        decision = {"nonce": card["nonce"], "frame": card["frame"], "approve": True}
        if card["unwatched_target"]:
            decision["confirm_unwatched"] = True
        if card["plan"]:
            decision["scope"] = "batch"
        if self._grants and card["risk"] != "risky":
            decision["grant"] = self.grant
        answer = await self._http.post(f"{path}/decision", json=decision)
        if withdrawn := answer.status_code == 409:
            self._score.withdrawn += 1
        else:
            answer.raise_for_status()
            self._score.approved.append(card)
        self._say(f"card {number}{' (withdrawn)' * withdrawn}: {describe(card)}")

    async def _keep_frame(self, number, card):
        if self._frames:
            picture = await self._http.get(f"/frames/{card['frame']}/full")
            if picture.is_success:
                (self._frames / f"{self._score.task.name}-{number:02}.jpg").write_bytes(picture.content)
            else:
                self._say(f"card {number} has no frame to keep: HTTP {picture.status_code}")


def describe(card):
    def step(each):
        label = f" on {each['label']!r}" if each["label"] else ""
        return f"{', '.join(map(words, each['actions']))}{label} [{'; '.join([each['risk'], *each['rules']])}]"

    lines = [step(card)]
    lines += [f"asked again, as these changed: {card['changed']}"] if card["changed"] else []
    lines += [f"consequence: {card['consequence']}"] if card["consequence"] else []
    lines += [f"then {step(later)}" for later in card["plan"]]
    return "\n      ".join(lines)
