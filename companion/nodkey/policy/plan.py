"""A batch's later steps, judged as far as the screen of its first can tell. Each is judged again in its turn."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nodkey.actions import MAX_BATCH, MAX_TEXT, Choose, InputAction, Point, Type, points
from nodkey.policy import expectations
from nodkey.policy.context import Context
from nodkey.policy.kinds import presses
from nodkey.policy.rules import Profile
from nodkey.policy.surroundings import Surroundings, graver
from nodkey.policy.verdict import Verdict, judge
from nodkey.screen.frame import Frame
from nodkey.screen.words import FIELDS, Target

MAX_PLANNED = MAX_BATCH

Actions = tuple[InputAction, ...]
Listed = Actions | tuple[Choose]


@dataclass(frozen=True)
class Planned:
    actions: Listed
    label: str | None
    verdict: Verdict
    in_sight: bool  # Otherwise the label is only what it expects, on a screen that is yet to come.

    def is_done_by(self, actions: Actions) -> bool:
        return actions == _aimed(self.actions, next(iter(points(actions[0])), (0, 0)))

    def evidence(self) -> dict[str, object]:
        return {
            "actions": [action.model_dump() for action in self.actions],
            "label": self.label,
            **self.verdict.evidence(),
        }


async def plan(
    profile: Profile,
    surroundings: Surroundings,
    frame: Frame,
    first: Actions,
    context: Context,
    later: Iterable[Listed],
) -> tuple[Planned, ...]:
    """As many of the later steps as a card can show: no more text in all than one step may hold."""
    planned: list[Planned] = []
    context, room, previous = replace(context, popup=None, form=()), MAX_TEXT, first
    for listed in later:
        # A choice is judged as if it lay by the last target, which is where a menu opens.
        actions = _aimed(listed, next(reversed(points(previous[0])), (frame.width // 2, frame.height // 2)))
        room -= sum(len(action.text) for action in actions if isinstance(action, Type))
        if room < 0:
            break
        lead, is_placed = actions[0], not isinstance(listed[0], Choose)
        target = await surroundings.target(lead, frame) if is_placed and presses(lead) else Target()
        expected = lead.expect if points(lead) and target.shape not in FIELDS else None
        in_sight = expected is None or expectations.is_label(expected, target.text or "")
        target = graver(target, lead) if in_sight else Target(expected)
        context = replace(context, line=context.line.edited(previous, context.layout)[0])
        context, previous = surroundings.context_for(lead, target, context), actions
        verdict = await asyncio.to_thread(judge, profile, actions, target.text, (), (), target.shape, context)
        planned.append(Planned(listed, target.text, verdict, in_sight))
    return tuple(planned)


def _aimed(listed: Listed, point: Point) -> Actions:
    return tuple(each.at(point) if isinstance(each, Choose) else each for each in listed)
