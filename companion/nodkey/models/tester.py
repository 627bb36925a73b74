"""Tries a model's settings with one real request, which holds a blank picture and nothing of the owner's screen."""

from collections import deque
from collections.abc import Callable

import numpy as np

from nodkey.config.settings import Settings
from nodkey.core.errors import Conflict
from nodkey.core.frame import Frame
from nodkey.core.planner import Brief, Observation
from nodkey.models.providers import open_model
from nodkey.screen import images

TESTS_AN_HOUR = 30  # Each test costs money, and takes no press of ARM.
TOO_OFTEN = "too_many_tests"
LONGEST_SECONDS = 50  # The owner waits for it, and a proxy in front may give up after 60.
WIDTH = 640
HEIGHT = 480
TASK = "This only tests the connection, and the screen is blank. Take no action. Say that the task is done."


class ModelTester:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._begun_at: deque[float] = deque(maxlen=TESTS_AN_HOUR)

    async def of(self, name: str, settings: Settings) -> str:
        """Tests this model, and says what that cost. A fault is raised as a run would meet it."""
        if len(self._begun_at) == TESTS_AN_HOUR and self._clock() - self._begun_at[0] < 3_600:
            raise Conflict(f"A model is tested at most {TESTS_AN_HOUR} times an hour. Try again later.", code=TOO_OFTEN)
        seconds = min(settings.limits.planner_seconds, LONGEST_SECONDS)
        planner = await open_model(name, settings.planner, Brief(TASK), seconds)
        try:
            self._begun_at.append(self._clock())
            blank = images.encode(np.full((HEIGHT, WIDTH, 3), 128, np.uint8))
            await planner.plan(Observation(Frame(blank, WIDTH, HEIGHT, 0)))
        finally:
            await planner.close()
        return f"The model answered. That took {planner.usage.tokens:,} tokens, or ${planner.usage.dollars:.3f}."
