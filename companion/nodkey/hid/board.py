"""The board, as all code outside this package has it: it can be watched and disarmed, and no more."""

from nodkey.core.board_status import BoardStatus, Polls
from nodkey.hid.link import Link


class Board:
    def __init__(self, port: str) -> None:
        self._link = Link(port)

    @property
    def status(self) -> BoardStatus:
        return self._link.status

    @property
    def polls(self) -> Polls:
        return self._link.polls

    async def run(self) -> None:
        await self._link.run()

    def disarm(self) -> None:
        self._link.disarm()
