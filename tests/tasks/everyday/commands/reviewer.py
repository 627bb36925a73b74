"""Usage:
review                    waits for a request, and prints it
review 'LINE' ['LINE'…]   answers the request that was printed last, then waits for the next
review -                  the same, with the answer on standard input
"""

import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SHOWN = FOLDER / "shown"  # Holds the name of the request that was printed last.
WAIT_SECONDS = 225  # Whoever runs this may give up on a command after four minutes.


def answer(text):
    path = FOLDER / f"{SHOWN.read_text()}.answer" if SHOWN.exists() else None
    if path is None or path.exists():
        sys.exit("No request is waiting for this answer. Run this with no answer, to get the next.")
    if not text.strip():
        sys.exit("The answer is empty.")
    part = path.with_suffix(".answering")
    part.write_text(f"{text.strip()}\n")
    part.rename(path)


def next_request():
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if (FOLDER / "done").exists():
            return "All is done."
        waiting = [path for path in FOLDER.glob("*.txt") if not path.with_suffix(".answer").exists()]
        if waiting:
            return show(min(waiting, key=lambda path: int(path.stem)))
        time.sleep(0.05)
    return "No request yet. Run this again, with no answer."


def show(path):
    text = path.read_text()
    if SHOWN.exists():
        text = text.partition("\n\n[user]\n")[2]
    SHOWN.write_text(path.stem)
    return f"Request {path.stem}\n{text}Picture: {path.with_suffix('.png')}"


def main():
    lines = sys.argv[1:]
    if lines in (["-h"], ["--help"]):
        return __doc__
    if lines:
        answer(sys.stdin.read() if lines == ["-"] else "\n".join(lines))
    return next_request()


if __name__ == "__main__":
    print(main())
