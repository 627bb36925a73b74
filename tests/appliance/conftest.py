import pytest

from nodkey.sim.bench import Bench
from tests.appliance.rig import running


@pytest.fixture
async def bench(tmp_path, real_time):
    async with Bench(tmp_path, frames_per_second=30) as bench:
        yield bench


@pytest.fixture
def start(bench, tmp_path):
    """`async with start(**settings) as rig`."""
    (tmp_path / "data").mkdir()
    return lambda **settings: running(bench, tmp_path / "data", **settings)
