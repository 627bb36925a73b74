"""The process that reads one workbook. The request is a line of JSON and then the file; the reply is lines of JSON."""

import json
import os
import resource
import sys

from nodkey.core.errors import Invalid
from nodkey.sheets.questions import Interview
from nodkey.sheets.reading import MAX_SECONDS, TOO_LARGE
from nodkey.sheets.workbook import read_workbook

MAX_MEMORY = 250_000_000
NICENESS = 10
DAMAGED = "The file is damaged, or is no workbook that Nodkey reads. Save it again as .xlsx, .ods or CSV."


def main() -> None:
    os.nice(NICENESS)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))  # Should the companion die meanwhile.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request = json.loads(sys.stdin.buffer.readline())
    try:
        sheet = read_workbook(sys.stdin.buffer.read(), request["wanted"], Interview(request["answers"]))
    except Invalid as error:
        print(json.dumps({"error": error.message}))
    except MemoryError:
        print(json.dumps({"error": TOO_LARGE}))
    except BaseException as error:  # Each parser fails in ways of its own, and a panic in calamine is no Exception.
        print(json.dumps({"error": TOO_LARGE if str(error).startswith("Cell limit") else DAMAGED}))
    else:
        # A line for each row, as parsing them all in one call would hold up the companion's heartbeat.
        for line in (sheet._replace(rows=())._asdict(), *sheet.rows):
            print(json.dumps(line))


if __name__ == "__main__":
    main()
