"""What the owner can do about a screen that keeps changing: ignore a spot, decline to, or send a key unguarded."""

import asyncio
import random
import re
from contextlib import asynccontextmanager

import pytest

from nodkey.cli.appliance import in_background
from nodkey.config.preferences import Ignored, Region
from nodkey.core.actions import Box
from nodkey.screen import images
from tests.appliance.rig import click, key, typing
from tests.run.virtual import FIELD, simulated

OFFER = "Ignore that spot"
CORNER = {"x": 1180, "y": 4, "width": 90, "height": 36}


async def page(rig, path="/"):
    return (await rig.operator.get(path)).text


async def after_ticks(rig, card, *statuses):
    for status in statuses:
        assert OFFER not in await page(rig)
        rig.desktop.status, rig.bench.world.jpeg = status, None
        card = await rig.card(other_than=card)
    return card


@asynccontextmanager
async def flickering(world, seconds):
    """Another screen each time, with nothing to learn."""

    async def flicker():
        pick = random.Random(1)
        while True:
            picture = world.desktop.picture().copy()
            picture[:, : pick.randrange(200, 1200)] = pick.randrange(256)
            picture[pick.randrange(100, 600) :] = pick.randrange(256)
            world.jpeg = images.encode(picture)
            await asyncio.sleep(seconds)

    async with in_background(flicker()):
        yield


@pytest.mark.parametrize(("fields", "lasts"), [({"lasts": "run"}, False), ({}, True)])
@simulated
async def test_a_small_spot_that_withdraws_two_cards_is_offered_to_be_ignored(start, fields, lasts):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"))
        card = await after_ticks(rig, await rig.card(), "Ready 1", "Ready 7")
        spot = dict(re.findall(r'name="(x|y|width|height)" value="(\d+)"', await page(rig)))
        assert (await rig.operator.post("/ui/regions/add?stay=true", data=spot | fields)).status_code == 200
        assert (await rig.card(other_than=card))["unwatched"] == [[*map(int, spot.values())]]
        await rig.post("cancel")
        await rig.start()
        assert bool(rig.site.regions.ignored()) == lasts
    async with start() as rig:
        assert bool(rig.site.regions.ignored()) == lasts


@simulated
async def test_a_declined_offer_is_not_made_again(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"))
        card = await after_ticks(rig, await rig.card(), "Ready 1", "Ready 7")
        assert OFFER in await page(rig)
        assert (await rig.operator.post(f"/ui/runs/{rig.id}/decline_spot")).status_code == 200
        await after_ticks(rig, card, "Ready 4", "Ready 0")
        assert OFFER not in await page(rig) and rig.site.regions.ignored() == ()


@simulated
async def test_regions_of_another_resolution_are_kept_listed_and_can_be_removed(start):
    async with start() as rig:
        await rig.site.preferences.ignore(Ignored(regions=(Region(box=Box(1800, 0, 90, 30), size=(1920, 1080)),)))
        assert (await rig.operator.post("/ui/regions/add", data=CORNER)).status_code == 200
        assert (await rig.operator.post("/ui/regions/add", data=CORNER | {"lasts": "run"})).status_code == 409
    async with start() as rig:
        assert "at 1920×1080 (not in use now)" in await page(rig, "/setup/regions")
        other = {"x": 1800, "y": 0, "width": 90, "height": 30, "size": "1920x1080"}
        assert (await rig.operator.post("/ui/regions/remove", data=other)).status_code == 200
        assert "1920×1080" not in await page(rig, "/setup/regions")
        assert rig.site.regions.ignored() == (Box(**CORNER),)


@pytest.mark.parametrize("seconds", [0.2, 1.7])
@simulated
async def test_the_owners_key_gets_through_a_screen_that_never_rests_on_a_card_that_says_so(start, seconds):
    async with start() as rig, flickering(start.world, seconds):
        await rig.start(planner="manual", profile="relaxed")
        batch = await rig.propose(key("q"))
        await rig.reaches(lambda run: run["pending"] and "never rests" in "".join(run["pending"]["rules"]))
        assert "this is sent whatever it shows by then" in await page(rig) and await rig.inputs() == []
        await asyncio.sleep(5)
        assert (await rig.approve())["risk"] == "risky"
        assert await rig.statuses(batch) == ["done"] and await rig.typed() == "q"


@pytest.mark.parametrize(("planner", "action"), [("external", key("q")), ("manual", click(*FIELD))])
@simulated
async def test_an_agents_key_and_any_click_stay_guarded_there(start, planner, action):
    async with start() as rig, flickering(start.world, 1.7):
        await rig.start(planner=planner)
        assert await rig.statuses(await rig.propose(action)) == ["changed"] and await rig.inputs() == []
