"""What carries the reviewer's requests, in place of a provider."""

import asyncio

from nodkey.models.dialect import Service

FINE = "ordinary: It does no harm."
PLANNER = {
    "local": {"model": "eyes", "base_url": "http://127.0.0.1:9", "coordinates": "pixels"},
    "reviewer": {"provider": "local"},
}


class Model:
    service = Service(provider="local", price=(1000, 0))

    def __init__(self):
        self.answer, self.asked, self.thinking, self.closed = FINE, [], None, False
        self.answers = {}  # For a step's place in a request, if not the usual answer.

    async def open(self, *_):
        return self

    async def send(self, history, role):
        self.asked.append(history)
        await (self.thinking.wait() if self.thinking else asyncio.sleep(0))
        if isinstance(self.answer, Exception):
            raise self.answer
        places = self.questions[-1].rpartition("Judge these: ")[2].split(", ")
        content = "\n".join(f"{place}. {self.answers.get(int(place), self.answer)}" for place in places)
        return {"choices": [{"message": {"content": content}}], "usage": {"prompt_tokens": 100}}

    @property
    def questions(self):
        return [history[0]["content"][0]["text"] for history in self.asked]

    async def close(self):
        self.closed = True
