import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.providers import ModelName, ModelTables, PlannerSettings, settings_class
from nodkey.core.actions import points
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.planner import Brief, Finished, PlannerError
from nodkey.core.setting_names import page_of
from nodkey.models import toolset
from nodkey.models.batch import CallBatch
from nodkey.models.coordinates import CoordinateMap
from nodkey.models.dialect import COMPUTER, Call
from nodkey.models.providers import MODELS, PROVIDERS, open_model, unavailable
from tests import needs
from tests.models import loopback
from tests.models.screens import after

CONSENT = {"consent_to_send_screenshots": True}
PROXY = {"url": "https://proxy.example", "host_id": "desk", "token": "t"}


def local(url, model="m"):
    return {"local": {"model": model, "base_url": url, "coordinates": "pixels"}}


@pytest.mark.parametrize(
    ("name", "settings", "told"),
    [
        ("gemini", CONSENT, "Choose one of"),
        ("claude", {"claude": {"api_key": "k"}}, "needs your consent"),
        ("claude", CONSENT, "ANTHROPIC_API_KEY"),
        ("openai", CONSENT | {"openai": {"api_key": " "}}, "OPENAI_API_KEY"),
        ("openai", CONSENT | {"openai": {"api_key": "sk-…"}}, "Copy it again"),
        ("claude", CONSENT | {"claude": {"api_key": "k", "model": "claude-next"}}, "Set “Price”"),
        ("local", {}, "No local model"),
        ("claude", {"proxy": PROXY}, "needs your consent"),
        ("local", {"proxy": PROXY} | local("http://127.0.0.1"), "needs your consent"),
        ("claude", CONSENT | {"proxy": PROXY | {"url": "http://proxy.example"}}, "https"),
        ("claude", CONSENT | {"proxy": PROXY | {"bypass": True}}, "ANTHROPIC_API_KEY"),
    ],
)
def test_what_is_missing_is_named(name, settings, told):
    assert told in unavailable(name, PlannerSettings.model_validate(settings))


@pytest.mark.parametrize("host", ["localhost:11434", "127.0.0.1", "[::1]:8", "192.168.1.9", "10.1.1.1", "GPU.local"])
def test_a_model_at_home_needs_no_consent(host):
    assert unavailable("local", PlannerSettings.model_validate(local(f"http://{host}/v1"))) == ""


@pytest.mark.parametrize(
    "host", ["a.example", "192.0.2.1", "10.0.0.1.example", "10.0.0.1@a.example", "[2001:db8::1]", "["]
)
def test_any_other_address_does(host):
    assert "consent" in unavailable("local", PlannerSettings.model_validate(local(f"http://{host}/v1")))


@pytest.mark.parametrize(
    "model", ["qwen3-vl:235b-cloud", "glm:cloud", "GLM:Cloud ", "glm-cloud:latest", "me/glm:cloud"]
)
async def test_a_cloud_model_needs_consent_at_any_address(model):
    with loopback.local_server([]) as server:
        settings = local(server.settings().local.base_url, model)
        with pytest.raises(Conflict, match=r"its own servers.*consent"):
            await open_model("local", PlannerSettings.model_validate(settings), Brief("x"), 9)
    assert server.requests == []
    assert unavailable("local", PlannerSettings.model_validate(settings | CONSENT)) == ""


@pytest.mark.parametrize("model", ["cloud", "pointcloud:7b", "my-cloud-helper:7b", "big-cloud/vision"])
def test_other_names_with_that_word_do_not(model):
    assert unavailable("local", PlannerSettings.model_validate(local("http://127.0.0.1", model))) == ""


@pytest.mark.parametrize("host", ["127.0.0.1:hush", "127.0.0.1:99999", "127.0.0.1:0", "", "[", "a..local", "☃.local"])
def test_a_malformed_address_is_named_and_not_quoted(host):
    url = f"https://{host}/hush"
    for name, settings, table in [
        ("local", local(url), "local"),
        ("local", CONSENT | local(url), "local"),
        ("claude", CONSENT | {"claude": {"api_key": "k", "base_url": url}}, "claude"),
        ("claude", CONSENT | {"proxy": PROXY | {"url": url}}, "proxy"),
    ]:
        told = unavailable(name, PlannerSettings.model_validate(settings))
        assert f"“Address” under {page_of(f'planner.{table}')} is not an address" in told
        assert "hush" not in told


