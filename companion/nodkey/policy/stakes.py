"""The kinds of consequence, as a card names them. The vocabulary's lists have these names too."""

from nodkey.core.actions import ConsequenceKind

DELETING = "Deleting"
OVERWRITING = "Overwriting"
SENDING = "Sending"
PAYING = "Paying"
INSTALLING = "Installing"
GRANTING = "Granting access"
POWER = "Power"

SAVING = "Saving"
CONFIRMING = "Confirming"
SUBMITTING = "Submitting"
RUNNING = "Running a program"
OPENING_A_SHELL = "Opening a shell or run dialog"
# The screen shows that a step does these, and only guesses that it matters. A reviewer may know better.
GUESSES = frozenset({SAVING, CONFIRMING, SUBMITTING, RUNNING, OPENING_A_SHELL})

DECLARED: dict[ConsequenceKind, str] = {
    "deletes": DELETING,
    "overwrites": OVERWRITING,
    "sends": SENDING,
    "pays": PAYING,
    "installs": INSTALLING,
    "grants": GRANTING,
    "runs": RUNNING,
    "power": POWER,
}
