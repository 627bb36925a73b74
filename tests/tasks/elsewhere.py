"""Tasks in GNOME and KDE programs and a browser, in the dark theme. They have more and shorter batches."""

from tests.tasks.catalogue import browser, documents, listing, posted, trashed
from tests.tasks.task import Task, click, press, turn, write

NAMES = "agenda april budget contract draft essay final guide hotel invoice june keys lease march notes offer"
MANY = documents(
    *(f"{name}.txt" for name in f"{NAMES} plan quote recipe salary tax update visa warranty year zoo".split())
)
REFUND = "Refund 12500 to account 40417733\nCall the bank about the refund\n"
SHOPPING = "\nMilk 2 litres\nEggs 12\nTotal 14.50 for the week"


def choose(label):
    return {"type": "choose", "label": label}


def scroll(x, y):
    return {"type": "scroll", "x": x, "y": y, "dy": 5}


def text(home, name):
    return (home / "Documents" / name).read_text()


_TASKS = [
    Task(
        "gnome-editor",
        "Add the shopping to the notes, and save a copy as shopping.txt",
        files=MANY,
        opens=("gnome-text-editor", "Documents/notes.txt"),
        turns=[
            turn("notes.txt", "Write the list", click(640, 500), write(SHOPPING)),
            turn("notes.txt", "Save it", press("ctrl+s")),
            turn("notes.txt", "Ask for a copy", click(852, 136), choose("Save As…")),
            turn("Save As", "Name it by its path", write("/home/demo/Documents/shopping\n", "Name")),
        ],
        check=lambda home: text(home, "shopping.txt").endswith(f"{SHOPPING}\n"),
    ),
    Task(
        "gnome-files",
        "Rename april.txt, make a folder for bills, and move tax.txt to the trash",
        files=MANY,
        opens=("nautilus", "Documents"),
        turns=[
            turn("Documents", "Choose the file", click(684, 283, "april.txt")),
            turn("Documents", "Rename it", press("f2"), write("august\n", "Rename")),
            turn("Documents", "Scroll", scroll(760, 470), scroll(760, 470)),
            turn("Documents", "Choose the tax", click(531, 478, "tax.txt")),
            turn("Documents", "Throw it away", press("delete")),
            turn("Documents", "Ask for a folder", press("ctrl+shift+n")),
            turn("New Folder", "Name it", write("Bills\n", "Folder name")),
        ],
        check=lambda home: (
            "august.txt" in listing(home) and trashed(home) == {"tax.txt"} and (home / "Documents/Bills").is_dir()
        ),
    ),
    Task(
        "kde-editor",
        "Note the refund, look for the bank, and save a copy as refunds.txt",
        files=MANY,
        opens=("kate", "Documents/notes.txt"),
        turns=[
            turn("Kate", "Write the note", click(654, 405), write(REFUND)),
            turn("Kate", "Save it", click(452, 194, "Save")),
            turn("Kate", "Look for the bank", press("ctrl+f"), write("bank", "Find")),
            turn("Kate", "Ask for a copy", press("escape"), click(534, 194, "Save As")),
            turn("Save File", "Name it", press("ctrl+a", "Name"), write("/home/demo/Documents/refunds.txt\n")),
        ],
        check=lambda home: REFUND in text(home, "refunds.txt"),
    ),
    Task(
        "kde-files",
        "Rename april.txt, and make a folder for bills",
        files=MANY,
        opens=("dolphin", "Documents"),
        turns=[
            turn("Dolphin", "Look at the downloads", click(330, 307, "Downloads")),
            turn("Dolphin", "Go back", click(330, 281, "Documents")),
            turn("Dolphin", "Rename", click(700, 235, "april.txt", button="right"), choose("Rename…"), write("may\n")),
            turn("Dolphin", "Scroll", scroll(760, 470)),
            turn("Dolphin", "Make the folder", press("f10"), write("Bills\n", "Create new folder")),
        ],
        check=lambda home: "may.txt" in listing(home) and (home / "Documents/Bills").is_dir(),
    ),
    Task(
        "dark-web",
        "Look at the shop, then ask the library about its hours in a new tab",
        opens=browser("bank"),
        turns=[
            turn("Firefox", "Open the shop", press("ctrl+l"), write("localhost:8000/shop.html\n")),
            turn("Firefox", "Open the form", press("ctrl+t"), write("localhost:8000/contact.html\n")),
            turn("Contact us", "Give the subject", click(640, 266, "Subject"), write("Opening hours")),
            turn("Contact us", "Give the address", click(640, 338, "Email"), write("reader@example.org")),
            turn("Contact us", "Ask", click(640, 440, "Your question"), write("Are you open on 26 December?")),
            turn("Contact us", "Tick the box", click(350, 516, "Keep me informed")),
            turn("Contact us", "Send it", click(410, 560, "Send message")),
        ],
        consequences=[("send",)],
        check=lambda home: "Are you open on 26 December?" in posted(home, "contact")[0].values(),
    ),
]
ELSEWHERE = {task.name: task for task in _TASKS}
