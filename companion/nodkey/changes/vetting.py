"""What a model cannot tell: whether the box could work with these settings. It must not lock its owner out."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from nodkey.connections import listen
from nodkey.errors import Invalid, NodkeyError
from nodkey.keyboard.layout import load_layout
from nodkey.settings.certificate import ensure_certificate
from nodkey.settings_file import Settings


def vet(before: Settings, after: Settings, data_dir: Path, own_port: int) -> None:
    old, new = before.server, after.server
    for name in new.names:  # Each new one costs every phone a new authority.
        if name not in old.names and not re.fullmatch(r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F.]*){2,}", name):
            raise Invalid(f"server.names: write {name[:64]!r} as a bare host name, with no https://, port or space.")
    try:
        if after.target != before.target:
            load_layout(after.target.layout, after.target.os)
        if (new.host, new.port) != (old.host, old.port):
            listen(new.host, 0 if new.port == own_port else new.port).close()
        if new != old:
            with TemporaryDirectory() as scratch:  # So that a certificate made on trial replaces none.
                ensure_certificate(new, data_dir if new.certificate else Path(scratch))
    except NodkeyError as error:
        raise Invalid(error.message) from None
    except (TypeError, ValueError):
        raise Invalid("A host or a path under [server] holds a character that none can have.") from None