@pytest.mark.parametrize("name", MODELS)
def test_every_provider_needs_consent_away_from_home(name):
    fields = local("https://a.example")["local"] | {"api_key": "k", "price": [1, 1]}
    table = {key: value for key, value in fields.items() if key in settings_class(name).model_fields}
    assert "consent" in unavailable(name, PlannerSettings.model_validate({"default": name, name: table}))
    assert unavailable(name, PlannerSettings.model_validate(CONSENT | {name: table})) == ""


def test_each_provider_has_a_name_a_table_and_a_module_that_takes_that_table():
    assert tuple(PROVIDERS) == get_args(ModelName) == tuple(ModelTables.model_fields)
    for name, dialect in PROVIDERS.items():
        assert dialect.request.__annotations__["settings"] is settings_class(name)


def test_a_price_is_known_through_a_gateway_in_another_format():
    table = {"api_key": "k", "model": "claude-sonnet-5-6", "base_url": "https://a.example"}
    assert unavailable("openai", PlannerSettings.model_validate(CONSENT | {"openai": table})) == ""


async def test_without_consent_nothing_is_sent():
    with loopback.claude_server([]) as server, pytest.raises(Conflict, match="consent"):
        await open_model("claude", server.settings().model_copy(update=dict.fromkeys(CONSENT, False)), Brief("x"), 9)
    assert server.requests == []


async def test_the_key_can_come_from_the_environment(start, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", loopback.KEY)
    planner, _ = await start(loopback.claude_server, [loopback.finish()], api_key=None)
    assert isinstance(await planner.plan(after()), Finished)


@needs.real_time
def test_importing_the_planners_loads_no_sdk():
    code = "import sys, nodkey.models.providers; sys.exit(bool({'anthropic', 'openai'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


WORDS = st.sampled_from(
    [*toolset.CLICKS, "left_click_drag", "zoom", "scroll", "key", "hold_key", "wait", "type", "click", "drag", "up"]
)
FIELDS = st.sampled_from(
    [
        *toolset._Input.model_fields,
        "x",
        "y",
        "path",
        "scroll_y",
        "button",
        "type",
        "content",
        "usage",
        "status",
        "pixels",
        "time",
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(-1, 1300) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=6,
)


@pytest.mark.parametrize("name", MODELS)
@given(verb=WORDS, fields=st.dictionaries(FIELDS, JUNK, max_size=4))
def test_any_call_becomes_actions_on_the_screen_or_an_error(name, verb, fields):
    arguments = fields | {"action": verb} if name != "openai" else {"actions": [fields | {"type": verb}]}
    batch = CallBatch.translate(
        (Call("1", COMPUTER, arguments),), PROVIDERS[name], CoordinateMap((1920, 1080), (1280, 720), (5, 5))
    )
    assert bool(batch.error) != bool(batch.actions)
    assert all(0 <= x < 1920 and 0 <= y < 1080 for action in batch.actions for x, y in points(action))


@pytest.mark.parametrize("provider", [loopback.claude_server, loopback.openai_server, loopback.local_server])
@given(data=st.data())
def test_a_reply_with_any_field_spoiled_is_read_or_refused(provider, data):
    dialect, server = PROVIDERS[provider.name], provider([])
    server.server_close()
    step = loopback.turn(loopback.click(1, 1), loopback.secret("wifi"), reason="Why", safety_checks=("Careful",))
    reply = server.reply(step, dialect.request(getattr(server.settings(), provider.name), []))
    node, field = data.draw(st.sampled_from([(node, field) for node in loopback.walk(reply) for field in node]))
    node[field] = data.draw(JUNK)
    try:
        assert min(dialect.tokens(reply)) >= 0
        turn = dialect.read(reply)
    except (Invalid, PlannerError):
        return
    assert turn.calls or turn.text
