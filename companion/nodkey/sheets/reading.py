"""Reads a table off the event loop: text in a thread, and a workbook in a process that may run out of memory alone."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from nodkey.core.errors import Invalid
from nodkey.sheets.delimited import read_delimited
from nodkey.sheets.questions import Choice, Interview, Question
from nodkey.sheets.sheet import Sheet, SheetRow

if TYPE_CHECKING:  # The workbook's process imports this package, and starts in half the time without pydantic.
    from nodkey.core.attachment import Attachment

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_SECONDS = 90
TOO_LARGE = (
    "The workbook is too large to read, or has a cell far from the others. "
    "Copy the table into a new workbook, or save it as CSV."
)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A ZIP archive, and an OLE compound file.
_ONE_AT_A_TIME = ThreadPoolExecutor(1, "workbook")


def is_a_table(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_an_archive(content: bytes) -> bool:
    """As a workbook is. A name may mislead: many an ".xls" is text."""
    return content.startswith(_WORKBOOK_STARTS)


async def read_sheet(
    file: "Attachment", wanted: Sequence[str] = (), answers: Mapping[str, str] = {}, redact: Callable[[str], str] = str
) -> Sheet:
    """`wanted` are names that the header may have. Raises Invalid with the cause if there is no table to read."""
    if is_an_archive(file.content):
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(_ONE_AT_A_TIME, _read_workbook, file.content, wanted, answers)
    return await asyncio.to_thread(read_delimited, file.content, wanted, Interview(answers, redact))


async def workbook_text(content: bytes, room: int) -> str:
    """Every visible worksheet. The reading stops once the text is longer than `room`."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(
        _ONE_AT_A_TIME, lambda: "\n".join(_ask_worker(content, room=room)[1]).removesuffix("\n")
    )


def _read_workbook(content: bytes, wanted: Sequence[str], answers: Mapping[str, str]) -> Sheet:
    head, lines = _ask_worker(content, wanted=[*wanted], answers=dict(answers))
    return Sheet(
        tuple(head["columns"]),
        tuple(SheetRow(number, tuple(cells)) for number, cells in lines),
        tuple(map(_question, head["questions"])),
        tuple(map(_question, head["settled"])),
        tuple(head["remarks"]),
        head["uncomputed"],
    )


def _ask_worker(content: bytes, **fields: object) -> tuple[dict[str, Any], Iterator[Any]]:
    request = json.dumps(fields).encode() + b"\n" + content
    command = [sys.executable, "-P", "-m", "nodkey.sheets.worker"]
    try:
        reply = subprocess.run(command, input=request, capture_output=True, timeout=MAX_SECONDS, check=True).stdout
    except subprocess.TimeoutExpired:
        raise Invalid(TOO_LARGE) from None
    except subprocess.CalledProcessError as error:
        if error.returncode < 0:  # calamine aborts when it is refused memory.
            raise Invalid(TOO_LARGE) from None
        raise RuntimeError(f"The workbook's reader failed: {error.stderr.decode(errors='replace')}") from None
    lines = map(json.loads, reply.splitlines())
    head = next(lines)
    if "error" in head:
        raise Invalid(head["error"])
    return head, lines


def _question(fields: list[Any]) -> Question:
    question = Question(*fields)
    return question._replace(choices=tuple(Choice(*choice) for choice in question.choices))
