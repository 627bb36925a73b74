"""Decides whether a step is allowed, asked about or refused. The strictest answer wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, assert_never

from nodkey.actions import Button, Click, Drag, Hold, InputAction, Key, Move, Scroll, Secret, Type, Wake, points
from nodkey.keyboard import canonical_chord, chord_parts
from nodkey.policy.labels import SAVING, Meaning, meaning
from nodkey.policy.rules import Profile, Ruling
from nodkey.policy.steps import commits
from nodkey.screen.words import Shape

Risk = Literal["low", "unknown", "risky"]

_SAVE_KEYS = frozenset(map(canonical_chord, ("ctrl+s", "ctrl+shift+s", "super+s", "super+shift+s")))
_INERT: tuple[Shape, ...] = ("field", "cell", "body")  # A click only places the caret, whatever is written there.
_EDITED: tuple[Shape, ...] = ("field", "entry", "cell")  # Further clicks only select.
_UNFOCUSED: tuple[Shape, ...] = ("body", "item", "tab")  # The focus may stay on a button, or a space open the file.


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    risk: Risk
    rules: tuple[str, ...] = ()


def presses(action: InputAction) -> bool:
    """Whether the label under the pointer matters."""
    match action:
        case Click() | Drag() | Button():
            return True
        case Move() | Scroll() | Type() | Secret() | Key() | Hold() | Wake():
            return False
        case _:
            assert_never(action)


def judge(
    profile: Profile,
    actions: Sequence[InputAction],
    label: str | None,
    warnings: Sequence[str] = (),
    drops: Sequence[Drag] = (),
    shape: Shape = "control",
) -> Verdict:
    """`label` is None when OCR could not read it, and `shape` is what bears it.

    `warnings` always ask, whatever the rules say.
    `drops` are the drags that the step would end if the buttons now held were let go, as any disarm does.
    """
    actions = [*actions, *(Button(x=drop.to_x, y=drop.to_y, button=drop.button, down=False) for drop in drops)]
    typed = "".join(map(_text, actions))
    fired = [[rule for rule in profile.rules if rule.matches(action, typed, label)] for action in actions]
    against_drops = [
        rule for drop in drops for rule in profile.rules if rule.then != "allow" and rule.matches(drop, "", label)
    ]

    def named(ruling: Ruling) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(rule.name for rules in (*fired, against_drops) for rule in rules if rule.then == ruling)
        )

    if named("refuse"):
        return Verdict("refuse", "risky", named("refuse"))
    # A matching rule that allows speaks for an action that would otherwise be in doubt.
    unspoken = [index for index, rules in enumerate(fired) if not any(rule.then == "allow" for rule in rules)]
    if unspoken and profile.low_risk == "refuse":
        return Verdict("refuse", "unknown", ("This profile refuses whatever no rule allows",))
    pointed = [action for action in actions if points(action)]
    shape = shape if all(isinstance(action, Click) for action in pointed) else "control"
    read = meaning(label) if label and pointed and shape not in _INERT else Meaning()
    # Saving is the one consequence that a rule can allow, by mouse as by key.
    saves = any(_saves(actions[index], read) for index in unspoken)
    risks = [*warnings, *(kind for kind in read.consequences if kind != SAVING), *[SAVING] * saves, *named("ask")]
    risks += ["Types a secret"] * any(isinstance(action, Secret) for action in actions)
    risks += ["A key that may commit something"] * any(commits(actions[index]) for index in unspoken)
    if risks:
        return Verdict("ask", "risky", tuple(dict.fromkeys(risks)))
    doubts = []
    # An owner's rule about labels could have matched what was not read.
    if label is None and any(map(presses, actions)) and (shape not in _INERT or any(r.label for r in profile.rules)):
        doubts.append("No label could be read under the pointer")
    elif shape == "control" and not read.harmless and any(presses(actions[index]) for index in unspoken):
        doubts.append("The label is not known to be harmless")
    doubts += filter(None, (_doubt(actions[index], actions[:index], shape) for index in unspoken))
    if doubts:
        return Verdict("ask", "unknown", tuple(dict.fromkeys(doubts)))
    return Verdict(profile.low_risk if unspoken else "allow", "low", named("allow"))


def _saves(action: InputAction, read: Meaning) -> bool:
    if isinstance(action, Key | Hold):
        return canonical_chord(action.keys) in _SAVE_KEYS
    return bool(points(action)) and SAVING in read.consequences


def _text(action: InputAction) -> str:
    """What it types. A word spelt out key by key is still that word."""
    match action:
        case Type():
            return action.text
        case Key():
            return action.keys * action.repeat * (len(action.keys) == 1)
        case Secret() | Hold() | Wake() | Click() | Move() | Drag() | Scroll() | Button():
            return ""
        case _:
            assert_never(action)


def _doubt(action: InputAction, earlier: Sequence[InputAction], shape: Shape) -> str:
    match action:
        case Drag() | Button():
            return "A drag can move or drop anything"
        case Click() if action.count > 1 and shape not in _EDITED:
            return "A double click can open or run a file"
        case Click(button="middle"):
            return "A middle click can paste"
        case Click() | Scroll() if action.modifiers:
            return "Held keys change what the pointer does"
        case Type() if " " in action.text and not _focus_is_known(earlier, shape, action.text.rpartition(" ")[0]):
            return "A space presses whichever button has the focus"
        case Click() | Move() | Scroll() | Type() | Secret() | Key() | Hold() | Wake():
            return ""
        case _:
            assert_never(action)


def _focus_is_known(earlier: Sequence[InputAction], shape: Shape, text_so_far: str) -> bool:
    """It is on what this step clicked, unless a Tab has moved it since."""
    tabbed = "\t" in text_so_far or any(
        (isinstance(action, Key) and "tab" in chord_parts(action.keys)[1])
        or (isinstance(action, Type) and "\t" in action.text)
        for action in earlier
    )
    return bool(earlier) and isinstance(earlier[0], Click) and shape not in _UNFOCUSED and not tabbed
