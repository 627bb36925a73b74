"""One turn's tool calls, from their translation into actions to the result that each is owed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, assert_never

from pydantic import BaseModel, StringConstraints

from nodkey.core.actions import (
    MAX_BATCH,
    Action,
    Choose,
    ConsequenceKind,
    Declared,
    Does,
    Expected,
    Input,
    InputAction,
    Move,
    Screenshot,
    Scroll,
    Wait,
    Zoom,
    parse_action,
)
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.planner import Outcome
from nodkey.models import prompts
from nodkey.models.coordinates import CoordinateMap
from nodkey.models.dialect import COMPUTER, Call, Dialect, Result, checked
from nodkey.screen.images import crop, fit

JPEG_QUALITY = 80


class _Ask(BaseModel):
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Expect(BaseModel):
    text: Expected


class _Declare(BaseModel):
    does: Does
    consequence: ConsequenceKind | Literal["none"] = prompts.NO_CONSEQUENCE

    @property
    def kind(self) -> ConsequenceKind | None:
        return None if self.consequence == prompts.NO_CONSEQUENCE else self.consequence


class _Path(BaseModel):
    path: str


@dataclass
class CallBatch:
    calls: tuple[Call, ...] = ()
    actions: list[Action] = field(default_factory=list)
    question: str = ""
    error: str = ""  # Why none of the calls can run.
    _call_indexes: list[int] = field(default_factory=list)  # For each action, the index of its call.
    _answers: dict[int, str] = field(default_factory=dict)
    _expected: str = ""  # For the next input.
    declared: _Declare | None = None  # For the next call that sends input.

    @classmethod
    def translate(
        cls, calls: tuple[Call, ...], dialect: Dialect, coordinates: CoordinateMap, last: "CallBatch | None" = None
    ) -> "CallBatch":
        """Some models make one call at a time, so a turn that only declares speaks for the next."""
        carried = last.declared if last and not last.actions else None
        batch = cls(calls, declared=carried)
        for index, call in enumerate(calls):
            try:
                batch._add(index, call, dialect, coordinates)
            except Invalid as error:
                return cls(calls, error=f"Call {index + 1} is invalid: {error.message}", declared=carried)
        return batch

    def _add(self, index: int, call: Call, dialect: Dialect, coordinates: CoordinateMap) -> None:
        meaning: tuple[Action, ...] | str
        if call.tool == COMPUTER:
            meaning = dialect.translate(call.arguments, coordinates)
        elif call.tool == "type_secret":
            meaning = (parse_action({"type": "secret", "name": call.arguments.get("name")}),)
        elif call.tool == "choose":
            meaning = _choices(checked(_Path, call.arguments, call.tool).path)
            self._expected = ""
            coordinates.pointer = None
        elif call.tool == "expect":
            self._expected = checked(_Expect, call.arguments, call.tool).text
            meaning = "Noted."
        elif call.tool == "declare":
            if index and self.declared and self.declared.kind:
                raise Invalid("Declare one action at a time, just before it.")
            self.declared = checked(_Declare, call.arguments, call.tool)
            meaning = "Noted."
        elif call.tool == "ask_operator" and len(self.calls) == 1:
            self.question = checked(_Ask, call.arguments, call.tool).question
            meaning = "The question was put to the operator."
        else:
            raise Invalid(f"{call.tool[:40]!r} is not a tool, or must be called alone.")
        if isinstance(meaning, str):
            self._answers[index] = meaning
        else:
            self.actions += map(self._expecting, self._declaring(meaning))
            self._call_indexes += [index] * len(meaning)
        left_over = self.declared if self.actions and index == len(self.calls) - 1 else None
        if left_over and left_over.kind:
            raise Invalid("A consequence was declared for no action. Call declare just before its action.")
        looks = sum(_look(action) is not None for action in self.actions)
        if max(len(self.actions), index + 1) > MAX_BATCH or looks > prompts.MAX_LOOKS:
            raise Invalid(f"A turn holds at most {MAX_BATCH} actions, and {prompts.MAX_LOOKS} screenshots or zooms.")

    def _declaring(self, actions: tuple[Action, ...]) -> list[Action]:
        """One call may be a path through menus, or a click and its keys. Its last input brings the effect about."""
        declaring = [*actions]
        inputs = [index for index, action in enumerate(actions) if isinstance(action, Declared)]
        declared = self.declared
        only_aims = all(isinstance(actions[index], Move | Scroll) for index in inputs)
        if declared and inputs and not (declared.kind and only_aims):
            said = {"does": declared.does, "consequence": declared.kind}
            declaring[inputs[-1]] = actions[inputs[-1]].model_copy(update=said)
            self.declared = None
        return declaring

    def _expecting(self, action: Action) -> Action:
        if not (self._expected and isinstance(action, InputAction)):
            return action
        expected = self._expected
        self._expected = ""
        return action.model_copy(update={"expect": expected})

    def results(self, outcomes: Sequence[Outcome], image_size: tuple[int, int]) -> list[Result]:
        """The first call that did not wholly run says why, and those after it are marked as not executed."""
        first_failed, why = self._failure(outcomes)
        results = [
            Result(
                call,
                self._answers.get(index) or self._done(index, outcomes),
                image=self._image(index, outcomes, image_size),
            )
            for index, call in enumerate(self.calls[:first_failed])
        ]
        for call in self.calls[first_failed:]:
            results.append(Result(call, why, failed=True))
            why = prompts.NOT_EXECUTED
        return results

    def _done(self, index: int, outcomes: Sequence[Outcome]) -> str:
        own = [
            outcome for call_index, outcome in zip(self._call_indexes, outcomes, strict=False) if call_index == index
        ]
        unchanged = {outcome.changed for outcome in own} - {None} == {()}
        remarks = [outcome.detail for outcome in own if outcome.detail]
        if unchanged:
            remarks.append("Nothing changed on the screen.")
        return " ".join([prompts.DONE, *remarks])

    def _failure(self, outcomes: Sequence[Outcome]) -> tuple[int, str]:
        if self.error:
            return 0, f"Nothing in this turn ran. {self.error}"
        unfinished = [number for number, outcome in enumerate(outcomes) if outcome.status != "done"]
        if not unfinished:
            return len(self.calls), ""
        first = unfinished[0]
        # The whole batch is checked before it starts, so the action at fault may come after some that were skipped.
        culprit = next((number for number in unfinished if outcomes[number].status != "skipped"), first)
        outcome = outcomes[culprit]
        ran = f"Only the first {first} of this turn's actions ran." if first else "This turn stopped at its start."
        label = f"Action {culprit + 1} ({self.actions[culprit].type})"
        return self._call_indexes[first], f"{ran} {label}: {prompts.STATUS[outcome.status]} {outcome.detail}".strip()

    def _image(self, index: int, outcomes: Sequence[Outcome], size: tuple[int, int]) -> Frame | None:
        for call_index, action, outcome in zip(self._call_indexes, self.actions, outcomes, strict=False):
            look = _look(action)
            if call_index != index or outcome.frame is None or look is None:
                continue
            match look:
                case Zoom():
                    return crop(outcome.frame, look.box, *size)
                case Screenshot():
                    # A closing screenshot is answered by the newer picture that every message carries.
                    if index < len(self.calls) - 1:
                        return fit(outcome.frame, *size, JPEG_QUALITY)
                case _:
                    assert_never(look)
        return None


def _choices(path: str) -> tuple[Action, ...]:
    labels = path.split(" > ", MAX_BATCH)
    return tuple(
        parse_action({"type": "choose", "label": label.strip(), "submenu": number < len(labels)})
        for number, label in enumerate(labels, 1)
    )


def _look(action: Action) -> Screenshot | Zoom | None:
    """The action, if it is answered with a picture."""
    match action:
        case Screenshot() | Zoom():
            return action
        case Input() | Choose() | Wait():
            return None
        case _:
            assert_never(action)
