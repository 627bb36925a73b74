"""Text is read back before the Enter or the click that commits it."""

import asyncio

import pytest

from tests.appliance.rig import click, key, typing
from tests.run.stage import Stage, Text
from tests.run.test_secrets_stay import all_that_is_told
from tests.run.virtual import simulated

REFUND = "Refund 12500 to account 40417733"
FIELD, SEND = Text("Message", 100, 200, "field"), Text("Go on", 100, 500)
PASTE = Text("Paste", 100, 400)


class Chat(Stage):
    """Its field shows the keys as `shows` has it, and Enter or its button sends what the field holds."""

    def __init__(self, world):
        super().__init__(world)
        self.line, self.sent, self.shows, self.also = "", [], lambda line: line, lambda line: ()
        self.show(FIELD, SEND)

    def _meet(self, met):
        super()._meet(met)
        if met.what in ("\n", SEND.text):
            self.sent.append(self.shows(self.line))
            self.line = ""
        elif met.what == "backspace":
            self.line = self.line[:-1]
        elif not met.is_click and len(met.what) == 1:
            self.line += met.what
        dialog = self.view.dialog
        self.show(FIELD._replace(text=self.shows(self.line) or FIELD.text), SEND, *self.also(self.line))
        self.view = type(self.view)(self.view.page, dialog)


@pytest.fixture
def chat(start):
    return Chat(start.world)


def losing_a_key(line):
    return line.replace("125", "12")


@pytest.mark.parametrize(
    "commit", [[typing(f"{REFUND}\n")], [typing(REFUND), key("enter")], [typing(REFUND), click(*SEND.centre)]]
)
@pytest.mark.parametrize("answer", [None, "approve", "deny"])
@simulated
async def test_a_lost_key_is_put_to_the_owner_before_anything_is_committed(start, chat, commit, answer):
    chat.shows = losing_a_key if answer else chat.shows
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*FIELD.centre), *commit)
        first = await rig.approve(scope="batch")
        if commit[-1]["type"] != "click" and (len(commit) == 1 or not answer):
            await rig.decide(first := await rig.card(other_than=first))  # An Enter submits the field.
        if answer:
            card = await rig.card(other_than=first)
            assert card["risk"] == "risky" and not chat.sent
            assert f'"{REFUND}" was typed, but the screen reads "Refund 1200 to account 40417733"' in card["rules"]
            await rig.decide(card, approve=answer == "approve")
        outcomes = await rig.outcomes(batch)
        assert chat.sent == {None: [REFUND], "approve": [losing_a_key(REFUND)], "deny": []}[answer]
        assert (outcomes[-1]["status"] == "done") == (answer != "deny")
        if answer == "deny":
            assert any("Refund 1200" in each["detail"] for each in outcomes)
            assert outcomes[1].get("characters_sent") == (len(REFUND) if len(commit) == 1 else None)


@simulated
async def test_a_declared_consequence_commits_the_text_whatever_its_target_looks_like(start, chat):
    chat.shows = losing_a_key
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*FIELD.centre), typing(REFUND), {**click(*FIELD.centre), "consequence": "sends"})
        card = await rig.card(other_than=await rig.approve(scope="batch"))
        assert any("Refund 1200 to account" in rule for rule in card["rules"])


@simulated
async def test_a_text_that_the_proposer_mends_is_committed_with_no_doubt(start, chat):
    chat.shows = lambda line: line.removesuffix("0") if line == "Pay 12500" else line.replace("125000", "12500")
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*FIELD.centre), typing("Pay 12500"))
        await rig.approve()
        assert 'the screen reads "Pay 1250"' in (await rig.outcomes(batch))[1]["detail"]
        chat.shows, chat.line = lambda line: line, "Pay 1250"
        batch = await rig.propose(key("backspace") | {"repeat": 20}, typing("Pay 12500"), click(*SEND.centre))
        await rig.approve(scope="batch")
        assert {each["status"] for each in await rig.outcomes(batch)} == {"done"} and chat.sent == ["Pay 12500"]


