"""What an agent can do through MCP. No tool arms, approves or changes policy."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from nodkey.config.redaction import MARK
from nodkey.core import actions
from nodkey.core.actions import MAX_BATCH, MAX_TEXT, Batch, Box, Pixel, Zoom
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict, NodkeyError
from nodkey.core.frame import Frame
from nodkey.core.strict_model import StrictModel
from nodkey.core.words import Search, Word, looking_for, rows_of
from nodkey.gate.card import Note
from nodkey.models.prompts import DECLARING
from nodkey.run.inbox import Receipt
from nodkey.run.request import RunRequest, Task
from nodkey.run.run import Run
from nodkey.scene import likeness, names
from nodkey.scene.proofreading import proofread, with_doubts
from nodkey.screen import images
from nodkey.screen.watch import Look, Watcher
from nodkey.server.api.views import BatchView, RunView, StatusView
from nodkey.server.mcp.scale import Scale
from nodkey.server.site import Site

MAX_WAIT_SECONDS = 45  # Clients commonly give up on a call at 60 s.
ZOOM_SIZE = (1280, 720)

Seconds = Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS, description="How long to wait, at most.")]


class NoArguments(StrictModel):
    pass


class AnyArguments(BaseModel):
    pass  # Whatever comes with a call to stop, it stops.


class StatusArguments(StrictModel):
    seconds: Seconds = 0


class StartArguments(StrictModel):
    task: Task = Field(description="What you will do, in words for the owner.")


class FinishArguments(StrictModel):
    summary: Note


class ActArguments(StrictModel):
    actions: Batch
    reason: Note = Field("", description="Why, in words for the owner.")
    seconds: Seconds = 25


class ResultArguments(StrictModel):
    batch: int
    seconds: Seconds = 25


class WaitArguments(StrictModel):
    seconds: Seconds = 10


class WaitForTextArguments(WaitArguments):
    text: Annotated[str, Field(pattern=r"\S", max_length=200)]
    whole_line: bool = Field(False, description="Only where nothing else stands in its line, as on a button.")


class ReadTextArguments(StrictModel):
    region: tuple[Pixel, Pixel, Pixel, Pixel] | None = Field(None, description="Only this [x, y, width, height].")


@dataclass(frozen=True)
class ToolAnswer:
    facts: dict[str, Any]
    pictures: list[Frame] = field(default_factory=list)


class Agent:
    """One call's view of the appliance. State is kept by token, so an agent that reconnects carries on."""

    def __init__(self, site: Site, caller: Caller, for_model: bool) -> None:
        self._site = site
        self._caller = caller
        self._for_model = for_model

    async def status(self, arguments: StatusArguments) -> ToolAnswer:
        facts = self._status()
        with suppress(NodkeyError):
            run = await self._run()
            await self._until(lambda: run.armed or run.ended, arguments.seconds)
            facts = self._status() | self._about(run) | {"secrets": run.config.secrets.stored.names}
        return ToolAnswer(facts)

    async def start_run(self, arguments: StartArguments) -> ToolAnswer:
        return ToolAnswer(
            self._about(await self._site.runs.start(RunRequest(task=arguments.task, planner="external"), self._caller))
        )

    async def finish_run(self, arguments: FinishArguments) -> ToolAnswer:
        run = await self._live()
        await run.finish(self._caller, arguments.summary)
        await self._until(lambda: not run.armed, 1)
        return ToolAnswer(self._about(run))

    async def stop(self, _: AnyArguments) -> ToolAnswer:
        self._site.runs.stop(self._caller)
        return ToolAnswer({"armed": False})

    async def screenshot(self, _: NoArguments) -> ToolAnswer:
        frame, scale = await self._screen()
        return ToolAnswer({"width": scale.shown[0], "height": scale.shown[1]}, [frame])

    async def zoom(self, zoom: Zoom) -> ToolAnswer:
        frame, scale = await self._screen(shown_whole=False)
        box = scale.region(zoom.box)
        return ToolAnswer({"region": zoom.box}, [await asyncio.to_thread(images.crop, frame, box, *ZOOM_SIZE)])

    async def read_text(self, arguments: ReadTextArguments) -> ToolAnswer:
        frame, scale = await self._screen(shown_whole=arguments.region is None)
        region = scale.region(Box(*arguments.region)) if arguments.region else None
        words = _in_reading_order(await self._read(frame, region))
        return ToolAnswer({"lines": [_line(word, scale) for word in words]})

    async def wait_for_text(self, arguments: WaitForTextArguments) -> ToolAnswer:
        deadline = time.monotonic() + arguments.seconds
        places = partial(names.places, arguments.text, whole_line=arguments.whole_line)
        changed: tuple[Box, ...] = ()
        while True:
            frame, scale = await self._screen()
            words = await self._read(frame, search=looking_for(lambda words: bool(places(words)), changed))
            found = places(words)
            left = deadline - time.monotonic()
            if found or left <= 0:
                break
            changed = await self._change(left)
        shown = [word for word, _ in found] or await asyncio.to_thread(likeness.similar, arguments.text, words)
        frame = await (await self._run()).config.reader.safe(frame)  # The reading may have met a secret.
        lines = {"lines" if found else "similar": [_line(word, scale) for word in shown]}
        return ToolAnswer(
            {"found": bool(found), "centres": [scale.point(box.centre) for _, box in found]} | lines, [frame]
        )

    async def wait_for_change(self, arguments: WaitArguments) -> ToolAnswer:
        boxes = await self._change(arguments.seconds)
        frame, scale = await self._screen()
        return ToolAnswer({"changed": bool(boxes), "boxes": scale.boxes(boxes)}, [frame])

    async def act(self, act: ActArguments) -> ToolAnswer:
        run = await self._live()
        scale = self._scale(self._site.capture.picture())
        batch = [scale.on_screen(action, index) for index, action in enumerate(act.actions)]
        return await self._result(run, await run.propose(self._caller, batch, act.reason), act.seconds)

    async def act_once(self, action: actions.Action) -> ToolAnswer:
        return await self.act(ActArguments(actions=(action,)))

    async def result(self, arguments: ResultArguments) -> ToolAnswer:
        run = await self._run()
        return await self._result(run, run.inbox.find(arguments.batch), arguments.seconds)

    async def _result(self, run: Run, receipt: Receipt, seconds: float) -> ToolAnswer:
        await self._until(lambda: receipt.outcomes is not None, seconds)
        pictures = {}
        if receipt.outcomes is not None and run.armed:
            for number, (box, outcome) in enumerate(zip(receipt.zooms, receipt.outcomes, strict=True), 1):
                if outcome.frame:
                    frame = await run.config.reader.safe(outcome.frame)
                    picture = await asyncio.to_thread(images.crop, frame, box, *ZOOM_SIZE) if box else frame
                    pictures[f"action {number}"] = picture
            with suppress(NodkeyError):  # The outcomes matter more than the picture.
                pictures["now"] = await self._site.access.screen(self._caller)
        outcomes = BatchView.of(receipt).model_dump()["outcomes"]
        scale = self._scale(pictures.get("now") or self._site.capture.latest())
        for each in outcomes or ():
            if self._for_model and each.get("changed"):
                each["changed"] = scale.boxes(each["changed"])
        facts = {"batch": receipt.number, "pending": outcomes is None, "outcomes": outcomes, "images": [*pictures]}
        return ToolAnswer(facts | self._about(run), [*pictures.values()])

    async def _run(self) -> Run:
        if (run := self._site.runs.current) is None:
            raise Conflict("You have no run. Call start_run first.", code="no_run")
        await self._site.access.find(run.id, self._caller)
        return run

    async def _live(self) -> Run:
        return await self._site.access.live((await self._run()).id, self._caller)

    async def _screen(self, shown_whole: bool = True) -> tuple[Frame, Scale]:
        frame = await self._site.access.screen(self._caller, shown_whole)
        return frame, self._scale(frame)

    async def _read(self, frame: Frame, region: Box | None = None, search: Search | None = None) -> list[Word]:
        words = await (await self._run()).config.reader.read(frame, region, search)
        return await asyncio.to_thread(proofread, frame, words)

    def _scale(self, frame: Frame | None) -> Scale:
        return Scale.of(frame, self._for_model)

    def _status(self) -> dict[str, Any]:
        facts = StatusView.of(self._site).model_dump()
        if frame := self._site.capture.latest():
            facts["width"], facts["height"] = self._scale(frame).shown
        return facts

    async def _change(self, seconds: float) -> tuple[Box, ...]:
        """Where the screen comes to differ from the agent's last look, if it does in time."""
        run = await self._run()
        watcher = Watcher(self._site.capture, self._site.preferences.ignored_in)
        look = run.inbox.seen_by(self._caller.id) or Look(
            (await self._site.access.screen(self._caller, shown_whole=False),)
        )
        return await watcher.changes_within(await watcher.baseline(look), seconds)

    async def _until(self, condition: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._site.changed.until(condition), seconds)

    def _about(self, run: Run) -> dict[str, Any]:
        view = RunView.live(run, self._caller)
        return {"run": view.model_dump(include={"id", "state", "reason", "message", "notes", "steps"})}


