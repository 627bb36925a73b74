import asyncio

import pytest

from nodkey_firmware import VERSION, controller
from tests.appliance.rig import typing
from tests.run.virtual import simulated


@pytest.mark.parametrize(("version", "told"), [("0.1.0", True), ("0.1.1", True), (VERSION, False), ("0.10.0", False)])
@simulated
async def test_an_older_firmware_works_and_its_update_is_told_until_it_is_made(start, monkeypatch, version, told):
    monkeypatch.setattr(controller, "_FIRMWARE", version.encode())
    async with start() as rig:
        await rig.start()
        assert await rig.do(typing("a")) == ["done"]
        assert ("The firmware has an update" in (await rig.operator.get("/")).text) == told
        monkeypatch.undo()
        await asyncio.sleep(0.5)
        assert not rig.site.alerts.shown
