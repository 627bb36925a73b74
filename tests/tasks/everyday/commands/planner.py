"""Usage:
nodkey tools              the server's instructions and its tools
nodkey task               waits for the next task, and prints its goal
nodkey call NAME 'JSON'   calls a tool; with - or nothing for the JSON, it is read from standard input
"""

import json
import os
import select
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
WAIT_SECONDS = 225  # Whoever runs this may give up on a command after four minutes.
STDIN_SECONDS = 1


def wait_for(path):
    """The file's text, or None if it does not come in time."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        is_done = (FOLDER / "done").exists()  # Read first, since the last answer is written before it.
        if path.exists():
            return path.read_text()
        if is_done:
            return (FOLDER / "done").read_text()
        time.sleep(0.03)
    return None


def ask(request):
    name = f"{time.time_ns()}-{os.getpid()}"
    part = FOLDER / "requests" / f"{name}.part"
    part.write_text(json.dumps(request))
    path = part.rename(part.with_suffix(".json"))
    try:
        return wait_for(FOLDER / "answers" / f"{name}.txt")
    finally:
        path.unlink(missing_ok=True)


def arguments_from(text):
    if text is None:  # A standard input that is open and silent must not hang a call that takes no arguments.
        text = "-" if select.select([sys.stdin], [], [], STDIN_SECONDS)[0] else ""
    if text == "-":
        text = sys.stdin.read()
    try:
        arguments = json.loads(text.strip() or "{}")
    except ValueError as error:
        sys.exit(f"That is not JSON: {error}")
    if not isinstance(arguments, dict):
        sys.exit("The arguments must be a JSON object.")
    return arguments


def main():
    match sys.argv[1:]:
        case ["tools"]:
            return wait_for(FOLDER / "tools.txt") or "Not ready yet. Run this again."
        case ["task"]:
            return ask({"tool": None}) or "Not ready yet. Run this again."
        case ["call", tool, *given] if len(given) <= 1:
            arguments = arguments_from(given[0] if given else None)
            return ask({"tool": tool, "arguments": arguments}) or "No answer came. Look before you act again."
    sys.exit(__doc__)


if __name__ == "__main__":
    print(main())
