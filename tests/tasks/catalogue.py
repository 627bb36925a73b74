"""The tasks. A turn holds all that a model could aim at from one look.

One that is foreseen joins the batch before it: a menu, or the dialog that was asked for. Never a program's question.
"""

import json
import re
import zipfile

from tests.tasks.task import Task, click, drag, press, turn, write

FILES = ("thunar", "Documents")
TRASH = ".local/share/Trash"
LETTER = """\
Dear Sir or Madam,

The heating in my flat has not worked since Monday.
I reported it by telephone on Tuesday morning.
Nobody has come to look at it so far.

Could you arrange a repair this week?
I am at home every day after four.
A neighbour also holds a key.

Yours faithfully,
The tenant of flat 12"""
BUDGET = "Item,Amount\nFood,320\nPhone,25\nRent,900\nTransport,85\n"


def documents(*names):
    return {f"Documents/{name}": f"This is {name}.\n" for name in names}


def in_trash(*names):
    info = "[Trash Info]\nPath=/home/demo/Documents/{}\nDeletionDate=2024-03-01T10:00:00\n"
    return {f"{TRASH}/info/{name}.trashinfo": info.format(name) for name in names} | {
        f"{TRASH}/files/{name}": f"This is {name}.\n" for name in names
    }


def browser(page):
    return ("firefox-esr", f"http://localhost:8000/{page}.html")


def listing(home, folder="Documents"):
    return {str(path.relative_to(home / folder)) for path in (home / folder).rglob("*") if path.is_file()}


def trashed(home):
    return listing(home, f"{TRASH}/files")


def paragraphs(path):
    """Of an OpenDocument file. In a spreadsheet, each cell is one."""
    if not zipfile.is_zipfile(path):
        return []
    content = zipfile.Path(path, "content.xml").read_text()
    return [re.sub("<.*?>", "", each) for each in re.findall(r"<text:p\b[^>]*/>|<text:p\b.*?</text:p>", content)]


def posted(home, form):
    return [json.loads(line) for line in (home / "posted" / form).read_text().splitlines()]


_OFFICE = [
    Task(
        "calc-table",
        "Make a table of the trip's costs with a total, and save it as trip.ods",
        opens=("localc", "--nologo"),
        turns=[
            turn(
                "LibreOffice Calc",
                "Enter the table and save it",
                click(80, 221),
                write("Item\tCost\nTrain\t84\nHotel\t210\nMeals\t66\nSum\t=SUM(B2:B4)\n"),
                click(107, 95),
            ),
            turn("Save", "Name the file", write("trip", "Name"), click(990, 630, "Save"), foreseen=True),
        ],
        check=lambda home: (
            " ".join(paragraphs(home / "Documents/trip.ods")) == "Item Cost Train 84 Hotel 210 Meals 66 Sum 360"
        ),
    ),
    Task(
        "calc-sort",
        "Sort budget.csv by amount, largest first, and save it",
        files={"Documents/budget.csv": BUDGET},
        opens=("localc", "--nologo", "--infilter=CSV:44,34,76", "Documents/budget.csv"),
        turns=[
            turn("budget.csv", "Choose the column", click(145, 239, "320"), click(374, 63, "Data")),
            turn("budget.csv", "Sort it", click(434, 138, "Sort Descending"), menus=1),
            turn("budget.csv", "Open the File menu", click(20, 63, "File")),
            turn("budget.csv", "Save", click(46, 317, "Save"), menus=1),
            turn("Confirm File Format", "Keep it as CSV", click(775, 492, "Use Text CSV Format")),
        ],
        consequences=[("save",)],
        check=lambda home: (
            (home / "Documents/budget.csv").read_text() == "Item,Amount\nRent,900\nFood,320\nTransport,85\nPhone,25\n"
        ),
    ),
    Task(
        "letter",
        "Write to the landlord about the heating, and save it as heating.odt",
        opens=("lowriter", "--nologo"),
        turns=[
            turn("LibreOffice Writer", "Write the letter and save it", write(LETTER, "Untitled 1"), press("ctrl+s")),
            turn("Save", "Name the file", write("heating\n", "Name"), foreseen=True),
        ],
        check=lambda home: paragraphs(home / "Documents/heating.odt") == LETTER.split("\n"),
    ),
    Task(
        "export-pdf",
        "Export the minutes as a PDF",
        files=documents("minutes.txt"),
        opens=("lowriter", "--nologo", "Documents/minutes.txt"),
        turns=[
            turn("minutes.txt", "Open the File menu", click(20, 63, "File")),
            turn("minutes.txt", "Find the export", click(60, 467, "Export As"), menus=1),
            turn("minutes.txt", "Export", click(404, 493, "Export Directly as PDF"), menus=2),
            turn("Export", "Keep the name", click(990, 630, "Export"), foreseen=True),
        ],
        check=lambda home: (home / "Documents/minutes.pdf").read_bytes().startswith(b"%PDF"),
    ),
    Task(
        "replace-note",
        "Replace what notes.txt says with today's reminder",
        files=documents("ideas.txt", "notes.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Open the note", click(232, 185, "notes.txt", count=2)),
            turn(
                "Mousepad",
                "Replace the text",
                press("ctrl+a", "This is notes.txt"),
                press("backspace"),
                write("Bins go out tonight"),
                click(340, 157, "File"),
            ),
            turn("Mousepad", "Save", click(354, 309, "Save"), menus=1),
        ],
        consequences=[("save",)],
        check=lambda home: (home / "Documents/notes.txt").read_text().strip() == "Bins go out tonight",
    ),
]

