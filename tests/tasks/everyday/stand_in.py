"""A planner that is played from outside, through the command FOLDER/nodkey."""

import asyncio
import itertools
import json
from contextlib import suppress

from tests.tasks.everyday.calls import STARTED
from tests.tasks.everyday.folders import install_command, save_png, write_whole

POLL_SECONDS = 0.03
NO_TASK = "No task is under way: the last one has ended, or its time is up. Run `task` for the next."


class StandIn:
    def __init__(self, folder):
        self._folder = folder.absolute()
        self._pictures = itertools.count(1)
        self._unanswered = None
        folder.mkdir(parents=True)  # Never one that may hold old requests.
        for name in ("requests", "answers", "pictures"):
            (folder / name).mkdir()
        install_command("planner", folder / "nodkey")

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        write_whole(self._folder / "done", "The harness has stopped early." if error else "All tasks are done.")

    def learn(self, instructions, tools):
        described = (
            f"{tool['name']}: {tool['description']}\n{json.dumps(tool['input_schema'], separators=(',', ':'))}"
            for tool in tools
        )
        write_whole(self._folder / "tools.txt", "\n\n".join([instructions, *described]))

    async def until_ready(self):
        """A task starts only when it is asked for, so that a late call of the last task never lands in it."""
        if self._unanswered:
            self._answer(NO_TASK)
        while (await self._next_request())["tool"] is not None:
            self._answer(NO_TASK)

    async def work(self, goal, calls):
        task = f"Task: {goal}\n{STARTED}"
        self._answer(task)
        while not calls.is_over:
            request = await self._next_request()
            if request["tool"] is None:
                self._answer(task)
                continue
            answer = await calls.call(request["tool"], request["arguments"])
            paths = [await asyncio.to_thread(self._keep, jpeg) for jpeg in answer.jpegs]
            self._answer("\n".join([answer.text, *(f"Picture: {path}" for path in paths)]))

    async def _next_request(self):
        while True:
            for path in sorted((self._folder / "requests").glob("*.json")):
                with suppress(FileNotFoundError):  # The command has given up.
                    request = json.loads(path.read_text())
                    path.unlink()
                    self._unanswered = path.stem
                    return request
            await asyncio.sleep(POLL_SECONDS)

    def _answer(self, text):
        write_whole(self._folder / "answers" / f"{self._unanswered}.txt", text)
        self._unanswered = None

    def _keep(self, jpeg):
        path = self._folder / "pictures" / f"{next(self._pictures):04}.png"
        save_png(jpeg, path)
        return path
