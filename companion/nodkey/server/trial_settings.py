"""Tries whether the box could serve its page under new settings, which must not lock its owner out."""

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nodkey.config.parsed_files import Vet
from nodkey.config.settings import Settings
from nodkey.config.tomlfile import FaultyKey
from nodkey.core.errors import Invalid, NodkeyError
from nodkey.keyboard.layout import load_layout
from nodkey.server.connections import listen
from nodkey.server.tls.certificate import ensure_certificate


def vetting(data_dir: Path, own_port: int = 0) -> Vet:
    return partial(_vet, data_dir=data_dir, own_port=own_port)


def _vet(before: Settings, after: Settings, data_dir: Path, own_port: int) -> None:
    old, new = before.server, after.server
    for name in new.names:  # Each new one costs every phone a new authority.
        if name not in old.names and not re.fullmatch(r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F.]*){2,}", name):
            raise FaultyKey(
                ("server", "names"), f"write {name[:64]!r} as a bare host name, with no https://, port or space."
            )
    try:
        if after.target != before.target:
            load_layout(after.target.layout, after.target.os)
        if (new.host, new.port) != (old.host, old.port):
            listen(new.host, 0 if new.port == own_port else new.port).close()
        if new != old:
            with TemporaryDirectory() as scratch:  # A certificate made on trial must replace none.
                ensure_certificate(new, data_dir if new.certificate else Path(scratch))
    except NodkeyError as error:
        raise Invalid(error.message) from None
    except (TypeError, ValueError):
        raise Invalid("The server's host, or one of its paths, holds a character that none can have.") from None
