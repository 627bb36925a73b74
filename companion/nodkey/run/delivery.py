"""Hands a ticket to the sender under the typing monitor's eye, and tells the run's readers what went out."""

from nodkey.core.actions import Secret, Type
from nodkey.core.frame import Frame
from nodkey.core.words import FIELDS
from nodkey.gate.authorise import Ticket
from nodkey.policy.selection import pastes
from nodkey.run.claims import StepDraft
from nodkey.run.proposal import Actions, HeldAtEnter, NotDone
from nodkey.run.run import Run
from nodkey.run.typing_monitor import TypingMonitor


async def deliver(run: Run, ticket: Ticket, draft: StepDraft, compared: Frame | None) -> None:
    """Returns only if the step went out whole."""
    actions = draft.compiled.actions
    target = draft.reading.aim.target
    pointer = next(reversed(draft.points), None)
    types = any(isinstance(action, Type | Secret) for action in actions)
    run.config.scenes.acted(pointer, target.shape in FIELDS, types)
    run.watcher.pointer = pointer or run.watcher.pointer
    run.config.reader.watch_for(actions)
    run.mistyped = ""
    run.trail.reach("sending")
    if run.table:
        run.table.going_out(ticket)
    monitor = TypingMonitor(run, draft, ticket)
    went_out: Actions = ()
    try:
        with run.watcher.sending():
            whole_actions, outcome = await run.sender.send(ticket, draft.compiled, compared, monitor)
        is_done = outcome.status == "done"
        went_out = actions if is_done else monitor.sent_before(whole_actions, outcome.characters_sent or 0)
    finally:
        monitor.close()
        if run.sender.last_step == draft.claim.number:
            # Unless the monitor held it at an Enter, any part of a step that was cut short may have gone out.
            known = went_out if monitor.is_held else actions
            run.surroundings.sent(known, draft.reading, went_out == known, monitor.focus)
            run.close_ups.sent(known, draft.reading)
            if draft.may_commit_text and went_out == actions:
                run.uncommitted.committed(surely=draft.commits_something)
            run.uncommitted.sent(went_out, monitor.line_began_on, any(pastes(each, target) for each in actions))
            if draft.commits_something and went_out == actions:
                run.config.scenes.leave_field()
    if monitor.misread:
        run.tell_mistyped(run.uncommitted.note(*monitor.misread))
    if monitor.is_held:
        raise HeldAtEnter(outcome, whole_actions, actions)
    if not is_done:
        raise NotDone(outcome, whole_actions)
