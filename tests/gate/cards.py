"""Claims, cards and a machine, with no screen, link or clock behind them."""

from nodkey.core.actions import Type
from nodkey.core.caller import Caller, Role
from nodkey.core.frame import Frame
from nodkey.gate import permit
from nodkey.gate.card import Card, Decision, GrantRequest
from nodkey.gate.claim import Claim, Offer
from nodkey.gate.machine import Machine
from nodkey.gate.scopes import RoutineScope, WrittenStep
from nodkey.gate.states import Phase, State
from nodkey.policy.verdict import Opinion, Verdict

PHONE, TABLET = Caller(1, Role.OPERATOR, "Phone", 0), Caller(2, Role.OPERATOR, "Tablet", 0)
AGENT = Caller(3, Role.AGENT, "Agent", 0)
FRAME = Frame(b"a picture", 1, 1, 0)
ORDINARY = Opinion("A model", "ordinary", "Fine.")
VERDICTS = {
    "allowed": Verdict("allow", "low"),
    "taught": Verdict("ask", "unknown", lesson="Press F5"),
    "low": Verdict("ask", "low"),
    "unknown": Verdict("ask", "unknown"),
    "risky": Verdict("ask", "risky"),
    **{
        f"vouched {risk}": Verdict("ask", risk, opinion=ORDINARY, vouched_by="A model")
        for risk in ("low", "unknown", "risky")
    },
    "doubted": Verdict("ask", "unknown", opinion=ORDINARY),
    "refused": Verdict("refuse", "risky", ("No quitting", "Not there")),
}
CARD_SECONDS = 120
PROFILE = permit.profile("careful", reviewer=False)
LESSON = permit.lesson(str(PHONE), PHONE.id, "Press F5")
TRUST = permit.trust(str(PHONE), PHONE.id, "note", RoutineScope((WrittenStep(Type(text="from the file")),)))


def claim(kind="low", text="a", number=7, batch=1, **fields):
    return Claim(batch, number, (Type(text=text),), VERDICTS[kind], **fields)


def offer(kind="low", arming=1, unread_note=False, **fields):
    """By a proposer that saw this very screen."""
    return Offer(claim(kind, **fields), arming, looked=True, same_screen=True, unread_note=unread_note)


def card(kind="low", arming=1, now=0, frame=FRAME, plan=(), **fields):
    shown = offer(kind, arming, **fields)
    return Card(shown, frame, now + CARD_SECONDS, plan, has_a_reviewer=bool(shown.claim.verdict.opinion))


def listed(*texts, kind="unknown", after=7):
    return tuple(claim(kind, text, number) for number, text in enumerate(texts, after + 1))


def decision(on, approve=True, grant=None, **fields):
    fields = {"nonce": on.nonce, "frame": on.frame_name} | fields
    return Decision(approve=approve, grant=None if grant is None else GrantRequest(**grant), **fields)


def machine(armed=True, lasting=(PROFILE, LESSON, TRUST)):
    made = Machine(Phase(State.AWAITING_ARM))
    made.set_lasting(lasting)
    if armed:
        made.arm()
        made.notices.clear()
    return made
