import pytest

from tests.run.reviewing import Model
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


@pytest.fixture
def model(monkeypatch, start):
    (start.data_dir / "secrets.toml").write_text('pin = "4711"')
    monkeypatch.setattr("nodkey.models.reviewer.open_endpoint", (model := Model()).open)
    return model