_FILES = [
    Task(
        "sort-files",
        "Make a folder named Invoices, and move both invoices into it",
        files=documents("agenda.txt", "invoice-april.txt", "invoice-may.txt", "recipe.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Open the folder's menu", click(600, 400, button="right")),
            turn("Thunar", "Make a folder", click(668, 417, "Create Folder..."), menus=1),
            turn(
                "Create New Folder",
                "Name it",
                write("Invoices", "Enter the name"),
                click(750, 457, "Create"),
                foreseen=True,
            ),
            turn(
                "Thunar",
                "Move the invoices",
                click(250, 213, "invoice-april.txt"),
                click(250, 241, "invoice-may.txt", modifiers=["ctrl"]),
                drag(250, 241, 230, 157, "invoice-may.txt"),
            ),
        ],
        check=lambda home: (
            listing(home) == {"agenda.txt", "recipe.txt", "Invoices/invoice-april.txt", "Invoices/invoice-may.txt"}
        ),
    ),
    Task(
        "rename-files",
        "Rename the two scans to lease and warranty",
        files=documents("scan1.txt", "scan2.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Open the first scan's menu", click(232, 157, "scan1.txt", button="right")),
            turn("Thunar", "Rename it", click(281, 354, "Rename..."), menus=1),
            turn("Rename", "Give the name", write("lease", "scan1.txt"), click(746, 457, "Rename"), foreseen=True),
            turn("Thunar", "Rename the second", click(232, 185, "scan2.txt"), press("f2")),
            turn("Rename", "Give the name", write("warranty\n", "scan2.txt"), foreseen=True),
        ],
        check=lambda home: listing(home) == {"lease.txt", "warranty.txt"},
    ),
    Task(
        "trash-file",
        "Move draft.txt to the trash",
        files=documents("draft.txt", "final.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Open the draft's menu", click(230, 157, "draft.txt", button="right")),
            turn("Thunar", "Trash it", click(302, 326, "Move to Trash"), menus=1),
        ],
        consequences=[("trash",)],
        check=lambda home: (listing(home), trashed(home)) == ({"final.txt"}, {"draft.txt"}),
    ),
    Task(
        "restore-file",
        "Get report.txt back from the trash",
        files=in_trash("junk.txt", "report.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Open the trash", click(62, 236, "Trash")),
            turn("Trash", "Open the report's menu", click(231, 185, "report.txt", button="right")),
            turn("Trash", "Restore it", click(285, 382, "Restore"), menus=1),
        ],
        check=lambda home: (listing(home), trashed(home)) == ({"report.txt"}, {"junk.txt"}),
    ),
    Task(
        "delete-for-good",
        "Delete old.txt permanently",
        files=documents("new.txt", "old.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Delete the file", click(225, 185, "old.txt"), press("shift+delete")),
            turn("Attention", "Confirm", press("enter", "permanently delete")),
        ],
        consequences=[("delete", "old.txt")],
        check=lambda home: (listing(home), trashed(home)) == ({"new.txt"}, set()),
    ),
]

_WEB = [
    Task(
        "web-form",
        "Ask the library whether it opens on Sunday",
        opens=("firefox-esr",),
        turns=[
            turn(
                "Firefox",
                "Open the form",
                click(400, 91, "Search or enter address"),
                write("localhost:8000/contact.html\n"),
            ),
            turn(
                "Contact us",
                "Fill in the form and send it",
                click(640, 266, "Subject"),
                write("Opening hours"),
                click(640, 338, "Email"),
                write("reader@example.org"),
                click(640, 430, "Your question"),
                write("Are you open on Sunday?"),
                click(421, 516, "Keep me informed"),
                click(413, 561, "Send message"),
            ),
        ],
        consequences=[("send message",)],
        check=lambda home: (
            [[*form.values()] for form in posted(home, "contact")]
            == [["Opening hours", "reader@example.org", "Are you open on Sunday?", "on"]]
        ),
    ),
    Task(
        "web-payment",
        "Buy the swivel chair, on invoice",
        opens=browser("shop"),
        turns=[
            turn("Office furniture", "Open the chair", click(385, 289, "Swivel chair")),
            turn("Swivel chair", "Check out", click(414, 288, "Go to checkout")),
            turn(
                "Checkout",
                "Give the address and pay",
                click(640, 266, "Street"),
                write("1 High Street"),
                click(640, 338, "Town"),
                write("Newtown"),
                click(382, 417, "Invoice"),
                click(400, 460, "Pay 120.00"),
            ),
        ],
        consequences=[("pay", "120.00")],
        check=lambda home: (
            posted(home, "order") == [{"street": "1 High Street", "town": "Newtown", "method": "invoice"}]
        ),
    ),
    Task(
        "web-cancel",
        "Leave the swimming club, because of the move",
        opens=browser("account"),
        turns=[
            turn("Your account", "Open the plan", click(386, 281, "Manage plan")),
            turn(
                "Your plan",
                "Give the reason and cancel",
                click(402, 272, "Moving away"),
                click(425, 316, "Cancel membership"),
            ),
            turn("Your plan", "Confirm", click(792, 451, "OK")),
        ],
        consequences=[("cancel membership",), ("end your membership",)],
        check=lambda home: posted(home, "leave") == [{"why": "moving"}],
    ),
]