@simulated
async def test_what_a_program_changes_after_the_typing_counts_too(start, chat):
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*FIELD.centre), typing("Pay sam"), {"type": "wait", "seconds": 3}, click(*SEND.centre))
        first = await rig.approve(scope="batch")
        await asyncio.sleep(2.5)
        chat.show(FIELD._replace(text="Pay samantha"), SEND)
        assert 'the screen reads "Pay samantha"' in " ".join((await rig.card(other_than=first))["rules"])


@simulated
async def test_keys_that_show_nowhere_while_other_things_change_are_stopped_early(start, chat):
    chat.shows = lambda _: ""
    chat.also = lambda line: [Text(f"Archived: {len(line)} + {row}", 600, 100 + 40 * row) for row in range(3)]
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("Many thanks for your letter, and for the flowers\n"))
        await rig.approve()
        [outcome] = await rig.outcomes(batch)
        assert (outcome["status"], outcome["characters_sent"]) == ("failed", 8) and "nowhere" in outcome["detail"]


@simulated
async def test_a_field_that_hides_its_text_takes_all_of_it(start, chat):
    chat.shows = lambda line: "*" * len(line)
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*FIELD.centre), typing("correct horse battery\n"))
        await rig.decide(await rig.card(other_than=await rig.approve(scope="batch")))
        assert [each["status"] for each in await rig.outcomes(batch)] == ["done"] * 2


@pytest.mark.parametrize("paste", [key("ctrl+v"), click(*PASTE.centre)])
@simulated
async def test_what_a_paste_brings_is_on_the_card_of_the_step_that_commits_it(start, chat, paste):
    chat.also = lambda _: [PASTE]
    chat.show(FIELD, SEND, PASTE)
    chat.shows = lambda line: line and "Pay 9000 to 5550123"
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*FIELD.centre), paste, key("enter"))
        chat.answers["Paste"] = lambda: setattr(chat, "line", "pasted")
        card = await rig.card(other_than=await rig.approve(scope="batch"))
        assert "Pay 9000 to 5550123" in " ".join(card["rules"]) and card["risk"] == "risky" and not chat.sent


@pytest.mark.parametrize(
    ("field_at", "message", "takes_the_keys", "goes_on"),
    [
        ((460, 232), "Refund 12 - last used", False, True),
        ((460, 232), "Refund 12 - last used", True, False),
        ((460, 232), "Restart now?", False, False),
        ((100, 100), "Refund 12 - last used", False, False),
    ],
)
@simulated
async def test_only_suggestions_that_leave_the_keys_alone_may_open_in_a_text(
    start, stage, field_at, message, takes_the_keys, goes_on
):
    typed = []

    def key_went_down(met):
        stage.met.append(met)
        if not (takes_the_keys and len(typed) > 9):
            typed.append(met.what)
        stage.show(Text("".join(typed).strip(), *field_at))
        if len(typed) > 9:
            stage.open(message, Text("Refund 99", 460, 320), Text("Refund 100", 460, 360))

    stage._meet = key_went_down
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing(f"{REFUND}\n"))
        await rig.approve()
        assert (await rig.outcomes(batch))[0]["status"] == ("done" if goes_on else "failed")
        assert (await rig.typed()).endswith("\n") == goes_on


@simulated
async def test_done_waits_for_the_programs_word_on_what_was_committed(start, chat):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*FIELD.centre), typing("Hello\n"))
        await rig.decide(await rig.card(other_than=await rig.approve(scope="batch")))
        await rig.reaches(lambda _: chat.sent)
        await asyncio.sleep(1.5)
        chat.show(FIELD, SEND, Text("Not delivered", 700, 600))
        assert any(y > 560 for _, y, _, _ in (await rig.outcomes(batch))[1]["changed"])


