import pytest

from tests.run.virtual import Planner, Start


@pytest.fixture
def start(tmp_path):
    return Start(tmp_path)


@pytest.fixture
def planner(monkeypatch):
    return Planner(monkeypatch)
