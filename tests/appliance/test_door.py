"""What the server refuses, and how it says so."""

import json
import re

import httpx2

from nodkey.config.tables import MAX_REQUEST_BYTES
from nodkey.core.caller import Role
from nodkey.scene.ocr import Target
from nodkey.server.auth.costs import UPLOAD_BYTES
from nodkey.server.auth.door import WRONG_TOKENS_A_MINUTE
from tests.appliance.rig import click, typing

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}</pre></textarea>"


def stranger(rig, **options):
    return httpx2.AsyncClient(base_url=rig.url, trust_env=False, **options)


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"code", "message", "retryable"}
    return response.status_code, error["code"]


async def test_only_health_answers_without_a_token(start):
    async with start() as rig, stranger(rig) as nobody:
        assert (await nobody.get("/v1/health")).json() == {"ok": True}
        for path in (
            "/",
            "/v1/status",
            "/v1/screen",
            "/v1/runs",
            "/history",
            "/ui/live",
            "/sim/host",
            "/v1/openapi.json",
        ):
            assert refusal(await nobody.get(path)) == (401, "unauthorized")
        for path in ("/v1/runs", "/v1/stop", "/mcp", "/sim/arm"):
            assert refusal(await nobody.post(path, content="{")) == (401, "unauthorized")
        assert (await nobody.get("/static/%2e%2e/templates/page.html")).status_code == 404


async def test_a_revoked_token_stops_working_at_once_even_on_an_open_stream(start):
    async with start() as rig:
        await rig.start(arm=False)
        async with rig.operator.stream("GET", "/ui/events") as stream:
            lines = stream.aiter_lines()
            await anext(lines)
            await rig.site.tokens.revoke(1)
            assert len([line async for line in lines]) < 100
        assert refusal(await rig.operator.post("/v1/stop")) == (401, "unauthorized")


async def test_repeated_wrong_tokens_are_limited_but_never_lock_the_owner_out(start):
    async with start() as rig, stranger(rig, headers={"Authorization": "Bearer wrong"}) as guesser:
        statuses = [(await guesser.get("/v1/status")).status_code for _ in range(WRONG_TOKENS_A_MINUTE + 2)]
        assert statuses == [401] * WRONG_TOKENS_A_MINUTE + [429] * 2
        assert (await rig.operator.post("/v1/stop")).status_code == 200
        await rig.skip(61)
        assert (await guesser.get("/v1/status")).status_code == 401


async def test_a_cookie_needs_its_csrf_token_its_origin_and_its_host(start):
    async with start() as rig, stranger(rig) as phone:
        code = await rig.site.tokens.offer_pairing()
        assert (await phone.get("/pair", params={"code": code})).status_code == 200
        cookie = (await phone.post("/pair", data={"code": code})).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie
        async with stranger(rig) as other:
            assert (await other.post("/pair", data={"code": code})).status_code == 403
        home = await phone.get("/")
        assert "default-src 'none'" in home.headers["content-security-policy"]
        assert "unsafe" not in home.headers["content-security-policy"]
        csrf = {"X-CSRF-Token": re.search(r'"X-CSRF-Token": "(\w+)"', home.text)[1]}
        assert refusal(await phone.post("/v1/stop")) == (403, "wrong_csrf_token")
        assert refusal(await phone.post("/v1/stop", headers=csrf | {"Origin": "http://other.test"})) == (
            403,
            "wrong_origin",
        )
        assert refusal(await phone.get("/v1/status", headers={"Host": "other.test"})) == (403, "wrong_host")
        assert (await phone.post("/v1/stop", headers=csrf | {"Origin": rig.url})).status_code == 200


async def test_only_an_operator_sends_large_files_and_only_between_runs(start):
    async def post(client, size):
        headers = {"Content-Type": "application/json"}
        return refusal(await client.post("/v1/runs", content=b"{}".ljust(size), headers=headers))

    async with start() as rig:
        assert await post(rig.operator, UPLOAD_BYTES) == (422, "invalid")
        assert await post(rig.operator, UPLOAD_BYTES + 1) == (413, "too_large")
        assert await post(rig.agent, MAX_REQUEST_BYTES + 1) == (413, "too_large")
        await rig.start()
        refused = await rig.operator.post("/v1/runs", content=b" " * (MAX_REQUEST_BYTES + 1))
        assert "file of this size" in refused.text


