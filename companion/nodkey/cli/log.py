"""The log, in which quoted text can neither steer the terminal nor pass for an entry of its own."""

import logging

from nodkey.plain import plain


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record), lines=True).replace("\n", "\n  ")


def start_log(layout: str, level: int = logging.WARNING) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain(layout))
    logging.basicConfig(level=level, handlers=[handler], force=True)