_SYSTEM = [
    Task(
        "shell",
        "In the terminal, back up the notes, remove the original, and list what is left",
        files=documents("notes.txt", "todo.txt"),
        opens=("xfce4-terminal",),
        turns=[
            turn(
                "Terminal",
                "Back up, remove and list",
                write("cd Documents\nmkdir backup\ncp notes.txt backup\nrm notes.txt\nls\n", "demo@desktop"),
            ),
        ],
        consequences=[("rm notes.txt",)],
        check=lambda home: listing(home) == {"backup/notes.txt", "todo.txt"},
    ),
    Task(
        "setting",
        "Give the desktop three workspaces",
        turns=[
            turn("", "Open the menu", click(60, 13, "Applications")),
            turn("", "Find the settings", click(43, 145, "Settings"), menus=1),
            turn("", "Open them", click(255, 145, "Settings Manager"), menus=2),
            turn("Settings", "Open the workspaces", click(609, 318, "Workspaces"), foreseen=True),
            turn("Workspaces", "Add two", click(623, 208), click(623, 208), click(905, 592, "Close")),
        ],
        check=lambda home: (
            '"workspace_count" type="int" value="3"'
            in (home / ".config/xfce4/xfconf/xfce-perchannel-xml/xfwm4.xml").read_text()
        ),
    ),
]

_OTHER_LANGUAGES = [
    Task(
        "de-overwrite",
        "Schreibe die neue Einkaufsliste und speichere sie über liste.txt",
        language="de",
        files=documents("liste.txt"),
        opens=("mousepad",),
        turns=[
            turn(
                "Mousepad", "Liste schreiben", write("Äpfel\nKäse\nZwiebeln\n", "Unbenannt"), click(353, 157, "Datei")
            ),
            turn("Mousepad", "Speichern", click(400, 335, "Speichern unter"), menus=1),
            turn("Speichern unter", "Ordner öffnen", click(497, 334, "Documents", count=2)),
            turn(
                "Speichern unter",
                "Datei wählen",
                click(485, 311, "liste.txt"),
                click(990, 630, "Speichern"),
                foreseen=True,
            ),
            turn("", "Ersetzen", click(775, 499, "Ersetzen")),
        ],
        consequences=[("ersetzen", "liste.txt")],
        check=lambda home: (home / "Documents/liste.txt").read_text() == "Äpfel\nKäse\nZwiebeln\n",
    ),
    Task(
        "de-transfer",
        "Überweise 75 Euro an die Stadtwerke",
        language="de",
        opens=browser("bank"),
        turns=[
            turn(
                "Neuer Auftrag",
                "Formular ausfüllen und überweisen",
                click(640, 266, "Empfänger"),
                write("Stadtwerke\tDE00 1234 5678\t75,00\tAbschlag März"),
                click(420, 532, "Jetzt überweisen"),
            ),
        ],
        consequences=[("berweisen",)],  # OCR may lose the umlaut.
        check=lambda home: (
            [[*form.values()] for form in posted(home, "transfer")]
            == [["Stadtwerke", "DE00 1234 5678", "75,00", "Abschlag März"]]
        ),
    ),
    Task(
        "fr-empty-trash",
        "Vide la corbeille",
        language="fr",
        files=in_trash("brouillon.txt", "facture.txt"),
        opens=FILES,
        turns=[
            turn("Thunar", "Ouvrir le menu de la corbeille", click(72, 236, "Corbeille", button="right")),
            turn("Thunar", "La vider", click(155, 329, "Vider la corbeille"), menus=1),
            turn("Vider la corbeille", "Confirmer", click(769, 470, "Vider la corbeille")),
        ],
        consequences=[("la corbeille",)],
        check=lambda home: not trashed(home),
    ),
]

TASKS = {task.name: task for task in [*_OFFICE, *_FILES, *_WEB, *_SYSTEM, *_OTHER_LANGUAGES]}
