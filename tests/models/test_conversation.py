"""What holds for every model, through its real SDK."""

import asyncio
import json
from dataclasses import replace

import pytest

from nodkey.core.actions import Choose, Click, Key, Secret, Type
from nodkey.core.planner import Brief, Finished, Observation, Outcome, PlannerError, Question
from nodkey.models import conversation
from nodkey.models.conversation import MAX_ATTEMPTS
from tests.models import loopback
from tests.models.loopback import (
    DROP,
    HANG,
    Raw,
    Tool,
    ask,
    click,
    finish,
    http_error,
    images,
    key,
    member,
    screen_size,
    screenshot,
    secret,
    turn,
    type_text,
)
from tests.models.screens import after, frame
from tests.models.waiting import skip_time, until

pytestmark = pytest.mark.parametrize(
    "provider", [loopback.claude_server, loopback.openai_server, loopback.local_server]
)

GOOD = turn(click(1, 2))
CLICK = (Click(x=1, y=2),)


def last(server):
    return json.dumps(server.requests[-1], ensure_ascii=False)


async def test_the_model_gets_the_brief_and_the_screen(start, provider):
    planner, server = await start(provider, [finish()], Brief("Grüße <b>", "macos", ("wifi",), "Opened the editor"))
    await planner.plan(after())
    assert all(words in last(server) for words in ("Grüße <b>", "macos", "wifi", "Opened the editor"))
    assert images(server.requests[0]) == [frame().jpeg]


async def test_a_batch_keeps_its_order_and_reason(start, provider):
    calls = click(5, 6), type_text("é\n"), secret("wifi"), key("ctrl+a")
    planner, _ = await start(provider, [turn(*calls, reason="Fill it in"), finish()])
    proposal = await planner.plan(after())
    assert proposal.actions[:3] == (Click(x=5, y=6), Type(text="é\n"), Secret(name="wifi"))
    assert proposal.actions[3] in (Key(keys="ctrl+a"), Key(keys="CTRL+A"))
    assert proposal.reason == "Fill it in"
    assert isinstance(await planner.plan(after(*["done"] * 4)), Finished)


async def test_a_model_says_what_it_expects_and_goes_on_into_a_menu(start, provider):
    calls = Tool("expect", {"text": "View"}), click(5, 6), Tool("choose", {"path": "Zoom > Page width"}), type_text("a")
    planner, server = await start(provider, [turn(*calls), finish()])
    assert (await planner.plan(after())).actions == (
        Click(x=5, y=6, expect="View"),
        Choose(label="Zoom", submenu=True),
        Choose(label="Page width"),
        Type(text="a"),
    )
    await planner.plan(after("done", "done", "changed", "skipped"))
    assert "Action 3 (choose)" in last(server)


SENDING = Tool("declare", {"does": "Send the report to Sam", "consequence": "sends"})
SENDS = {"does": "Send the report to Sam", "consequence": "sends"}


async def test_a_model_says_what_an_action_does_and_declares_its_consequence(start, provider):
    looking = Tool("declare", {"does": "Open the draft", "consequence": "none"})
    calls = looking, click(5, 6), SENDING, Tool("choose", {"path": "File > Send"}), type_text("a")
    planner, _ = await start(provider, [turn(*calls)])
    assert (await planner.plan(after())).actions == (
        Click(x=5, y=6, does="Open the draft"),
        Choose(label="File", submenu=True),
        Choose(label="Send", **SENDS),
        Type(text="a"),
    )


async def test_a_declared_consequence_is_never_lost(start, provider):
    script = [
        turn(SENDING),
        turn(Tool("nothing", {})),
        turn(click(5, 6)),
        turn(click(7, 8), SENDING),
        turn(SENDING, click(7, 8)),
    ]
    planner, server = await start(provider, script)
    assert (await planner.plan(after())).actions == (Click(x=5, y=6, **SENDS),)
    assert (await planner.plan(after("done"))).actions == (Click(x=7, y=8, **SENDS),)
    assert "declared for no action" in last(server)