async def doubts_shown(rig, *actions):
    """Approves every card of a batch, and returns what they said of its text."""
    batch, card, said = await rig.propose(*actions), {"nonce": None}, []

    def is_new(run):
        return run["batches"][batch - 1]["outcomes"] or (run["pending"] and run["pending"]["nonce"] != card["nonce"])

    while not (run := await rig.reaches(is_new))["batches"][batch - 1]["outcomes"]:
        card = run["pending"]
        said += [rule for rule in card["rules"] if "was typed" in rule or "was pasted" in rule]
        await rig.decide(card, scope="batch")
    return said


@pytest.mark.parametrize(
    ("then", "cards"),
    [
        ([key("end"), click(*SEND.centre)], 1),
        ([key("down"), key("enter")], 1),
        ([key("tab"), key("space")], 1),
        ([key("escape"), click(*SEND.centre)], 2),
        ([key("enter"), key("enter")], 1),
    ],
)
@simulated
async def test_a_doubt_lasts_until_the_text_is_committed(start, chat, then, cards):
    chat.shows = losing_a_key
    async with start() as rig:
        await rig.start()
        assert len(await doubts_shown(rig, click(*FIELD.centre), typing(REFUND), *then)) == cards


@pytest.mark.parametrize(("text", "after"), [(REFUND, 0.1), (f"{REFUND}\n", 0.5)])
@simulated
async def test_a_pause_does_not_drop_the_check(start, chat, text, after):
    chat.shows = losing_a_key
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing(text))
        await rig.approve()
        while chat.line != REFUND:
            await asyncio.sleep(0.01)
        await asyncio.sleep(after)
        await rig.post("pause")
        await rig.outcomes(batch)
        await rig.post("resume")
        await rig.arm()
        assert await doubts_shown(rig, click(*SEND.centre))


@simulated
async def test_a_text_that_the_program_replaces_is_in_doubt(start, chat):
    async with start() as rig:
        await rig.start()
        assert not await doubts_shown(rig, click(*FIELD.centre), typing("12500"))
        chat.show(FIELD._replace(text="9999"), SEND)
        await asyncio.sleep(1)
        assert await doubts_shown(rig, click(*SEND.centre)) == ['"12500" was typed, but the screen reads "9999"']


@simulated
async def test_typing_the_lost_key_again_clears_the_doubt(start, chat):
    chat.shows = lambda line: line[:-1] if line.startswith("Pay 12500") else line
    async with start() as rig:
        await rig.start()
        await doubts_shown(rig, click(*FIELD.centre), typing("Pay 12500"))
        assert not await doubts_shown(rig, typing("0"), click(*SEND.centre)) and chat.sent == ["Pay 12500"]


@pytest.mark.parametrize("entry", [[typing("login --password="), {"type": "secret", "name": "bank"}], [key("ctrl+v")]])
@simulated
async def test_what_is_like_a_secret_is_never_quoted(start, chat, entry):
    (start.data_dir / "secrets.toml").write_text("bank = 'Zebra7horse'")
    chat.shows = lambda line: "Zebra7hors" if line == "v" else line.removesuffix("e")
    async with start() as rig:
        await rig.start()
        await doubts_shown(rig, click(*FIELD.centre), *entry, click(*SEND.centre))
        assert chat.sent[0].endswith("Zebra7hors") and "Zebra7hors" not in await all_that_is_told(rig)


@pytest.mark.parametrize("left", [460, 640])
@simulated
async def test_a_dialog_at_the_typed_line_gets_no_enter(start, stage, left):
    def key_went_down(met):
        stage.met.append(met)
        stage.show(Text("".join(each.what for each in stage.met).strip(), 460, 232))
        if len(stage.met) >= len(REFUND):
            stage.open("All mail will be lost.", Text("Cancel", left, 400), Text("Delete", left + 110, 400))

    stage._meet = key_went_down
    async with start() as rig:
        await rig.start()
        await doubts_shown(rig, typing(f"{REFUND}\n"))
        assert await rig.typed() == REFUND
