from tests.appliance.test_task_files import file
from tests.run.virtual import simulated


@simulated
async def test_the_demos_routine_does_not_stand_in_for_a_task_with_files(start):
    async with start(demo_routine="bundled") as rig:
        response = await rig.operator.post("/v1/runs", json={"task": "Book this", "files": [file("a.txt", "12.50")]})
        assert response.status_code == 422 and "Only a model reads files" in response.text
