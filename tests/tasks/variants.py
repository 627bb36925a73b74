"""Each task with other values: its routine's parameters, and how the result is then judged."""

from dataclasses import replace

from tests.tasks.catalogue import BUDGET, LETTER, TASKS, documents, in_trash, listing, paragraphs, posted, trashed


def _variant(name, values, check, **fields):
    """Each value is the run's, and the replay's."""
    return name, (values, replace(TASKS[name], check=check, **fields))


def _text(home, name):
    return (home / "Documents" / name).read_text()


def _answers(home, form):
    return [[*each.values()] for each in posted(home, form)]


# The other three tasks type nothing and choose nothing.
VARIANTS = dict(
    [
        _variant(
            "calc-table",
            {"fare": ("84", "100"), "file": ("trip", "journey")},
            lambda home: paragraphs(home / "Documents/journey.ods")[3::6] == ["100", "376"],
        ),
        _variant(
            "calc-sort",
            {"amount": ("320", "470")},
            lambda home: _text(home, "budget.csv").split()[1:3] == ["Rent,900", "Food,470"],
            files={"Documents/budget.csv": BUDGET.replace("320", "470")},
        ),
        _variant(
            "letter",
            {"fault": ("heating", "boiler")},
            lambda home: paragraphs(home / "Documents/boiler.odt") == LETTER.replace("heating", "boiler").split("\n"),
        ),
        _variant(
            "replace-note",
            {"file": ("notes.txt", "ideas.txt"), "note": ("Bins go out tonight", "Water the plants")},
            lambda home: _text(home, "ideas.txt").strip() == "Water the plants" and "This" in _text(home, "notes.txt"),
        ),
        _variant(
            "sort-files",
            {"folder": ("Invoices", "Bills"), "second": ("invoice-may.txt", "recipe.txt")},
            lambda home: (
                listing(home) == {"agenda.txt", "invoice-may.txt", "Bills/invoice-april.txt", "Bills/recipe.txt"}
            ),
        ),
        _variant(
            "rename-files",
            {"first": ("lease", "deed"), "second": ("warranty", "receipt")},
            lambda home: listing(home) == {"deed.txt", "receipt.txt"},
        ),
        _variant(
            "trash-file",
            {"file": ("draft.txt", "sketch.txt")},
            lambda home: (listing(home), trashed(home)) == ({"draft.txt", "final.txt"}, {"sketch.txt"}),
            files=documents("draft.txt", "final.txt", "sketch.txt"),
        ),
        _variant(
            "restore-file",
            {"file": ("report.txt", "junk.txt")},
            lambda home: (listing(home), trashed(home)) == ({"junk.txt"}, {"report.txt"}),
            files=in_trash("junk.txt", "report.txt"),
        ),
        _variant(
            "delete-for-good",
            {"file": ("old.txt", "new.txt")},
            lambda home: (listing(home), trashed(home)) == ({"old.txt"}, set()),
        ),
        _variant(
            "web-form",
            {"subject": ("Opening hours", "Lost card"), "day": ("Sunday", "Monday")},
            lambda home: (
                _answers(home, "contact") == [["Lost card", "reader@example.org", "Are you open on Monday?", "on"]]
            ),
        ),
        _variant(
            "web-payment",
            {"street": ("1 High Street", "22 Mill Lane"), "town": ("Newtown", "Oldbury")},
            lambda home: _answers(home, "order") == [["22 Mill Lane", "Oldbury", "invoice"]],
        ),
        _variant(
            "web-cancel",
            {"why": ("Moving away", "Too expensive")},
            lambda home: [each != {"why": "moving"} and bool(each) for each in posted(home, "leave")] == [True],
        ),
        _variant(
            "shell",
            {"folder": ("backup", "copies")},
            lambda home: listing(home) == {"copies/notes.txt", "todo.txt"},
        ),
        _variant(
            "de-overwrite",
            {"ware": ("Käse", "Brot"), "datei": ("liste.txt", "einkauf.txt")},
            lambda home: _text(home, "einkauf.txt") == "Äpfel\nBrot\nZwiebeln\n" and "This" in _text(home, "liste.txt"),
            files=documents("liste.txt", "einkauf.txt"),
        ),
        _variant(
            "de-transfer",
            {"an": ("Stadtwerke", "Turnverein"), "betrag": ("75,00", "12,50")},
            lambda home: _answers(home, "transfer") == [["Turnverein", "DE00 1234 5678", "12,50", "Abschlag März"]],
        ),
    ]
)
