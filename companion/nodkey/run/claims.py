"""Reads and judges a step into its claim. So too a card's later steps, as far as that card's frame tells."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nodkey.config.redaction import MARK
from nodkey.core.actions import MAX_TEXT, Box, Choose, Drag, InputAction, InvalidAction, Key, Point, Type, points
from nodkey.core.errors import Conflict
from nodkey.core.frame import Frame
from nodkey.core.planner import Outcome
from nodkey.core.words import Target, Word
from nodkey.gate.claim import Claim, Offer, SeenTarget
from nodkey.hid.compile import CompiledStep
from nodkey.keyboard import canonical_chord
from nodkey.policy.context import StepContext
from nodkey.policy.focus import Focus
from nodkey.policy.judge import judge
from nodkey.policy.kinds import commits, presses
from nodkey.policy.labels import meaning
from nodkey.policy.opinion import weigh
from nodkey.policy.selection import may_commit_text
from nodkey.policy.steps import split
from nodkey.policy.verdict import Opinion, Verdict
from nodkey.run.proposal import Actions, Listed, NotDone, ProposalContext
from nodkey.run.reading import aims
from nodkey.run.reading.aims import Aim
from nodkey.run.reading.steadiness import seen_target
from nodkey.run.reading.surroundings import StepReading, intruder
from nodkey.run.run import Run
from nodkey.scene import figures
from nodkey.scene.scenes import Scene
from nodkey.screen import Baseline
from nodkey.screen.watch import Look

MOST_FIGURES = 3  # One is enough to take the tick, and each is magnified.
BLIND = "There is no picture, so this is sent blind"
UNWATCHED = "The target is in a region that the guard does not watch"
UNGUARDED = "The screen never rests, so this is sent whatever it shows by then"


@dataclass(frozen=True)
class StepDraft:
    """A fresh claim, with what it was made from and what would carry it out."""

    claim: Claim
    compiled: CompiledStep
    reading: StepReading
    look: Look | None  # With none, the step is blind.
    scene: Scene | None
    baseline: Baseline | None  # With none, the step is unguarded: it is blind, or the screen never rests.

    @property
    def frame(self) -> Frame | None:
        return self.look.frame if self.look else None

    @property
    def moving(self) -> tuple[Box, ...]:
        return self.baseline.unwatched if self.baseline else ()

    @property
    def may_commit_text(self) -> bool:
        return may_commit_text(self.compiled.actions, self.reading.aim.target, self.reading.context.layout)

    @property
    def commits_something(self) -> bool:
        """Whether the step has a consequence, or ends a line."""
        context = self.reading.context
        return bool(
            self.claim.verdict.consequence or any(context.line.edited(self.compiled.actions, context.layout)[1])
        )

    @property
    def points(self) -> list[Point]:
        return [point for action in self.claim.actions for point in points(action)]


class Claims:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._surroundings = run.surroundings

    async def draft(
        self, number: int, actions: Actions, proposal: ProposalContext, look: Look | None, restless: bool
    ) -> StepDraft:
        """On a `restless` screen, the owner's own keys are offered without the guard."""
        run = self._run
        first = actions[0]
        if len([*split(actions, split_lines=run.profile.split_lines)]) != 1:
            raise Conflict("These actions are not one step, so one card could not speak for them.")
        scene = None
        baseline = None
        new = None
        warnings = list(proposal.warnings)
        if look is None:
            warnings.append(BLIND)
        else:
            baseline = await run.watcher.baseline(look)
            if (look.frame.width, look.frame.height) != proposal.size:
                raise NotDone(Outcome("changed", "The resolution changed, so nothing was sent. Look again."))
            scene = await run.scene(look)
            await run.uncommitted.catch_up(scene, baseline.unwatched)  # A pause may have come between.
            await self._surroundings.follow_focus(actions, scene, run.uncommitted, baseline.unwatched)
            known = proposal.seen_scene.fresh if proposal.seen_scene else ()
            new = await intruder(scene, run.uncommitted.typed_at, known)
            if any(map(baseline.hides, points(first))):
                warnings.append(UNWATCHED)
            if run.kind.by_hand and not points(first) and (restless or not look.rested):
                baseline = None
                warnings.append(UNGUARDED)

        compiler = run.compiler(proposal.size)
        drops = compiler.drops(first)
        reading = await self._surroundings.read(actions, scene, bool(drops), new)
        try:
            compiled = await asyncio.to_thread(compiler.step, actions)
        except InvalidAction as error:  # The step was valid when queued, but an earlier one left a button down.
            raise NotDone(Outcome("invalid", error.cause)) from None
        context = reading.context
        if scene and may_commit_text(actions, reading.aim.target, context.layout):
            warnings += await run.uncommitted.doubts(scene, baseline.unwatched if baseline else ())
            warnings += run.table.doubts() if run.table else ()
            context = replace(context, to_check=run.uncommitted.pasted)
        enters_a_line = context.enters_a_line(actions) and not context.popup
        claim = Claim(
            proposal.batch,
            number,
            actions,
            await self._judge(actions, reading.aim, context, drops, warnings),
            target=await seen_target(reading.aim, scene) if scene and points(first) else None,
            held=tuple(drop.button for drop in drops),
            popup=context.popup,
            line=context.sure_line.text if enters_a_line else "",
            unwatched_target=UNWATCHED in warnings,
            unforeseen=reading.unforeseen,
            unmet=reading.unmet,
        )
        if run.table:
            claim = replace(claim, table_row=run.table.row_of(claim))
        draft = StepDraft(claim, compiled, replace(reading, context=context), look, scene, baseline)
        # A batch's first step, on the very screen that its proposer saw, has no earlier row to be held to.
        return draft if proposal.must_hold and look and look is proposal.seen else await self.with_row(draft)

    async def with_row(self, draft: StepDraft) -> StepDraft:
        """Adds the target's row, which every card shows."""
        aim = draft.reading.aim
        if draft.scene is None or aim.rows or not aim.ends:
            return draft
        aim = await aims.with_rows(aim, draft.scene)
        claim = replace(draft.claim, target=await seen_target(aim, draft.scene))
        return replace(draft, claim=claim, reading=replace(draft.reading, aim=aim))

    async def complete(self, draft: StepDraft, opinion: Opinion | None) -> StepDraft:
        """Adds the reviewer's opinion and, for whatever is then risky, the figures that keep changing."""
        claim = draft.claim
        if opinion:
            claim = replace(claim, verdict=weigh(claim.verdict, opinion))
        if claim.verdict.risk == "risky" and draft.scene and draft.baseline:
            claim = replace(claim, figures=await _figures(draft.scene, draft.baseline))
        return replace(draft, claim=claim)

    async def offer(self, draft: StepDraft, proposal: ProposalContext, listed_on: Scene | None) -> Offer:
        """`listed_on` is the scene of the card that may have listed this step."""
        claim = draft.claim
        seen = proposal.seen_scene if proposal.seen else None
        same_screen = seen is not None and draft.look is proposal.seen
        aimed_at = None
        if claim.target and draft.scene:
            aim = draft.reading.aim
            before = (None if same_screen else seen), listed_on
            earlier = {
                frame for scene in before if scene for frame in (scene.frame, *(each.under for each in scene.opened))
            }
            target = await seen_target(aim, draft.scene, [*earlier], draft.moving)
            claim = replace(claim, target=replace(target, typed=self._surroundings.typed_in(aim)))
            if seen and (same_screen or seen.frame.digest in target.unchanged_since):
                aimed_at = replace(target, frame=seen.frame.digest)
            elif seen:
                _, aimed_at = await self._foresee(draft.compiled.actions[0], seen, bool(claim.held), proposal.must_hold)
        return Offer(claim, proposal.arming, seen is not None, same_screen, aimed_at, rechecks=self._run.kind.rechecks)

    async def plan(self, draft: StepDraft, proposal: ProposalContext) -> tuple[Claim, ...]:
        """As many of the later steps as a card can show: no more text in all than one step may hold."""
        scene = draft.scene
        previous = draft.compiled.actions
        if scene is None:
            return ()
        compiler = self._run.compiler(proposal.size)
        claims = []
        last_target = draft.reading.aim.target
        room = MAX_TEXT
        context = draft.reading.context.after(previous, draft.reading.aim.target)
        for number, listed in enumerate(proposal.later, draft.claim.number + 1):
            # A choice is judged as if it lay by the last target, which is where a menu opens.
            actions = _aimed(listed, next(reversed(points(previous[0])), scene.whole.centre))
            room -= sum(len(action.text) for action in actions if isinstance(action, Type))
            if room < 0 or not compiler.follow(previous[0]):
                break
            first = actions[0]
            if self._surroundings.top(scene) and _answers(previous, last_target):
                scene = scene.beneath()
                context = context.with_focus(Focus())
            drops = compiler.drops(actions[0])
            if isinstance(listed[0], Choose):
                aim, target = _yet_to_come(first), await seen_target(_yet_to_come(first), scene)
            else:
                aim, target = await self._run.waits.during(proposal.arming, self._foresee(first, scene, bool(drops)))
            context = self._surroundings.context_for(first, aim.target, context)
            if first.expect and not points(first):  # Such keys are likely meant for a dialog's field.
                context = context.in_a_dialogs_field()
            if first.expect is None and context.enters_a_line(actions) and context.focus.at:
                context = await self._run.waits.during(
                    proposal.arming, self._surroundings.with_a_terminal(context, scene)
                )
            verdict = await self._judge(actions, aim, context, drops, ())
            held = tuple(drop.button for drop in drops)
            claims.append(Claim(proposal.batch, number, listed, verdict, target if points(first) else None, held))
            context = context.after(actions, aim.target)
            previous = actions
            last_target = aim.target
        return tuple(claims)

    async def _foresee(
        self, action: InputAction, scene: Scene, dragging: bool, is_first: bool = False
    ) -> tuple[Aim, SeenTarget]:
        """Aims on a scene from before the step's turn. A label that is not there is meant for a screen to come."""
        aim = await aims.aim(action, scene, dragging)
        top = self._surroundings.top(scene)
        if aim.expectation.unmet:
            aim = _yet_to_come(action)
        elif top and not is_first and aim.ends and not any(top.box.contains(point) for point, _ in aim.ends):
            # The menu or dialog will have closed by then, and no longer hide a part of the row.
            beneath = await aims.aim(action, scene.beneath(), dragging)
            if beneath.target == aim.target:
                scene = scene.beneath()
        aim = await aims.with_rows(aim, scene)
        return aim, await seen_target(aim, scene)

    async def _judge(
        self, actions: Actions, aim: Aim, context: StepContext, drops: Sequence[Drag], warnings: Iterable[str]
    ) -> Verdict:
        doubts = list(warnings)
        if aim.expectation.doubt:
            context = replace(context, to_check=(*context.to_check, aim.expectation.doubt))
        if any(end.text == MARK for _, end in aim.ends):
            doubts.append("Its label may hold a secret, so Nodkey has not judged it")
        profile = self._run.profile
        target = aim.target
        return await asyncio.to_thread(judge, profile, actions, target.text, doubts, drops, target.shape, context)


def _answers(actions: Actions, target: Target) -> bool:
    """Whether the step is likely to close the menu or dialog that is open. If it does not, the next step asks again."""
    label = meaning(target.text or "")
    by_button = target.shape == "control" and any(map(presses, actions)) and (label.harmless or label.consequences)
    chords = {canonical_chord(action.keys) for action in actions if isinstance(action, Key)}
    return bool(by_button or chords & {"enter", "escape"} or (isinstance(actions[-1], Type) and commits(actions[-1])))


def _yet_to_come(action: InputAction) -> Aim:
    return Aim(Target(action.expect), in_sight=False)


async def _figures(scene: Scene, baseline: Baseline) -> tuple[Word, ...]:
    found: list[Word] = []
    for changing in baseline.changing:
        if len(found) < MOST_FIGURES:
            found += figures.among(await aims.legible(scene, figures.around(scene.frame, changing)), changing)
    return tuple(dict.fromkeys(found))[:MOST_FIGURES]


def _aimed(listed: Listed, point: Point) -> Actions:
    return tuple(each.at(point) if isinstance(each, Choose) else each for each in listed)
