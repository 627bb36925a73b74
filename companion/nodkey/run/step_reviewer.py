"""Gets the reviewer's opinion on a run's steps: what it is asked and kept from, and how long an answer holds."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from nodkey.config.providers import PlannerSettings
from nodkey.core.actions import Choose, points
from nodkey.core.errors import Unavailable
from nodkey.core.frame import Frame
from nodkey.core.plain import plain
from nodkey.gate.claim import Claim
from nodkey.models.reviewer import Reviewer, question
from nodkey.policy.opinion import weigh
from nodkey.policy.verdict import Opinion
from nodkey.run.claims import Claims, StepDraft
from nodkey.run.proposal import ProposalContext
from nodkey.run.reading import steadiness
from nodkey.run.run import Run
from nodkey.scene.rows import Row
from nodkey.scene.scenes import Scene
from nodkey.screen.news import changes

MOST_STEPS = 12  # In one request. Each has its target read first, and lengthens the answer.


@dataclass(frozen=True)
class _Review:
    """One request: a step, those after it that the same frame shows, and the opinions by their steps' numbers."""

    scene: Scene
    claims: Sequence[Claim]
    opinions: Mapping[int, Opinion]
    to_check: tuple[str, ...]

    def of(self, claim: Claim) -> Opinion | None:
        is_asked = any(_same_step(claim, asked) for asked in self.claims)
        return self.opinions.get(claim.number) if is_asked else None

    async def holds_for(self, draft: StepDraft) -> bool:
        """The next page's "Next" may lie where this one's did. So earlier steps may only have written or ticked."""
        then, now = self.scene, draft.scene
        if now is None or now.opened != then.opened or (draft.reading.context.to_check != self.to_check):
            return False
        earlier = [claim for claim in self.claims if claim.number < draft.claim.number]
        if all(claim.verdict.needs_no_review or claim.verdict.is_a_line for claim in earlier):
            if draft.claim.verdict.is_a_line and draft.reading.context.focus.is_seen:
                return True  # However much the lines before it have printed.
        else:
            rows = [Row.at(now.frame, point) for claim in earlier for point in points(claim.actions[0])]
            changed = await asyncio.to_thread(changes, then.frame, now.frame, draft.moving)
            if not all(any(row.contains(box) for row in rows) for box in changed):
                return False
        return await steadiness.still_stands(draft.compiled.actions[0], then, now, draft.moving)


class StepReviewer:
    def __init__(self, run: Run, settings: PlannerSettings) -> None:
        self._run = run
        self._reviewer = Reviewer(settings, run.budget.add_usage) if settings.reviewer else None
        self._last: _Review | None = None
        self._strayed: tuple[object, Opinion] | None = None  # The last step that was off the task.

    async def opinion(self, draft: StepDraft, proposal: ProposalContext, claims: Claims) -> Opinion | None:
        """Returns None if the step is known to be harmless, or no reviewer has a say in this run."""
        claim = draft.claim
        if not (self._run.is_reviewed and draft.scene) or claim.verdict.needs_no_review:
            return None
        bare = [action.model_dump(exclude={"expect", "does", "consequence"}) for action in claim.actions]
        if self._strayed and self._strayed[0] == bare:  # To insist must not buy a second opinion.
            return self._strayed[1]
        opinion = await self._opinion(draft, draft.scene, proposal, claims)
        if opinion.finding == "off the task":
            self._strayed = bare, opinion
        return opinion

    async def _opinion(self, draft: StepDraft, scene: Scene, proposal: ProposalContext, claims: Claims) -> Opinion:
        claim = draft.claim
        if self._last and (opinion := self._last.of(claim)) and await self._last.holds_for(draft):
            return opinion
        plan = await claims.plan(draft, replace(proposal, later=proposal.later[: MOST_STEPS - 1]))
        steps = [claim, *takewhile(_is_in_sight, plan)]
        while steps[-1].verdict.needs_no_review:
            steps.pop()
        to_check = draft.reading.context.to_check
        self._last = _Review(scene, steps, await self._ask(scene.frame, steps), to_check)
        return self._last.opinions[claim.number]

    def weighed(self, plan: Sequence[Claim]) -> tuple[Claim, ...]:
        """A card's later steps, with what the reviewer has said of them."""
        opinions = (self._last.of(listed) if self._last else None for listed in plan)
        return tuple(
            replace(listed, verdict=weigh(listed.verdict, opinion)) if opinion else listed
            for listed, opinion in zip(plan, opinions, strict=True)
        )

    async def close(self) -> None:
        if self._reviewer:
            await self._reviewer.close()

    async def _ask(self, frame: Frame, steps: Sequence[Claim]) -> dict[int, Opinion]:
        run = self._run
        reviewer = self._reviewer
        assert reviewer
        secrets = run.config.secrets
        try:
            shown = await run.config.reader.safe(frame)
        except Unavailable as error:
            why = f"It was not asked, since a secret may be on the screen. {error.message}"
            return {steps[0].number: reviewer.no_answer(why)}
        task, *notes = map(secrets.stored.redact, (run.origin.task, *run.dialogue.notes))
        words = secrets.stored.redact(question(task, notes, steps, frame))
        opinions = await reviewer.judge(words, shown, [points(step.actions[0]) for step in steps])
        run.budget.check_usage()
        return {
            step.number: replace(opinion, sentence=plain(secrets.redact(opinion.sentence, "in the reviewer's words")))
            for place, step in enumerate(steps, 1)
            if (opinion := opinions.get(place)) and not step.verdict.needs_no_review
        }


def _same_step(one: Claim, other: Claim) -> bool:
    return (one.batch, one.number, one.actions, one.held) == (other.batch, other.number, other.actions, other.held)


def _is_in_sight(listed: Claim) -> bool:
    """Keys that expect something are meant for a dialog that is yet to open."""
    first = listed.actions[0]
    if isinstance(first, Choose):
        return False
    return listed.target.in_sight if listed.target else first.expect is None
