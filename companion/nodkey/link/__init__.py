"""The companion's end of the UART to the board."""

from nodkey.link.client import Link
from nodkey.link.status import BoardStatus, LinkError

__all__ = ["BoardStatus", "Link", "LinkError"]
