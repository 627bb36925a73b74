from contextlib import closing

import pytest

from nodkey.record.database import Database
from nodkey.record.text_index import TextIndex
from tests.run.conftest import planner, start  # noqa: F401


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path)
    yield database
    database.close()


@pytest.fixture
def index():
    with closing(TextIndex()) as index:
        yield index
