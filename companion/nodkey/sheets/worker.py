"""The process that reads one workbook. The request is a line of JSON and then the file; the reply is lines of JSON."""

import json
import os
import resource
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from nodkey.core.errors import Invalid
from nodkey.sheets.questions import Interview
from nodkey.sheets.reading import MAX_SECONDS, TOO_LARGE
from nodkey.sheets.workbook import read_workbook, visible_lines

MAX_MEMORY = 250_000_000
NICENESS = 10
DAMAGED = "The file is damaged, or is no workbook that Nodkey reads. Save it again as .xlsx, .ods or CSV."


def main() -> None:
    os.nice(NICENESS)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))  # Should the companion die meanwhile.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request = json.loads(sys.stdin.buffer.readline())
    for line in _reply(sys.stdin.buffer.read(), request):
        print(json.dumps(line))


def _reply(content: bytes, request: dict[str, Any]) -> Sequence[object]:
    """A line for each row, as parsing them all in one call would hold up the companion's heartbeat."""
    try:
        if "room" in request:
            return {}, *_text(content, request["room"])
        sheet = read_workbook(content, request["wanted"], Interview(request["answers"]))
    except Invalid as error:
        problem = error.message
    except MemoryError:  # There is room again only after this block.
        problem = TOO_LARGE
    except BaseException as error:  # Each parser fails in ways of its own, and a panic in calamine is no Exception.
        problem = TOO_LARGE if str(error).startswith("Cell limit") else DAMAGED
    else:
        return sheet._replace(rows=())._asdict(), *sheet.rows
    return [{"error": problem}]


def _text(content: bytes, room: int) -> Iterator[str]:
    """It ends with the first line that there is no room for."""
    for line in visible_lines(content):
        yield line
        room -= len(line)
        if room < 0:
            return


if __name__ == "__main__":
    main()
