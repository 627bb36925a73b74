"""The live run, and what can be done to it. `RunAccess` has already decided who may."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import count

from nodkey.config.rules import Profile
from nodkey.core.actions import Action, InvalidAction
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.frame import Frame, SafeFrame
from nodkey.gate.card import Card, Decision, StaleApproval
from nodkey.gate.halts import Halt
from nodkey.gate.states import Disarming, Phase, State, Trigger
from nodkey.hid.compile import Compiler
from nodkey.hid.supervisor import SupervisedRun
from nodkey.record.history import RunRecord
from nodkey.run.config import RunConfig
from nodkey.run.dialogue import Dialogue
from nodkey.run.inbox import Inbox, Receipt
from nodkey.run.kinds import kind_of
from nodkey.run.limits import Budget
from nodkey.run.moving_screen import MovingScreen
from nodkey.run.proposal import ProposalContext
from nodkey.run.reading.close_ups import CloseUps
from nodkey.run.reading.surroundings import Surroundings
from nodkey.run.reading.uncommitted import UncommittedText
from nodkey.run.table_entry import TableEntry
from nodkey.run.trail import Answer, Trail
from nodkey.run.validation import validate
from nodkey.scene.scenes import Scene
from nodkey.screen.capture import Capture
from nodkey.screen.watch import Look, Watcher

INVALID_BATCHES_KEPT = 50  # Invalid batches cost an agent nothing, so it could fill the record with them.
HOLDS_A_SECRET = "The text contains a stored secret. Type the secret by its name instead."
REVOKED = Halt(Trigger.CANCEL, "revoked", "A token that started, steered or proposed in this run was revoked.")


class Run:
    def __init__(
        self,
        origin: RunRecord,
        authors: Iterable[int],
        config: RunConfig,
        budget: Budget,
        supervised: SupervisedRun,
        capture: Capture,
        watcher: Watcher,
        clock: Callable[[], float],
        on_accept: Callable[[Caller], Awaitable[None]] | None,
        table: TableEntry | None,
    ) -> None:
        self.origin = origin
        self.kind = kind_of(origin.planner)
        self.config = config
        self.budget = budget
        self.gate = supervised.gate
        self.waits = supervised.waits
        self.sender = supervised.sender
        self.log = supervised.log
        self.watcher = watcher
        self.surroundings = Surroundings(config.calibration.layout)
        self.uncommitted = UncommittedText(config.calibration.layout, config.reader.quotable)
        self.table = table
        if table:
            self.uncommitted.on_read = table.note_arrivals
        self.close_ups = CloseUps()
        self.trail = Trail(self.log.changed.notify)
        self.clock = clock
        self.dialogue = Dialogue()
        self.inbox = Inbox()
        self.moving_screen = MovingScreen()
        self.cut_short = ""  # How much of the latest batch went out, if it stopped in the middle of an action.
        self.mistyped = ""  # How the last step's text differs on the screen, if it does.
        self.read_so_far: int | None = None  # Per cent of a long reading of the screen.
        config.reader.on_progress = self._note_reading
        self._capture = capture
        self._on_accept = on_accept
        self._authors = set(authors)  # The tokens whose words or actions the run follows.
        self._validating = asyncio.Lock()
        self._invalid = count()

    @property
    def id(self) -> str:
        return self.origin.id

    @property
    def phase(self) -> Phase:
        return self.gate.phase

    @property
    def state(self) -> State:
        return self.phase.state

    @property
    def awaits_arm(self) -> bool:
        return self.state is State.AWAITING_ARM

    @property
    def armed(self) -> bool:
        return self.phase.arming is not None

    @property
    def ended(self) -> bool:
        return self.phase.ended

    @property
    def card(self) -> Card | None:
        return self.phase.card

    @property
    def led_by_a_model(self) -> bool:
        """A routine is led by a model too, once it has handed over."""
        return self.kind.follows_notes or self.budget.planned

    @property
    def is_reviewed(self) -> bool:
        return self.config.has_a_reviewer and self.led_by_a_model

    @property
    def profile(self) -> Profile:
        return self.config.profile if self.is_reviewed else self.config.profile.without_a_reviewer()

    async def scene(self, look: Look) -> Scene:
        return await self.config.scenes.read(look.frame, [mover.box for mover in look.moving], look.earlier_copy)

    def snapshot(self) -> RunRecord:
        result = {"summary": self.dialogue.result.text} if self.dialogue.result else {}
        return self.origin.model_copy(update=self.phase.facts() | self.budget.totals() | result)

    def compiler(self, size: tuple[int, int] | None) -> Compiler:
        return Compiler(self.config.calibration, self.config.secrets.stored, self.sender.hid_state, size)

    async def propose(self, caller: Caller, actions: Sequence[Action], reason: str = "") -> Receipt:
        self._require_batches()
        frame = self._capture.latest() if self.kind.by_hand else self._capture.picture()
        size = (frame.width, frame.height) if frame else None
        async with self._validating:  # One at a time, so that they stay in order and leave the loop its share.
            try:
                checked = await asyncio.to_thread(validate, self.compiler(size), actions, size)
            except InvalidAction as error:
                if self.armed and not self.kind.by_hand and next(self._invalid) < INVALID_BATCHES_KEPT:
                    self.log("invalid", detail=self.words_of(caller, error.message, "batch"))
                raise
        self.phase.require(State.RUNNING, "take actions")
        if caller.is_operator and (index := self.secret_in(checked, "in your text")) is not None:
            raise InvalidAction(index, Invalid(HOLDS_A_SECRET))
        return self._submit(caller, checked, size, self.words_of(caller, reason, "reason"))

    async def finish(self, caller: Caller, summary: str) -> None:
        """Sends the run to review, after the batches that are queued."""
        self._require_batches()
        summary = self.words_of(caller, summary, "summary")
        if self.armed:
            self._submit(caller, (), None, summary)
        else:
            self.send_to_review(summary, await self.config.reader.safe_or_black(self.result_frame()))

    def tell_mistyped(self, doubts: str) -> str:
        self.mistyped = f"The text did not arrive as typed. {doubts}."
        self.log("mistyped", step=self.sender.last_step, detail=self.mistyped)
        return self.mistyped

    def result_frame(self) -> Frame | None:
        """With no press of ARM there is nothing to show, and an agent could fill the record with pictures."""
        return self._capture.latest() if self.phase.armings else None

    def send_to_review(self, summary: str, frame: SafeFrame | None) -> None:
        self._fire(Trigger.FINISH, None, summary)
        result = self.dialogue.offer_result(summary)
        self.log("result", frame, result_id=result.id)

    def decide(self, caller: Caller, decision: Decision) -> None:
        caller.require_operator()
        note = self.words_of(caller, decision.note, "note")
        try:
            with self.gate.changing() as machine:
                machine.decide(decision.model_copy(update={"note": note}), caller, self.clock())
        except StaleApproval:
            raise StaleApproval(self.trail.fate_of_card(decision.nonce)) from None
        self.trail.answered(Answer(decision.nonce, caller.name, decision.approve))
        if note and not decision.approve:
            self._authors.add(caller.id)

    def pause(self, caller: Caller) -> None:
        self._fire(Trigger.PAUSE, "paused", f"{caller.name} paused the run.", str(caller))

    def cancel(self, caller: Caller) -> None:
        self._fire(Trigger.CANCEL, "cancelled", f"{caller.name} cancelled the run.", str(caller))

    def resume(self, caller: Caller) -> None:
        caller.require_operator()
        self._fire(Trigger.RESUME, by=str(caller))

    def revoke_grant(self, caller: Caller) -> None:
        with self.gate.changing() as machine:
            machine.revoke_grant(caller)

    def revoke_token(self, token: int) -> None:
        if token in self._authors:
            self.gate.halt(REVOKED)
        with self.gate.changing() as machine:
            machine.revoke_token(token)

    def wake(self, caller: Caller) -> None:
        """Lets the next press of ARM count with no picture, for one card that asks to wake the computer."""
        caller.require_operator()
        if self.state is State.PAUSED:
            self.resume(caller)
        self.phase.require(State.AWAITING_ARM, "wake the computer")
        with self.gate.changing() as machine:
            machine.set_waking(True)
        self.log.changed.notify()

    def steer(self, caller: Caller, note: str, question_id: str | None = None) -> None:
        """A note for the planner, or with `question_id` an answer. It also sends a finished run back to work."""
        caller.require_operator()
        note = self.words_of(caller, note, "note")
        answered = self.remember(note, question_id)
        self._authors.add(caller.id)
        self.log("note", note=len(self.dialogue.notes), text=note, by=str(caller), question=answered)
        if self.state is State.AWAITING_REVIEW:
            self.resume(caller)

    def remember(self, note: str, question_id: str | None = None) -> str | None:
        """Returns the question that the note answers, if any."""
        answered = self.dialogue.add(note, question_id)
        with self.gate.changing() as machine:
            machine.hear_note()
        return answered.text if answered else None

    async def review(self, caller: Caller, accept: bool, note: str, result_id: str) -> None:
        caller.require_operator()
        self.phase.require(State.AWAITING_REVIEW, "be reviewed")
        result = self.dialogue.result_named(result_id)
        note = self.words_of(caller, note, "note")
        if not accept:
            return self._fire(Trigger.CANCEL, "rejected", note or "The result was rejected.", str(caller))
        if self._on_accept:
            await self._on_accept(caller)
        return self._fire(Trigger.ACCEPT, None, note or result.text, str(caller))

    def words_of(self, caller: Caller, text: str, what: str) -> str:
        return self.config.secrets.written_by(caller.is_operator, text, what)

    def secret_in(self, actions: Sequence[Action], where: str) -> int | None:
        """The index of the first action that would type a stored secret, or speaks of one."""
        for index, action in enumerate(actions):
            texts = action.model_dump(include={"text", "expect", "label", "does"}, exclude_none=True).values()
            if any(self.config.secrets.notice(text, where) for text in texts):
                return index
        return None

    def _note_reading(self, share: float | None) -> None:
        per_cent = None if share is None else 10 * int(10 * share)
        if share is not None:
            self.waits.note_progress()
        if per_cent != self.read_so_far:
            self.read_so_far = per_cent
            self.log.changed.notify()

    def _fire(self, trigger: Disarming, reason: str | None = None, message: str = "", by: str | None = None) -> None:
        with self.gate.changing() as machine:
            machine.fire(trigger, reason, message, by)

    def _require_batches(self) -> None:
        if not self.kind.takes_batches:
            raise Conflict("That run has a planner of its own.")

    def _submit(
        self, caller: Caller, actions: tuple[Action, ...], size: tuple[int, int] | None, reason: str
    ) -> Receipt:
        assert self.phase.arming
        notes_read = len(self.dialogue.notes) if self.kind.by_hand else self.dialogue.notes_read_by(caller.id)
        proposal = ProposalContext(self.phase.arming, size, self.inbox.seen_by(caller.id), True, notes_read, reason)
        receipt = self.inbox.submit(actions, proposal)
        self._authors.add(caller.id)
        self.log.changed.notify()
        return receipt
