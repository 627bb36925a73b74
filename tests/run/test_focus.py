"""A run finds where its keys go, before the card or at the latest before the Enter."""

import asyncio

import pytest

from tests.appliance.rig import click, key, typing
from tests.run.stage import Stage, Text
from tests.run.test_committing import FIELD, Chat
from tests.run.virtual import simulated


class Lines(Stage):
    """An editor, or with a prompt a terminal, that fills the screen."""

    def __init__(self, world, prompt=""):
        super().__init__(world)
        self.prompt, self.entered, self.line = prompt, [], ""
        self._draw()

    def _meet(self, met):
        super()._meet(met)
        if met.what == "\n":
            self.entered.append(self.line)
            self.line = ""
        elif met.what == "up":
            self.line = "make deploy"
        elif not met.is_click and len(met.what) == 1:
            self.line += met.what
        self._draw()

    def _draw(self):
        lines = (f"{self.prompt}{line}".strip() for line in (*self.entered, self.line))
        self.show(*(Text(line, 10, 100 + 30 * number) for number, line in enumerate(lines) if line))


async def cards_for(rig, *actions, scope="batch"):
    """Approves every card of a batch, and returns them."""
    await rig.look()
    batch, cards = await rig.propose(*actions), []

    def is_new(run):
        nonces = [card["nonce"] for card in cards]
        return run["batches"][batch - 1]["outcomes"] or (run["pending"] and run["pending"]["nonce"] not in nonces)

    while not (run := await rig.reaches(is_new))["batches"][batch - 1]["outcomes"]:
        cards.append(run["pending"])
        await rig.decide(cards[-1], scope=scope)
    return cards


def consequences(cards):
    return [card["consequence"] for card in cards]


@pytest.mark.parametrize("prompt", ["ada@desk:~$ ", "C:\\Users\\Ada>"])
@simulated
async def test_a_terminals_lines_share_one_card_that_shows_them_whole(start, prompt):
    terminal = Lines(start.world, prompt)
    async with start() as rig:
        await rig.start()
        (card,) = await cards_for(rig, typing("git checkout .\ndiskpart\n"), typing("date"), key("enter"), scope="step")
        assert card["consequence"] == 'Run "git checkout .". Run "diskpart". Run "date"' and card["shared"] == 2
        assert terminal.entered == ["git checkout .", "diskpart", "date"]


@simulated
async def test_but_each_declared_consequence_has_its_own(start):
    Lines(start.world, "ada@desk:~$ ")
    async with start() as rig:
        await rig.start()
        deleting = typing("make clean\n") | {"does": "Delete the build", "consequence": "deletes"}
        sending = typing("make deploy\n") | {"does": "Publish the site", "consequence": "sends"}
        first, second = await cards_for(rig, typing("date\n"), deleting, sending)
        assert "Delete the build" in first["consequence"] and "Publish" not in first["consequence"]
        assert second["consequence"] == 'Run "make deploy". The planner warns of sending: “Publish the site”'


@simulated
async def test_a_line_that_was_not_typed_is_read_from_the_screen(start):
    Lines(start.world, "ada@desk:~$ ")
    async with start() as rig:
        await rig.start()
        assert consequences(await cards_for(rig, key("up"), key("enter")))[-1] == 'Run "make deploy"'


@simulated
async def test_a_prompt_that_is_not_known_is_no_document(start):
    terminal = Lines(start.world, "-> project ")
    async with start() as rig:
        await rig.start()
        _, card = await cards_for(rig, key("f6"), typing("diskpart\nformat\n"))
        assert card["risk"] == "risky" and terminal.entered == ["diskpart", "format"]
        assert card["consequence"].count("which may send or run it") == 2


@simulated
async def test_a_documents_lines_are_text(start):
    editor = Lines(start.world)
    prose = ["Maria del Carmen will come", "We land at Terminal 2", "rm is short for remove"]
    async with start() as rig:
        await rig.start()
        assert consequences(await cards_for(rig, key("f6"), typing(f"{prose[0]}\n{prose[1]}\n"))) == [None]
        assert consequences(await cards_for(rig, typing(f"{prose[2]}\n"))) == [None] and editor.entered == prose


@pytest.mark.parametrize("first", [click(*FIELD.centre), key("f6")])
@simulated
async def test_approve_all_sends_no_message_in_a_chat(start, first):
    chat = Chat(start.world)
    async with start() as rig:
        await rig.start()
        _, *own = await cards_for(rig, first, typing("Hello\nSee you\n"))
        assert consequences(own) == [f'Submit "{line}", which may send it' for line in chat.sent]
        assert chat.sent == ["Hello", "See you"]


@simulated
async def test_a_question_that_opens_over_a_document_takes_its_enter(start):
    editor = Lines(start.world)
    async with start() as rig:
        await rig.start()
        await cards_for(rig, typing("Dear Sam,\nsee you soon"))
        editor.open("Delete the old copy?")
        await asyncio.sleep(1)
        await rig.look()
        await rig.propose(key("enter"))
        assert (await rig.card())["consequence"] == 'Confirm "Delete the old copy?"'