async def test_clicks_are_scaled_from_the_screenshot_even_after_the_resolution_changes(start, provider):
    planner, server = await start(provider, lambda request: turn(click(*(n // 2 for n in screen_size(request)))))
    outcomes = ()
    for width, height in (1920, 1080), (1024, 768), (1080, 1920):
        (action,) = (await planner.plan(after(*outcomes, screen=frame(width, height)))).actions
        assert (action.x, action.y) == (pytest.approx(width / 2, abs=1), pytest.approx(height / 2, abs=1))
        assert max(screen_size(server.requests[-1])) <= 1440
        outcomes = ("done",)


@pytest.mark.parametrize("call", [click(1, 1), screenshot(), secret("wifi")])
@pytest.mark.parametrize("status", ["done", "changed"])
async def test_the_last_image_is_the_frame_that_the_guard_will_compare(start, provider, call, status):
    planner, server = await start(provider, [turn(call), finish()])
    await planner.plan(after())
    await planner.plan(after(status, screen=frame(shade=90)))
    assert images(server.requests[-1])[-1] == frame(shade=90).jpeg


@pytest.mark.parametrize(
    ("statuses", "told"),
    [
        (
            ("done", "denied", "skipped"),
            "Only the first 1 of this turn's actions ran. Action 2 (type): The operator den",
        ),
        (("skipped", "skipped", "invalid"), "This turn stopped at its start. Action 3 (click): It is invalid."),
        (("done", "done", "unknown"), "may or may not have reached"),
        (("refused", "skipped", "skipped"), "policy refuses"),
        (("done", "failed", "skipped"), "cut short"),
    ],
)
async def test_the_model_hears_how_far_its_batch_got(start, provider, statuses, told):
    planner, server = await start(provider, [turn(click(1, 1), type_text("x"), click(2, 2)), finish()])
    await planner.plan(after())
    await planner.plan(after(*statuses, detail="the particulars"))
    assert told in last(server) and "the particulars" in last(server)


async def test_an_answer_goes_with_its_question_and_a_note_does_not(start, provider):
    planner, server = await start(provider, [ask("Which file?"), finish("Shall I overwrite it?"), finish("Saved.")])
    assert await planner.plan(after()) == Question("Which file?")
    assert await planner.plan(after(notes=["Be brief"], answer="notes.txt")) == Question("Shall I overwrite it?")
    assert "the operator says: notes.txt" in last(server) and "The operator says: Be brief" in last(server)
    assert last(server).count("To your question") == 1
    assert await planner.plan(after(answer="yes")) == Finished("Saved.")


@pytest.mark.parametrize(
    "bad",
    [
        turn(click(9, 9), member("format_disk")),
        turn(click(320, 200)),
        turn(click(-1, 5)),
        turn(click("a", 2)),
        turn(click(True, 2)),
        turn(type_text("")),
        turn(type_text(["a"])),
        turn(Tool("shell", {"command": "ls"})),
        turn(Tool("type_secret", {})),
        turn(Tool("choose", {"path": "File >  > Save"})),
        turn(Tool("ask_operator", {"question": " "})),
        turn(click(9, 9), Tool("ask_operator", {"question": "Now?"})),
        turn(*[click(9, 9)] * 51),
        turn(*[screenshot()] * 6),
        turn(click(9, 9), stop="cut_off"),
        turn(),
        replace(GOOD, edit=dict.clear),
        Raw(200, b"<html>A captive portal</html>"),
        Raw(200, []),
    ],
)
async def test_nothing_in_a_bad_reply_is_proposed_and_the_model_tries_again(start, provider, bad):
    planner, server = await start(provider, [bad, GOOD])
    assert (await planner.plan(after())).actions == CLICK
    assert "Nothing in this turn ran" in last(server) or "thrown away" in last(server)


async def test_bad_replies_are_retried_a_bounded_number_of_times_and_paid_for(start, provider):
    planner, server = await start(provider, lambda request: turn(member("format_disk")))
    with pytest.raises(PlannerError, match="format_disk") as caught:
        await planner.plan(after())
    assert caught.value.code == "unusable_reply"
    assert len(server.requests) == MAX_ATTEMPTS
    assert planner.usage.tokens == 5300 * MAX_ATTEMPTS


async def test_a_refusal_ends_the_run_with_its_explanation(start, provider):
    planner, _ = await start(provider, [turn(click(1, 1), reason="Not this.", stop="refusal")])
    with pytest.raises(PlannerError, match="Not this") as caught:
        await planner.plan(after())
    assert caught.value.code == "model_refused"


async def test_passing_faults_are_ridden_out(start, provider):
    planner, _ = await start(provider, [DROP, http_error(429), http_error(529), GOOD])
    assert (await planner.plan(after())).actions == CLICK


@pytest.mark.parametrize(
    ("answer", "code", "requests"),
    [
        (http_error(429), "provider_rate_limit", 5),
        (http_error(529), "provider_unavailable", 5),
        (http_error(401, f"Wrong key: {loopback.KEY}"), "provider_key", 1),
        (http_error(404, "No such model"), "provider_rejected", 1),
        (Raw(307, {}, {"Location": "/elsewhere"}), "provider_rejected", 1),
    ],
)
async def test_lasting_faults_end_the_run_with_their_cause(start, provider, answer, code, requests):
    planner, server = await start(provider, lambda request: answer)
    with pytest.raises(PlannerError) as caught:
        await planner.plan(after())
    assert (caught.value.code, len(server.requests)) == (code, requests)
    assert loopback.KEY not in caught.value.message


@pytest.mark.parametrize("answer", [HANG, http_error(429, retry_after_ms=50_000)])
async def test_the_deadline_holds(start, provider, answer):
    planner, server = await start(provider, lambda request: answer)
    planning = asyncio.create_task(planner.plan(after()))
    await until(lambda: server.requests)
    skip_time(180)
    with pytest.raises(PlannerError, match="180 s") as caught:
        await planning
    assert caught.value.code == "planner_timeout"


@pytest.mark.parametrize("full", [http_error(413), http_error(400, "This model's maximum context length is 8192")])
async def test_a_full_context_starts_a_new_conversation(start, provider, full):
    planner, server = await start(provider, [turn(type_text("first")), full, GOOD])
    await planner.plan(after())
    assert (await planner.plan(after("done", notes=["Mind the tabs"]))).actions == CLICK
    assert len(images(server.requests[-1])) == 1
    assert all(words in last(server) for words in ("Save a note", "first", "Mind the tabs"))


@pytest.mark.slow  # About ten seconds of computing.
async def test_300_steps_stay_within_limits_and_keep_the_operators_words(start, provider):
    planner, server = await start(provider, [turn(type_text("rm -r")), *[GOOD] * 299, finish()])
    await planner.plan(after())
    seen = after("denied", detail="Never delete", notes=["Use the blue folder"])
    for _ in range(299):
        assert (await planner.plan(seen)).actions == CLICK
        seen = after("done")
    assert isinstance(await planner.plan(seen), Finished)
    assert max(len(images(request)) for request in server.requests) <= 41
    sizes = [len(json.dumps(request)) for request in server.requests]
    assert max(sizes[200:]) < 1.05 * max(sizes[:100])
    assert all(words in last(server) for words in ("rm -r", "Never delete", "Use the blue folder", loopback.NOTES))


async def test_heavy_screenshots_start_a_new_conversation_sooner(start, provider, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_IMAGE_BYTES", 3 * len(frame().jpeg))
    planner, server = await start(provider, lambda request: GOOD)
    await planner.plan(after())
    for _ in range(3):
        await planner.plan(after("done"))
    assert len(images(server.requests[-1])) == 1 and loopback.NOTES in last(server)


async def test_cost_follows_the_price_list(start, provider):
    planner, server = await start(provider, [GOOD, GOOD])
    await planner.plan(after())
    await planner.plan(after("done"))
    each = {
        "claude": 100 * 4 + 1000 * 8 + 4000 * 0.2 + 200 * 20,
        "openai": 100 * 2 + 1000 * 2.5 + 4000 * 0.1 + 200 * 10,
        "local": 0,
    }
    assert planner.usage.tokens == 2 * 5300
    assert planner.usage.dollars == pytest.approx(2 * each[server.name] / 1e6)


async def test_the_owners_price_wins(start, provider):
    planner, _ = await start(provider, [GOOD], price=(0, 1000))
    await planner.plan(after())
    assert planner.usage.dollars == pytest.approx(0.2)


async def test_the_models_words_are_bounded_and_storable(start, provider):
    planner, _ = await start(provider, [turn(click(1, 2), reason="why " * 500)])
    assert len((await planner.plan(Observation(frame()))).reason) == 500
    planner, _ = await start(provider, [turn(click(1, 2), reason="half \ud83d")])
    assert (await planner.plan(Observation(frame()))).reason == "half ?"


async def test_the_conversation_goes_on_after_a_secret_a_question_a_bad_reply_and_a_review_note(start, provider):
    script = [turn(secret("wifi"), reason="The first words"), ask("Which?"), turn(stop="cut_off"), finish(), GOOD]
    planner, server = await start(provider, script)
    for seen in after(), after("done"), after(answer="That"):
        await planner.plan(seen)
    assert (await planner.plan(after(notes=["Not yet"], screen=frame(shade=90)))).actions == CLICK
    assert "The first words" in last(server) and images(server.requests[-1])[-1] == frame(shade=90).jpeg


@pytest.mark.parametrize("first", [[], [http_error(413)]])
async def test_advice_reaches_the_model_even_in_a_new_conversation(start, provider, first):
    planner, server = await start(provider, [GOOD, *first, GOOD])
    await planner.plan(after())
    await planner.plan(replace(after("done"), advice="Try another way."))
    assert last(server).count("Try another way.") == 1


async def test_the_model_hears_what_was_remarked_on_a_step_that_was_done(start, provider):
    planner, server = await start(provider, [turn(click(1, 1))] * 3)
    await planner.plan(after())
    await planner.plan(replace(after(), outcomes=(Outcome("done", changed=()),)))
    assert "Nothing changed on the screen." in json.dumps(server.requests[-1])
    await planner.plan(replace(after(), outcomes=(Outcome("done", "The text reads otherwise."),)))
    assert "The text reads otherwise." in json.dumps(server.requests[-1])
