import asyncio
import contextlib
import json
import logging
import re
import threading

import pytest

from nodkey.core.actions import Click, Type
from nodkey.core.errors import Conflict
from nodkey.core.planner import Finished, PlannerError
from nodkey.models.dialect import base64_jpeg
from nodkey.models.direct import DirectEndpoint
from nodkey.models.providers import PROVIDERS
from nodkey.proxy import app
from nodkey.proxy.allowance import MAX_AT_ONCE, Allowance, RateLimited
from tests.models import loopback
from tests.models.loopback import HANG, Raw, claude_server, click, finish, http_error, turn, type_text
from tests.models.screens import after, frame
from tests.models.waiting import skip_time, until
from tests.proxy.serving import proxy_for

HELLO = {"provider": "claude", "history": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]}
LOG_LINE = re.compile(r"host=[\w-]+ ms=\d+ input=\d+ output=\d+ cache_read=\d+ cache_write=\d+ error=[\w-]+")


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"code", "message", "retryable"}
    return response.status_code, error["code"]


async def test_the_proxy_chooses_the_provider_model_and_price(start):
    proxy = await start([turn(click(3, 4))], loopback.openai_server)
    planner = await proxy.planner(name="claude")
    assert (await planner.plan(after())).actions == (Click(x=3, y=4),)
    assert proxy.server.requests[0]["model"] == "gpt-6.2-sol"
    assert planner.usage.dollars == pytest.approx(0.0051)
    assert loopback.KEY not in (await proxy.client.get("/v1/hosts/desk/service")).text


async def test_a_task_meant_for_a_local_model_is_never_sent_to_the_cloud(start):
    proxy = await start([])
    with pytest.raises(Conflict, match="tick “Bypass”"):
        await proxy.planner(name="local")


async def test_a_proxy_with_a_provider_that_the_appliance_lacks_is_refused(start, monkeypatch):
    proxy = await start([], loopback.openai_server)
    monkeypatch.delitem(PROVIDERS, "openai")
    with pytest.raises(PlannerError, match="'openai', which this appliance does not know") as refused:
        await proxy.planner(name="claude")
    assert refused.value.code == "proxy_mismatch"


async def test_a_token_is_good_only_for_its_own_host_and_until_it_is_revoked(start):
    proxy = await start(lambda request: finish())
    proxy.hosts.add("kitchen")
    for host_id in "kitchen", "nobody", "..%5Cdesk", "DESK":
        assert refusal(await proxy.client.post(f"/v1/hosts/{host_id}/turns", json=HELLO)) == (401, "unauthorized")
    for header in "", "Bearer", "Bearer wrong", f"Basic {proxy.token}":
        assert (await proxy.client.get("/v1/hosts/desk/service", headers={"Authorization": header})).status_code == 401
    planner = await proxy.planner()
    proxy.hosts.revoke("desk")
    with pytest.raises(PlannerError, match="revoked"):
        await planner.plan(after())
    assert proxy.server.requests == []


@pytest.mark.parametrize(
    ("body", "refused"),
    [
        (HELLO | {"model": "claude-fable-5-2"}, (422, "invalid")),
        (HELLO | {"history": []}, (422, "invalid")),
        ([1], (422, "invalid")),
        (HELLO | {"provider": "openai"}, (409, "wrong_state")),
        (HELLO | {"history": [{"text": "x" * 2000}]}, (413, "context_full")),
    ],
)
async def test_a_bad_request_never_reaches_the_provider(start, monkeypatch, body, refused):
    async def in_chunks():
        yield json.dumps(body).encode()

    monkeypatch.setattr(app, "MAX_REQUEST_BYTES", 1000)
    proxy = await start([])
    assert refusal(await proxy.client.post("/v1/hosts/desk/turns", json=body)) == refused
    assert refusal(await proxy.client.post("/v1/hosts/desk/turns", content=in_chunks())) == refused
    assert proxy.server.requests == []


@pytest.mark.parametrize(
    ("answer", "code", "retryable"),
    [
        (http_error(529), "provider_unavailable", True),
        (http_error(429), "provider_rate_limit", True),
        (http_error(401), "provider_key", False),
        (Raw(200, b"<html>"), "provider_malformed", True),
    ],
)
async def test_the_providers_failures_reach_the_appliance_with_their_cause(start, answer, code, retryable):
    planner = await (await start(lambda request: answer)).planner()
    with pytest.raises(PlannerError) as caught:
        await planner.plan(after())
    assert (caught.value.code, caught.value.retryable) == (code, retryable)


