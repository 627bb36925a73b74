"""A program with a form and no import, a routine for it, and an owner who enters a table with that."""

import base64
import csv
import io

from tests.routines.test_appliance import put
from tests.run.stage import Stage, Text

NAME, AMOUNT = Text("Name", 100, 200, "field"), Text("Amount", 100, 260, "field")
SEND = Text("Send", 100, 500)
BOOK = """title = "Book Ada Lovelace"
parameters = {name = "Ada Lovelace", amount = "12.50"}
steps = [
    {click = "Name", seconds = 1},
    {type = "{name}\\t{amount}"},
    {click = "Send", seconds = 1},
    {wait_for = "Booked as", seconds = 2},
    {read = "Booked as", into = "code"},
]
"""
BY_ENTER = BOOK.replace('{amount}"},\n    {click = "Send", seconds = 1},', '{amount}\\n"},')


class Bookings(Stage):
    """Send or Enter books what the two fields hold. `shows` is what becomes of a field's text on the screen."""

    def __init__(self, world):
        super().__init__(world)
        self.booked, self.sender, self.shows = [], SEND, lambda text: text
        self.after_booking, self.keeps_its_answer = lambda: None, False
        self.clear()

    def clear(self, status=""):
        self.fields, self._focus, self._status = ["", ""], 0, status
        self.draw()

    def draw(self):
        fields = (
            hint._replace(text=self.shows(text) or hint.text)
            for hint, text in zip((NAME, AMOUNT), self.fields, strict=True)
        )
        self.show(*fields, self.sender, *([Text(self._status, 100, 600)] if self._status else []))

    def _meet(self, met):
        super()._meet(met)
        if met.dialog:
            return
        if met.what in ("\n", self.sender.text):
            self.booked.append(tuple(self.fields))
            self.clear(f"Booked as B-{100 + len(self.booked)}")
            self.after_booking()
            return
        self._status = self._status if self.keeps_its_answer else ""
        if met.is_click:
            self._focus = int(met.what == AMOUNT.text)
        elif met.what == "\t":
            self._focus = 1
        else:
            self.fields[self._focus] += met.what
        self.draw()


def guests(count):
    return [(f"Guest {number:04}", f"{number}.50") for number in range(1, count + 1)]


def as_file(rows, name="guests.csv"):
    text = io.StringIO()
    csv.writer(text).writerows([("Name", "Amount"), *rows])
    return {"name": name, "content": base64.b64encode(text.getvalue().encode()).decode()}


async def enter(rig, rows, routine=BOOK, trusted=True, **request):
    await put(rig, routine, trusted and rig.operator)
    await rig.start(planner="routine", routine="note", task="Book Ada Lovelace", table=as_file(rows), **request)


async def approve_the_rows(rig):
    await rig.approve()
    return await rig.approve(scope="rows")


async def results(rig):
    response = await rig.operator.get(f"{rig.path}/results.csv")
    return [*csv.DictReader(io.StringIO(response.raise_for_status().content.decode("utf-8-sig")))]


async def outcomes(rig):
    return [row["Outcome"] for row in await results(rig)]
