import pytest

from nodkey.record.database import Database
from tests.run.conftest import planner, start  # noqa: F401


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path)
    yield database
    database.close()