def _in_reading_order(words: list[Word]) -> list[Word]:
    ordered = [word for row in rows_of(words) for word in row]
    return ordered + [word for word in words if word not in ordered]


def _line(word: Word, scale: Scale) -> dict[str, Any]:
    line = {"text": word.text, "box": scale.boxes([word.box])[0], "confidence": round(word.confidence, 2)}
    if MARK not in word.text:
        marked = with_doubts(word)
        if marked != word.text:
            line["doubtful"] = marked
    return line


@dataclass(frozen=True)
class Tool:
    arguments: type[BaseModel]
    call: Callable[[Agent, Any], Awaitable[ToolAnswer]]
    description: str
    read_only: bool = False


_ASKS = "The owner may have to approve it. Give `does` and `consequence` as for `act`, and read its answer alike."

TOOLS = {
    "status": Tool(
        StatusArguments,
        Agent.status,
        "The appliance and your run. With seconds, waits for the owner to press ARM.",
        True,
    ),
    "start_run": Tool(
        StartArguments, Agent.start_run, "Starts your run. You can see and act once the owner presses ARM."
    ),
    "finish_run": Tool(
        FinishArguments,
        Agent.finish_run,
        "Disarms, and hands your run to the owner to judge. No other can start until then.",
    ),
    "stop": Tool(AnyArguments, Agent.stop, "Disarms at once and cancels the run."),
    "screenshot": Tool(
        NoArguments, Agent.screenshot, "The screen at rest. All coordinates are pixels of this image.", True
    ),
    "zoom": Tool(Zoom, Agent.zoom, "A region, magnified. Coordinates stay those of the screenshot.", True),
    "read_text": Tool(
        ReadTextArguments,
        Agent.read_text,
        "The screen's text by OCR: lines with [x, y, width, height] and a confidence from 0 to 1. Takes seconds. "
        "`doubtful` has in brackets the characters that may be misread: zoom on them before you rely on a code.",
        True,
    ),
    "wait_for_text": Tool(
        WaitForTextArguments,
        Agent.wait_for_text,
        "Waits until this text is on the screen as whole words, in any case. Says where and in which lines, or "
        "else what is similar, with a screenshot. It stops reading once it has found the text, so there may be more.",
        True,
    ),
    "wait_for_change": Tool(
        WaitArguments, Agent.wait_for_change, "Waits until the screen differs from your last look.", True
    ),
    "act": Tool(
        ActArguments,
        Agent.act,
        f"Proposes up to {MAX_BATCH} actions, done in order until one is not. "
        "Each call costs the owner a tap that can approve them all, so batch, and set `expect`. A batch can go on "
        "into a menu or dialog that it opens: `choose` items by the labels that you foresee, and give keys an "
        f"`expect`. A wrong guess sends nothing. Give each action `does`. {DECLARING} "
        "Answers with an outcome for each, and the pictures that `images` names, the last of them a new screenshot. "
        "If `pending` is true it has not ended yet: call `result`, and do not act again.",
    ),
    "result": Tool(ResultArguments, Agent.result, "Waits for the outcomes of a pending batch.", True),
    "click": Tool(actions.Click, Agent.act_once, f"Clicks. For more than one action, use `act`. {_ASKS}"),
    "move": Tool(actions.Move, Agent.act_once, f"Moves the pointer. {_ASKS}"),
    "drag": Tool(actions.Drag, Agent.act_once, f"Drags from x, y to to_x, to_y. {_ASKS}"),
    "scroll": Tool(actions.Scroll, Agent.act_once, f"Scrolls by notches; positive is right and down. {_ASKS}"),
    "button": Tool(actions.Button, Agent.act_once, f"Holds a mouse button for up to 60 s, or releases it. {_ASKS}"),
    "type": Tool(
        actions.Type,
        Agent.act_once,
        f"Types up to {MAX_TEXT:,} characters exactly, or none if the keyboard cannot make one of them. {_ASKS}",
    ),
    "secret": Tool(actions.Secret, Agent.act_once, f"Types a secret that `status` names. {_ASKS}"),
    "key": Tool(actions.Key, Agent.act_once, f"Presses a chord such as ctrl+s. {_ASKS}"),
    "hold": Tool(actions.Hold, Agent.act_once, f"Holds a chord down. {_ASKS}"),
    "wait": Tool(actions.Wait, Agent.act_once, "Lets time pass. Answers as `act` does.", True),
}