async def test_the_timeout_is_the_proxys(start):
    proxy = await start([HANG], timeout_seconds=100)
    asking = asyncio.create_task(proxy.client.post("/v1/hosts/desk/turns", json=HELLO))
    await until(lambda: proxy.server.requests)
    skip_time(100)
    assert refusal(await asking) == (504, "provider_timeout")


async def test_an_appliance_that_stops_ends_its_request(start, caplog):
    proxy = await start([HANG])
    planning = asyncio.create_task((await proxy.planner()).plan(after()))
    await until(lambda: proxy.server.requests)
    planning.cancel()
    await until(lambda: "error=disconnected" in caplog.text)
    assert len(proxy.server.requests) == 1


async def test_the_rate_limit_is_per_appliance_and_is_waited_out(start, caplog):
    now = [0.0]
    proxy = await start(lambda request: finish(), clock=lambda: now[0], requests_per_minute=2)
    planner = await proxy.planner()
    await planner.plan(after())
    now[0] = 59.5
    response = await proxy.client.post("/v1/hosts/desk/turns", json=HELLO)
    assert (refusal(response), response.headers["Retry-After"]) == ((429, "rate_limited"), "1")
    other = await proxy.planner("kitchen", proxy.hosts.add("kitchen"))
    assert isinstance(await other.plan(after()), Finished)
    planning = asyncio.create_task(planner.plan(after(notes=["Again"])))
    await until(lambda: caplog.text.count("error=rate_limited") >= 2)
    now[0] = 60
    assert isinstance(await planning, Finished)


def test_requests_at_once_are_limited():
    allowance = Allowance(100, lambda: 0)
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_AT_ONCE):
            stack.enter_context(allowance.spend("desk"))
        with pytest.raises(RateLimited, match="at once"):
            stack.enter_context(allowance.spend("desk"))
    with allowance.spend("desk"):
        pass


async def test_any_replica_can_take_any_turn(start):
    proxy = await start([turn(click(1, 1)), turn(click(2, 2))])
    planner = await proxy.planner()
    await planner.plan(after())
    async with proxy_for(proxy.server, proxy.hosts) as replica:
        planner._endpoint._client.base_url = f"{replica}/v1/hosts/desk"
        assert (await planner.plan(after("done"))).actions == (Click(x=2, y=2),)
    assert len(proxy.server.requests[1]["messages"]) == 3 and proxy.server.violations == []


@pytest.mark.parametrize("provider", [claude_server, loopback.openai_server, loopback.local_server])
async def test_the_log_holds_no_prompt_screenshot_or_key(start, caplog, capfd, monkeypatch, provider):
    async def crash(self, history, role, meter):
        raise ValueError(history)

    caplog.set_level(logging.DEBUG)
    proxy = await start([turn(type_text("REPLY-CANARY")), http_error(400, "Bad text: TASK-CANARY")], provider)
    planner = await proxy.planner(task="TASK-CANARY")
    await planner.plan(after())
    with pytest.raises(PlannerError, match="TASK-CANARY"):
        await planner.plan(after("done"))
    await proxy.client.post("/v1/hosts/desk/turns", content=b"BODY-CANARY")
    await proxy.client.get("/v1/hosts/host-CANARY/service")
    monkeypatch.setattr(DirectEndpoint, "send", crash)
    with pytest.raises(PlannerError, match="unexpectedly"):
        await (await proxy.planner(task="TASK-CANARY")).plan(after())

    everything = caplog.text + "".join(capfd.readouterr())
    for private in "CANARY", base64_jpeg(frame())[:40], loopback.KEY, proxy.token:
        assert private not in everything
    lines = [record.getMessage() for record in caplog.records if record.name == "nodkey.proxy"]
    assert all(map(LOG_LINE.fullmatch, lines)) and "output=200" in lines[1]
    errors = [line.rpartition("=")[2] for line in lines]
    assert errors == ["-", "-", "provider_rejected", "invalid", "unauthorized", "-", "ValueError"]


async def test_100_appliances_are_served_at_once(start):
    together = threading.Barrier(100, timeout=120)

    def echo(request):
        together.wait()  # Nobody is answered until the provider holds all of their requests.
        return turn(type_text(re.search(r"task-\d+", json.dumps(request))[0]))

    async def appliance(number):
        planner = await proxy.planner(f"desk-{number}", proxy.hosts.add(f"desk-{number}"), f"task-{number}")
        return [(await planner.plan(seen)).actions for seen in (after(), after("done"))]

    proxy = await start(echo)
    replies = await asyncio.gather(*map(appliance, range(100)))
    assert replies == [[(Type(text=f"task-{number}"),)] * 2 for number in range(100)]
    assert len(proxy.server.requests) == 200 and proxy.server.violations == []
