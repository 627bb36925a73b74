import pytest

from tests.run.stage import Stage
from tests.run.virtual import Planner, Start


@pytest.fixture
def start(tmp_path):
    return Start(tmp_path)


@pytest.fixture
def planner(monkeypatch):
    return Planner(monkeypatch)


@pytest.fixture
def stage(start):
    return Stage(start.world)
