from tests.appliance.conftest import bench, start  # noqa: F401
