import pytest

from nodkey.record.database import Database


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path)
    yield database
    database.close()
