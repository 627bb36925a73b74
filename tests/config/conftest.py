from tests.run.conftest import planner, start  # noqa: F401
