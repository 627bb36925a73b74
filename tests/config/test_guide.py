"""Getting started says what is so of a model, and pays for a test only when it is asked to."""

import asyncio
import html
import json
import re

import pytest

from nodkey.core.planner import PlannerError
from nodkey.models.failures import KEY_REFUSED
from nodkey.models.tester import ModelTester
from tests.config.owner import confirm, press, settings
from tests.run.virtual import simulated

READY = {"planner": {"consent_to_send_screenshots": True, "claude": {"api_key": "right"}}}
REFUSAL = PlannerError("The provider does not accept the API key.", code=KEY_REFUSED)


@pytest.fixture
def paid(monkeypatch):
    """The key of each test that reached the provider."""
    keys = []

    async def of(_, name, settings):
        keys.append(key := getattr(settings.planner, name).key())
        await asyncio.sleep(1)
        if key != "right":
            raise REFUSAL
        return "The model answered."

    monkeypatch.setattr(ModelTester, "of", of)
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    return keys


async def save(rig, name, key=""):
    stored = (await settings(rig))["planner"][name] or {}
    form = {"was": json.dumps({f"{name}.api_key": stored.get("api_key")}), f"set.{name}.api_key": key}
    (await rig.operator.post(f"/ui/guide/{name}", data=form)).raise_for_status()
    if rig.site.presses.waiting:
        assert await press(rig) == "confirmed"


async def try_out(rig, name="claude"):
    return (await rig.operator.post(f"/ui/guide/{name}/test")).text


async def step_3(rig):
    page = (await rig.operator.get("/setup/guide")).text
    return " ".join(html.unescape(re.sub("<.*?>", "", re.search(r"(?s)3\. .*?</section>", page)[0])).split())


@simulated
async def test_a_model_is_done_only_while_its_present_key_is_known_to_work(start, paid):
    async with start() as rig:
        assert "You need its key" in await step_3(rig)
        await confirm(rig, READY)
        assert "model Tasks go to: Claude. Open it below to test it." in await step_3(rig)
        await save(rig, "claude", "wrong")
        await try_out(rig)
        assert "model Claude: The provider does not accept" in await step_3(rig)
        await save(rig, "claude", "right")
        await try_out(rig)
        assert "model done Tasks go to: Claude." in await step_3(rig)
        await confirm(rig, {"planner": {"claude": {"api_key": "another"}}})
        assert "done" not in await step_3(rig)


@simulated
async def test_a_run_whose_key_is_refused_undoes_the_step(start, paid, planner, monkeypatch):
    async def refuse(_):
        raise REFUSAL

    async with start() as rig:
        await confirm(rig, READY)
        await save(rig, "claude")
        await try_out(rig)
        monkeypatch.setattr(planner, "plan", refuse)
        await rig.start(planner="claude")
        await rig.reaches("failed")
        assert "model Claude: The provider does not accept" in await step_3(rig)


@simulated
async def test_a_key_with_no_consent_is_asked_for_consent(start, paid):
    async with start() as rig:
        await save(rig, "openai", "right")
        told = await step_3(rig)
        assert "OpenAI: This model needs your consent" in told and "its key" not in told
        await confirm(rig, {"planner": {"consent_to_send_screenshots": True}})
        assert "OpenAI is set up. To use it" in await step_3(rig)


@pytest.mark.parametrize("name", ["openai", "local"])
@simulated
async def test_an_empty_form_displaces_no_model_and_a_filled_one_does(start, paid, name):
    async with start() as rig:
        await confirm(rig, READY)
        await save(rig, name)
        assert rig.site.settings.planner.default == "claude"
        await save(rig, "openai", "right")
        assert rig.site.settings.planner.default == rig.site.settings.planner.reviewer.provider == "openai"


@simulated
async def test_each_save_pays_for_one_test_however_often_the_page_is_loaded(start, paid):
    async with start() as rig:
        await confirm(rig, READY)
        assert await try_out(rig) == "" and paid == []
        for saves in (1, 2):
            await save(rig, "claude")
            answers = [*await asyncio.gather(try_out(rig), try_out(rig)), await try_out(rig)]
            answers.append((await rig.operator.get("/setup/guide/claude?unchanged")).text)
            assert all("The model answered" in answer for answer in answers) and len(paid) == saves


@simulated
async def test_behind_a_proxy_an_empty_form_displaces_no_model_either(start, paid):
    proxy = {"url": "https://proxy.example", "token": "a" * 32, "host_id": "desk"}
    async with start() as rig:
        await confirm(rig, {"planner": {"consent_to_send_screenshots": True, "proxy": proxy}})
        await save(rig, "openai")
        assert rig.site.settings.planner.default == "claude"


@simulated
async def test_a_run_says_nothing_of_a_key_that_was_saved_after_it(start, paid, planner, monkeypatch):
    async def refuse(_):
        raise REFUSAL

    async with start() as rig:
        await confirm(rig, READY)
        monkeypatch.setattr(planner, "plan", refuse)
        await rig.start(planner="claude")
        await rig.reaches("failed")
        await confirm(rig, {"planner": {"claude": {"api_key": "another"}}})
        assert "Open it below to test it" in await step_3(rig)
