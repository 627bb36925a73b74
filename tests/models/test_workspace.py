"""An Anthropic key that spans workspaces, by each way that a request can take."""

import contextlib

import pytest

from nodkey.config import tomlfile
from nodkey.config.providers import ReviewerSettings
from nodkey.config.settings import Settings
from nodkey.core.errors import Invalid, NodkeyError
from nodkey.models.reviewer import Reviewer
from nodkey.models.tester import ModelTester
from nodkey.proxy.hosts import Hosts
from tests import needs
from tests.models.loopback import claude_server, finish
from tests.models.screens import frame
from tests.proxy.serving import appliance_settings, proxy_for

CURE = "give the ID of a workspace"


async def trial(planner):
    try:
        return await ModelTester(lambda: 0).of("claude", Settings(planner=planner))
    except NodkeyError as error:
        return error.message


async def review(planner):
    reviewer = Reviewer(planner.model_copy(update={"reviewer": ReviewerSettings(provider="claude")}), lambda usage: 0)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(reviewer.close)
        return str(await reviewer.judge("Click", frame(), ()))


@needs.real_time
@pytest.mark.parametrize("by_proxy", [False, True])
@pytest.mark.parametrize(("ask", "answered"), [(trial, "The model answered"), (review, "It only looks.")])
async def test_the_workspace_is_named_and_a_refusal_names_the_setting(tmp_path, by_proxy, ask, answered):
    async def told(**model):
        if not by_proxy:
            return await ask(server.settings(**model))
        async with proxy_for(server, hosts, claude=server.model_settings() | model) as url:
            return await ask(appliance_settings(url, "desk", token))

    token = (hosts := Hosts(tmp_path)).add("desk")
    with claude_server([finish("Ordinary: It only looks.")]) as server:
        server.workspace = "wrkspc_01"
        assert CURE in await told() and CURE in await told(workspace_id="wrkspc_02")
        assert answered in await told(workspace_id="wrkspc_01")
    assert server.violations == []


@pytest.mark.parametrize("written", ["", r"a\r\nX-Other: b", r"wrkspc_01\n", "Büro"])
def test_a_workspace_that_no_header_could_carry_is_refused(written):
    with pytest.raises(Invalid, match="workspace_id: use only letters"):
        tomlfile.parse(f'[planner.claude]\nworkspace_id = "{written}"', Settings, "settings.toml")
