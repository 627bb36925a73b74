"""A list of members in Mousepad on the simulated desktop, and a spreadsheet's own export to enter into it."""

import csv
import random
import subprocess
from contextlib import asynccontextmanager, closing

from Xlib import XK, X

from nodkey.sim.bench import Bench
from nodkey.sim.x11_windows import connect
from tests.tasks.desk import Desk
from tests.tasks.task import turn

FILE = "Documents/members.txt"
RECORDED = ("Ada Lovelace", "M-10482")
FIRST_NAMES = ["Grace", "Alan", "Edsger", "Barbara", "Donald", "Frances", "Niklaus", "Radia", "Claude", "Hedy"]
LAST_NAMES = ["Hopper", "O'Brien", "van Rossum", "Liskov", "Smith-Jones", "Perlman"]


def members(count):
    pick = random.Random(count)
    names = pick.sample([f"{first} {last}" for first in FIRST_NAMES for last in LAST_NAMES], count)
    return [(name, f"M-{pick.randrange(10**5):05}") for name in names]


def saved_by_calc(rows, path, options=""):
    """The rows under their header, in the format that the path's ending names."""
    source = path.parent / "source" / f"{path.stem}.csv"
    source.parent.mkdir(exist_ok=True)
    with source.open("w", newline="") as file:
        csv.writer(file).writerows([("Name", "Number"), *rows])
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", path.suffix[1:] + options, "--outdir", path.parent]
    subprocess.run([*command, source], check=True, capture_output=True)
    return path


class Editor:
    def __init__(self, bench):
        self.bench, self._file = bench, bench.home / FILE

    def saved(self):
        """The rows that the editor's own file holds."""
        return [tuple(line.split("; ")) for line in self._file.read_text().splitlines()]

    async def take_back_what_is_not_saved(self):
        """At the computer's own keyboard: all that stands below the saved lines is deleted."""
        chords = ["Control_L Home", *["Down"] * len(self.saved()), "Control_L Shift_L End", "Delete"]
        with closing(connect(self.bench.display)) as x:
            for chord in chords:
                codes = [x.keysym_to_keycode(XK.string_to_keysym(name)) for name in chord.split()]
                for kind, order in ((X.KeyPress, codes), (X.KeyRelease, codes[::-1])):
                    for code in order:
                        x.xtest_fake_input(kind, code)
            x.sync()
        await self.until_idle()

    async def until_idle(self):
        with closing(Desk(self.bench)) as desk:
            await desk.until_shown(turn("members.txt", "Enter a member"))


@asynccontextmanager
async def editor(folder):
    async with Bench(folder, "desktop") as bench:
        (bench.home / FILE).touch()
        await bench.launch(["mousepad", FILE])
        program = Editor(bench)
        await program.until_idle()
        yield program
