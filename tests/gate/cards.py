"""Cards and a machine, with no screen, link or clock behind them."""

from nodkey.actions import Type
from nodkey.gate.card import Card, Decision, GrantRequest
from nodkey.gate.compile import Step
from nodkey.gate.gestures import Posture
from nodkey.gate.machine import Machine
from nodkey.gate.states import Disarmed, State
from nodkey.policy.context import Context
from nodkey.policy.plan import Planned
from nodkey.policy.surroundings import Reading
from nodkey.policy.verdict import Opinion, Verdict
from nodkey.record.lessons import Lesson
from nodkey.record.tokens import Caller, Role
from nodkey.screen.frame import Frame
from nodkey.screen.words import Target

PHONE, TABLET = Caller(1, Role.OPERATOR, "Phone", 0), Caller(2, Role.OPERATOR, "Tablet", 0)
AGENT = Caller(3, Role.AGENT, "Agent", 0)
FRAME = Frame(b"a picture", 1, 1, 0)
VERDICTS = {
    "allowed": Verdict("allow", "low"),
    "taught": Verdict("allow", "unknown", teacher=Lesson("Press F5", PHONE.id, str(PHONE), True)),
    "low": Verdict("ask", "low"),
    "unknown": Verdict("ask", "unknown"),
    "risky": Verdict("ask", "risky"),
    **{
        f"vouched {risk}": Verdict("ask", risk, opinion=Opinion("A model", "ordinary", "Fine."), vouched_by="A model")
        for risk in ("low", "unknown", "risky")
    },
    "doubted": Verdict("ask", "unknown", opinion=Opinion("A model", "ordinary", "Fine.")),
    "refused": Verdict("refuse", "risky", ("No quitting", "Not there")),
}
CARD_SECONDS = 120


def card(kind="low", arming=1, now=0, frame=FRAME, text="a", **fields):
    step = Step((Type(text=text),), (), Posture(False), Reading(Target(), Context()), (), VERDICTS[kind])
    return Card(7, arming, step, "Because", frame, None, now + CARD_SECONDS, **fields)


def listed(*texts, kind="unknown"):
    return tuple(Planned((Type(text=text),), None, VERDICTS[kind], True) for text in texts)


def decision(on, approve=True, grant=None, **fields):
    fields = {"nonce": on.nonce, "frame": on.frame_name} | fields
    return Decision(approve=approve, grant=None if grant is None else GrantRequest(**grant), **fields)


def machine(armed=True):
    """With the list of what it has told."""
    told = []
    made = Machine(Disarmed(State.AWAITING_ARM), "careful", lambda kind, **data: told.append((kind, data)))
    if armed:
        made.arm()
        told.clear()
    return made, told
