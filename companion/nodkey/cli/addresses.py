"""Where the page is, and how a phone is told."""

import segno

from nodkey.record.tokens import PAIRING_SECONDS
from nodkey.settings.certificate import host_names
from nodkey.settings.config import ServerSettings


def is_loopback(server: ServerSettings) -> bool:
    return server.host in ("localhost", "::1") or server.host.startswith("127.")


def is_plain_http(server: ServerSettings) -> bool:
    return is_loopback(server) and not server.certificate


def page_address(server: ServerSettings) -> str:
    name = server.host if is_loopback(server) and not server.names else host_names(server)[0]
    return f"{'http' if is_plain_http(server) else 'https'}://{f'[{name}]' if ':' in name else name}:{server.port}"


def show_pairing(address: str, code: str, with_qr: bool) -> None:
    link = f"{address}/pair?code={code}"
    if with_qr:
        segno.make(link, error="l").terminal(compact=True)
    print(f"\nOpen this link to pair. It works once, within {PAIRING_SECONDS // 60} minutes:\n\n  {link}\n", flush=True)
