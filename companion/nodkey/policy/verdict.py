"""Decides whether a step is allowed, asked about or refused. The strictest answer wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nodkey.actions import Button, Click, Drag, InputAction, Key, Scroll, Secret, Type
from nodkey.keyboard import chord_parts
from nodkey.policy.rules import Profile, Ruling
from nodkey.policy.steps import commits

Risk = Literal["low", "unknown", "risky"]


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    risk: Risk
    rules: tuple[str, ...] = ()


def presses(action: InputAction) -> bool:
    """Whether the label under the pointer matters."""
    return isinstance(action, Click | Drag | Button)


def judge(profile: Profile, actions: Sequence[InputAction], label: str | None, warnings: Sequence[str] = ()) -> Verdict:
    """`label` is None when OCR could not read it. `warnings` always ask, whatever the rules say."""
    typed = "".join(map(_text, actions))
    fired = [[rule for rule in profile.rules if rule.matches(action, typed, label)] for action in actions]

    def named(ruling: Ruling) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rule.name for rules in fired for rule in rules if rule.then == ruling))

    if named("refuse"):
        return Verdict("refuse", "risky", named("refuse"))
    # A matching rule that allows speaks for an action that would otherwise be in doubt.
    unspoken = [index for index, rules in enumerate(fired) if not any(rule.then == "allow" for rule in rules)]
    if unspoken and profile.low_risk == "refuse":
        return Verdict("refuse", "unknown", ("This profile refuses whatever no rule allows",))
    risks = [*warnings, *named("ask")]
    risks += ["Types a secret"] * any(isinstance(action, Secret) for action in actions)
    risks += ["A key that may commit something"] * any(commits(actions[index]) for index in unspoken)
    if risks:
        return Verdict("ask", "risky", tuple(risks))
    doubts = ["No label could be read under the pointer"] * (label is None and any(map(presses, actions)))
    doubts += filter(None, (_doubt(actions[index], actions[:index]) for index in unspoken))
    if doubts:
        return Verdict("ask", "unknown", tuple(dict.fromkeys(doubts)))
    return Verdict(profile.low_risk if unspoken else "allow", "low", named("allow"))


def _text(action: InputAction) -> str:
    """What it types. A word spelt out key by key is still that word."""
    if isinstance(action, Key) and len(action.keys) == 1:
        return action.keys * action.repeat
    return action.text if isinstance(action, Type) else ""


def _doubt(action: InputAction, earlier: Sequence[InputAction]) -> str:
    match action:
        case Drag() | Button():
            return "A drag can move or drop anything"
        case Click(count=2):
            return "A double click can open or run a file"
        case Click(button="middle"):
            return "A middle click can paste"
        case Click() | Scroll() if action.modifiers:
            return "Held keys change what the pointer does"
        case Type() if " " in action.text and not _focus_is_known(earlier, action.text.rpartition(" ")[0]):
            return "A space presses whichever button has the focus"
    return ""


def _focus_is_known(earlier: Sequence[InputAction], text_so_far: str) -> bool:
    """It is on what this step clicked, unless a Tab has moved it since."""
    tabbed = "\t" in text_so_far or any(
        (isinstance(action, Key) and "tab" in chord_parts(action.keys)[1])
        or (isinstance(action, Type) and "\t" in action.text)
        for action in earlier
    )
    return bool(earlier) and isinstance(earlier[0], Click) and not tabbed
