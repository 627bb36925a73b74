"""The HTTPS certificate, and the names that it is for.

In the folder `tls`, certificate.pem is what a client must trust, and key.pem is its key. That is the box's authority,
which signs server.pem. On a box from before there was one, it is self-signed and is served itself.
"""

import fcntl
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from nodkey.errors import Forbidden, Invalid, Unavailable
from nodkey.files import write_whole
from nodkey.settings.authority import PRIVATE, Key, covers, is_authority, issue, make_authority
from nodkey.settings.config import ServerSettings, own_host_name

# A Pi has no clock battery, so the authority's dates do not come from its clock. The end is RFC 5280's "no expiry".
_VALID_FROM, _VALID_UNTIL = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
# Apple refuses a server's certificate of over 825 days. Renewed at half of that, it suits a clock a year behind.
_LIFE, _LEEWAY = timedelta(days=820), timedelta(days=30)
_EARLIEST = datetime(2026, 12, 1, tzinfo=UTC)  # A clock that says less has not been set.
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PEM = serialization.Encoding.PEM
EVERY_ADDRESS = ("0.0.0.0", "::")


def host_names(settings: ServerSettings) -> tuple[str, ...]:
    """The names and addresses by which this box is reached, the best for a phone first. Sends nothing."""
    own = own_host_name()
    if settings.host in _LOOPBACK:
        found = [settings.host]
    else:
        found = [f"{own}.local", own, *(_addresses() if settings.host in EVERY_ADDRESS else [settings.host])]
    return tuple(dict.fromkeys(name.lower() for name in (*settings.names, *found, *_LOOPBACK)))


def trusted_file(data_dir: Path) -> Path:
    """What a client must trust, unless the owner has a certificate of their own."""
    return data_dir / "tls" / "certificate.pem"


def ensure_certificate(settings: ServerSettings, data_dir: Path) -> tuple[Path, Path]:
    """The paths of the certificate to serve and of its key. One that cannot be renewed just now will do."""
    try:
        return renew_certificate(settings, data_dir)
    except Unavailable:
        with suppress(Invalid):
            return _served(data_dir)
        raise


def renew_certificate(settings: ServerSettings, data_dir: Path, new_authority: bool = False) -> tuple[Path, Path]:
    """What phones trust is replaced only at the owner's word: `new_authority`, or a name added to `names`."""
    if settings.certificate or settings.private_key:
        if not (settings.certificate and settings.private_key):
            raise Invalid("Set both certificate and private_key under [server], or neither.")
        return _checked(data_dir / settings.certificate, data_dir / settings.private_key)
    path = trusted_file(data_dir)
    with _changing(data_dir):
        key = _key(path.with_name("key.pem"))  # It stays, so that the change below is one write.
        trusted = read_certificate(path) if path.exists() else None
        if new_authority or not (trusted and _suits(trusted, key, settings.names)):
            everywhere = host_names(settings.model_copy(update={"host": EVERY_ADDRESS[0]}))
            names = (*host_names(settings), *everywhere)
            trusted = make_authority(key, own_host_name(), names, (_VALID_FROM, _VALID_UNTIL))
            write_whole(path, trusted.public_bytes(_PEM), 0o644)
        if is_authority(trusted):
            _renew(path.parent, trusted, key, [name for name in host_names(settings) if covers(trusted, name)])
        return _served(data_dir)


def fingerprint(path: Path) -> str:
    """The certificate's SHA-256, written as browsers show it."""
    return read_certificate(path).fingerprint(hashes.SHA256()).hex(":").upper()


def read_certificate(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise Invalid(f"{path} is not a PEM certificate. Replace it, or delete it if Nodkey made it.") from None


def server_context(certificate: Path, key: Path) -> ssl.SSLContext:
    read_certificate(certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise Invalid(f"{key} is not the key of {certificate}, in PEM form and with no passphrase.") from None
    except OSError as error:
        raise Invalid(f"Cannot read {key}: {error.strerror}.") from None
    return context


def _checked(certificate: Path, key: Path) -> tuple[Path, Path]:
    server_context(certificate, key)
    return certificate, key


def _served(data_dir: Path) -> tuple[Path, Path]:
    trusted = trusted_file(data_dir)
    if is_authority(read_certificate(trusted)):
        return _checked(trusted.with_name("server.pem"), trusted.with_name("server-key.pem"))
    return _checked(trusted, trusted.with_name("key.pem"))


@contextmanager
def _changing(data_dir: Path) -> Iterator[None]:
    if data_dir.exists() and data_dir.stat().st_uid != os.geteuid():
        # A key made by root would lock the service out.
        raise Forbidden(f"{data_dir} belongs to another user. Run this as that user, as in `sudo -u nodkey nodkey`.")
    folder = trusted_file(data_dir).parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # `serve` and `pair` may start together.
            yield
    except OSError as error:
        raise Unavailable(f"Cannot write a certificate in {folder}: {error.strerror}. Check the disk.") from None


def _suits(certificate: x509.Certificate, key: Key, names: tuple[str, ...] | list[str]) -> bool:
    return certificate.public_key() == key.public_key() and all(covers(certificate, name) for name in names)


def _renew(folder: Path, authority: x509.Certificate, authority_key: Key, names: list[str]) -> None:
    path, key, clock = folder / "server.pem", _key(folder / "server-key.pem"), _now()
    now = max(clock, _EARLIEST)
    with suppress(Invalid):  # It is missing or damaged.
        old = read_certificate(path)
        timely = clock < _EARLIEST or old.not_valid_before_utc <= now < old.not_valid_after_utc - _LIFE / 2
        if timely and old.issuer == authority.subject and _suits(old, key, names):
            return
    end = min(now - _LEEWAY + _LIFE, authority.not_valid_after_utc)
    new = issue(authority, authority_key, key, names, (end - _LIFE, end))
    write_whole(path, new.public_bytes(_PEM) + authority.public_bytes(_PEM), 0o644)


def _now() -> datetime:
    return datetime.now(UTC)


def _key(path: Path) -> Key:
    if not path.exists():
        made = ec.generate_private_key(ec.SECP256R1())
        text = made.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_whole(path, text, 0o600)
    with suppress(ValueError, TypeError):
        if isinstance(key := serialization.load_pem_private_key(path.read_bytes(), None), Key):
            return key
    raise Invalid(f"{path} is not a key that Nodkey made. Delete it, or name your own pair under [server].")


def _addresses() -> list[str]:
    """Public IPv6 addresses are left out. They change by the day, and an authority is for good."""
    found = [each for interface in psutil.net_if_addrs().values() for each in interface]
    ipv4 = [each.address for each in found if each.family == socket.AF_INET]
    ipv6 = [each.address for each in found if each.family == socket.AF_INET6]
    private = [address for address in ipv6 if any(ip_address(address) in network for network in PRIVATE)]
    return [address for address in ipv4 + private if address not in _LOOPBACK]
