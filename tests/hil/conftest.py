"""With --chip, the suite runs on one emulated chip, and on that chip's clock."""

from functools import cached_property

from tests.chip import emulated


class OnTheChip:
    def __init__(self, config):
        self._config = config

    @cached_property
    def board(self):
        board = emulated.Board(emulated.flashed(emulated.first_release()))  # So it has been through an update.
        self._config.add_cleanup(board.close)
        return board

    def pytest_asyncio_loop_factories(self):
        return {"chip": lambda: self.board.loop()}


def pytest_addoption(parser):
    parser.addoption("--chip", action="store_true", help="run the hardware suite against an emulated RP2040")


def pytest_configure(config):
    if config.getoption("--chip", False):
        config.pluginmanager.register(OnTheChip(config), "chip")