async def test_oversized_and_malformed_requests_get_a_clear_refusal(start):
    async def chunks():
        for _ in range(17):
            yield b" " * 65_536

    async def post(path, content):
        return refusal(await rig.operator.post(path, content=content, headers={"Content-Type": "application/json"}))

    async with start() as rig:
        assert await post("/v1/stop", b" " * (MAX_REQUEST_BYTES + 1)) == (413, "too_large")
        assert await post("/v1/runs", chunks()) == (413, "too_large")
        tasks = ["x" * 4001, " ", "\ud800", 5]
        for body in [
            "[" * 500_000,
            "{",
            b"\xff",
            "",
            *(json.dumps({"task": task, "planner": "external"}) for task in tasks),
        ]:
            assert await post("/v1/runs", body) == (422, "invalid"), body[:20]
        await rig.start(task="x" * 4000)
        actions = [
            *(click(x, 1) for x in (float("nan"), float("inf"), -1, 1.5, "1", True, 10**30)),
            typing("x" * 10_001),
            typing("\ud800"),
            {"type": "wait", "seconds": float("nan")},
            {"type": "\ud800"},
            click(1, 1, force=True),
        ]
        for batch in [[], [typing("x")] * 51, *([action] for action in actions)]:
            assert (await post(f"{rig.path}/actions", json.dumps({"actions": batch})))[0] == 422, batch[:1]
        assert refusal(await rig.operator.get("/v1/runs/nothing")) == (404, "not_found")
        assert await rig.inputs() == []


async def test_an_agent_sees_only_its_own_runs_and_the_screen_only_while_armed(start):
    async with start() as rig:
        token = await rig.site.tokens.create(Role.AGENT, "Other")
        async with stranger(rig, headers={"Authorization": f"Bearer {token}"}) as other:
            assert (await rig.agent.get("/v1/screen")).status_code == 409
            await rig.start(rig.agent, arm=False)
            assert (await rig.agent.get("/v1/screen")).status_code == 409
            await rig.arm()
            assert (await rig.agent.get("/v1/screen")).headers["content-type"] == "image/jpeg"
            for path in ("/v1/screen", rig.path, f"{rig.path}/events", "/v1/routines"):
                assert refusal(await other.get(path)) == (403, "forbidden")
            assert (await other.get("/v1/runs")).json()["runs"] == []
            assert (await other.post("/v1/stop")).status_code == 200
            relaxed = {"task": "x", "planner": "external", "profile": "relaxed"}
            assert refusal(await other.post("/v1/runs", json=relaxed)) == (403, "forbidden")


async def test_markup_stays_text_on_every_page_and_export(start, monkeypatch):
    async def target(*_):
        return Target(MARKUP)

    async def shown(*paths):
        for path in paths:
            text = (await rig.operator.get(path)).text
            assert "&lt;img src=x onerror=alert(1)&gt;{{7*7}}" in text and "<img src=x" not in text, path

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", target)
        await rig.site.tokens.create(Role.AGENT, MARKUP)
        routine = {"text": f"title = '{MARKUP}'\n[[steps]]\nclick = '{MARKUP}'"}
        assert (await rig.operator.put("/v1/routines/marked", json=routine)).status_code == 200
        await rig.start(task=MARKUP)
        await rig.post("actions", actions=[click(5, 5), typing(MARKUP)], reason=MARKUP)
        card = await rig.card()
        await shown("/")
        await rig.decide(card, approve=False, note=MARKUP)
        await rig.post("finish", summary=MARKUP)
        await rig.reaches("awaiting_review")
        here = f"/history/{rig.id}"
        await shown("/", "/history", here, f"{here}/export.html", "/setup", "/routines", "/routines/edit?name=marked")
        await shown(httpx2.URL("/pair", params={"code": MARKUP}))
        notice = await rig.operator.post(
            f"/ui/runs/{rig.id}/action", data={"type": MARKUP}, headers={"HX-Request": "true"}
        )
        assert notice.status_code == 422 and "<img" not in notice.text


async def test_no_planner_starts_before_calibration(start):
    async with start(calibrated=False) as rig:
        for planner in ("external", "claude"):
            assert refusal(await rig.operator.post("/v1/runs", json={"task": "x", "planner": planner})) == (
                409,
                "not_calibrated",
            )
        await rig.start(planner="manual")
        assert await rig.do(typing("a")) == ["done"]
