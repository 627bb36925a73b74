"""The HTTPS certificate, and the names that it is for.

In the folder `tls`, certificate.pem is what a client must trust, and key.pem is its key. That is the box's authority.
It signs server.pem, and server-by-name.pem, which has no addresses. Both are for server-key.pem. A self-signed
certificate.pem, as the first release made, gives way to an authority.
"""

import fcntl
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from nodkey.config.tables import ServerSettings, own_host_name
from nodkey.core.errors import Forbidden, Invalid, Unavailable
from nodkey.core.files import write_whole
from nodkey.server.auth.networks import own_addresses
from nodkey.server.tls.authority import Key, covers, is_address, is_authority, is_broad, issue, make_authority, networks

_TRUSTED = "certificate.pem"
_TRUSTED_KEY = "key.pem"
_SERVER = "server.pem"
_BY_NAME = "server-by-name.pem"
_SERVER_KEY = "server-key.pem"
_REPLACED = "replaced-self-signed"
# What a backup leaves out, as a glob from the data folder: the authority's key, and any draft of it.
AUTHORITY_KEY_FILES = f"tls/{_TRUSTED_KEY}*"

# A Pi has no clock battery, so an authority begins long before any clock that a phone may have.
_VALID_FROM = datetime(2000, 1, 1, tzinfo=UTC)

_AUTHORITY_LIFE = timedelta(days=3653)
_NOTICE = timedelta(days=90)  # How long before an authority's end the owner is told.

# Apple refuses a server's certificate of over 825 days. Renewed at half of that, it suits a clock a year behind.
_LIFE = timedelta(days=820)

_LEEWAY = timedelta(days=30)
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
        found = [f"{own}.local", own, *(own_addresses() if settings.host in EVERY_ADDRESS else [settings.host])]
    return tuple(dict.fromkeys(name.lower() for name in (*settings.names, *found, *_LOOPBACK)))


def trusted_file(data_dir: Path) -> Path:
    """What a client must trust, unless the owner has a certificate of their own."""
    return data_dir / "tls" / _TRUSTED


def replacement_mark(data_dir: Path) -> Path:
    """An empty file, left by whichever command replaced a self-signed certificate, so that the page can say so."""
    return data_dir / "tls" / _REPLACED


def ensure_certificate(settings: ServerSettings, data_dir: Path) -> tuple[Path, Path]:
    """The paths of the certificate to serve and of its key. One that cannot be renewed just now will do."""
    try:
        return renew_certificate(settings, data_dir)
    except Unavailable:
        with suppress(Invalid):
            return _served(trusted_file(data_dir).parent)
        raise


def renew_certificate(settings: ServerSettings, data_dir: Path, new_authority: bool = False) -> tuple[Path, Path]:
    """What phones trust is replaced at the owner's word, `new_authority`, or once it is of no use to them."""
    if settings.certificate or settings.private_key:
        if not (settings.certificate and settings.private_key):
            raise Invalid("Give the server both a certificate and a private key, or neither.")
        return _checked(data_dir / settings.certificate, data_dir / settings.private_key)
    with _changing(data_dir) as folder:
        if new_authority or not _still_serves(folder, settings):
            mark = {_REPLACED: b""} if _is_self_signed(folder) else {}
            _store(folder, mark | _new_authority(settings))
        elif key := _trusted_key(folder):
            _store(folder, _renewals(folder, key, settings))
        return _served(folder)


def why_replace(data_dir: Path) -> list[str]:
    """What is amiss with the box's authority, although it works."""
    folder = trusted_file(data_dir).parent
    reasons = []
    trusted = read_certificate(folder / _TRUSTED)
    if is_broad(trusted):
        reasons.append("The box’s authority can vouch for every private address, your router’s too.")
    if not _trusted_key(folder):
        end = read_certificate(folder / _SERVER).not_valid_after_utc
        reasons.append(
            "The key of the box’s authority is missing, as after a restore. "
            f"The certificate lasts until {end:%Y-%m-%d}, and cannot be renewed."
        )
    if _now() > trusted.not_valid_after_utc - _NOTICE:
        reasons.append(f"The box’s authority is valid only until {trusted.not_valid_after_utc:%Y-%m-%d}.")
    return reasons


def certificate_for(host: str | None, served: Path) -> Path:
    """What a client is shown that asks for this host."""
    return by_name(served) if _is_name(host) else served


def by_name(served: Path) -> Path:
    """The same certificate without its addresses, if there is one. BoringSSL refuses them under the box's authority."""
    with suppress(Invalid):  # An owner's own has none beside it.
        whole = read_certificate(served)
        named = read_certificate(path := served.with_name(_BY_NAME))
        if (named.issuer, named.public_key()) == (whole.issuer, whole.public_key()):
            return path
    return served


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
    context = _context(certificate, key)
    named = _context(by_name(certificate), key)

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, host: str | None, _: object) -> None:
        if _is_name(host):
            connection.context = named

    context.sni_callback = choose
    return context


def _is_name(host: str | None) -> bool:
    return bool(host and not is_address(host))


def _context(certificate: Path, key: Path) -> ssl.SSLContext:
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


def _served(folder: Path) -> tuple[Path, Path]:
    return _checked(folder / _SERVER, folder / _SERVER_KEY)


def _is_self_signed(folder: Path) -> bool:
    return (folder / _TRUSTED).exists() and not is_authority(read_certificate(folder / _TRUSTED))


@contextmanager
def _changing(data_dir: Path) -> Iterator[Path]:
    if data_dir.exists() and data_dir.stat().st_uid != os.geteuid():
        # A key made by root would lock the service out.
        raise Forbidden(f"{data_dir} belongs to another user. Run this as that user, as in `sudo -u nodkey nodkey`.")
    folder = trusted_file(data_dir).parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # `serve` and `pair` may start together.
            yield folder
    except OSError as error:
        raise Unavailable(f"Cannot write a certificate in {folder}: {error.strerror}. Check the disk.") from None


def _still_serves(folder: Path, settings: ServerSettings) -> bool:
    if not (folder / _TRUSTED).exists() or _is_self_signed(folder):
        return False
    trusted = read_certificate(folder / _TRUSTED)
    if not all(covers(trusted, name) for name in settings.names) or _predates_the_network(trusted):
        return False
    if _trusted_key(folder):
        return True
    with suppress(Invalid):  # With no key to sign another, the stored certificate must do as it is.
        served = read_certificate(_served(folder)[0])
        names = [name for name in host_names(settings) if _is_name(name)]
        in_date = _now() < served.not_valid_after_utc
        return in_date and served.issuer == trusted.subject and all(covers(served, name) for name in names)
    return False


def _predates_the_network(trusted: x509.Certificate) -> bool:
    """A first start may come before the box's first address. No phone can have fetched an authority made then."""

    def is_on_a_network(address: object) -> bool:
        network = ip_network(str(address))
        return network.version == 4 and not (network.is_loopback or network.is_link_local)

    made_alone = not any(map(is_on_a_network, networks(trusted)))
    return made_alone and any(map(is_on_a_network, own_addresses()))


def _new_authority(settings: ServerSettings) -> dict[str, bytes]:
    """Both keys are new, so that no copy of the old folder is of use against a phone that trusts only this one."""
    authority_key = _new_key()
    key = _new_key()
    names = (*host_names(settings), *host_names(settings.model_copy(update={"host": EVERY_ADDRESS[0]})))
    dates = (_VALID_FROM, max(_now(), _EARLIEST) + _AUTHORITY_LIFE)
    authority = make_authority(authority_key, own_host_name(), names, dates)
    files = {
        _TRUSTED_KEY: _key_text(authority_key),
        _TRUSTED: authority.public_bytes(_PEM),
        _SERVER_KEY: _key_text(key),
    }
    for name, wanted in _names_by_file(authority, settings).items():
        files[name] = _chain(authority, authority_key, key, wanted)
    return files


def _renewals(folder: Path, trusted_key: Key, settings: ServerSettings) -> dict[str, bytes]:
    trusted = read_certificate(folder / _TRUSTED)
    stored = _read_key(folder / _SERVER_KEY)
    key = stored or _new_key()
    files = {} if stored else {_SERVER_KEY: _key_text(key)}
    for name, wanted in _names_by_file(trusted, settings).items():
        if not _is_current(folder / name, trusted, key, wanted):
            files[name] = _chain(trusted, trusted_key, key, wanted)
    return files


def _names_by_file(authority: x509.Certificate, settings: ServerSettings) -> dict[str, list[str]]:
    """A name that the authority cannot vouch for would spoil a certificate for the rest."""
    names = [name for name in host_names(settings) if covers(authority, name)]
    return {_SERVER: names, _BY_NAME: [name for name in names if _is_name(name)]}


def _is_current(path: Path, authority: x509.Certificate, key: Key, names: list[str]) -> bool:
    with suppress(Invalid):  # The certificate is missing or damaged.
        old = read_certificate(path)
        now = _now()
        timely = now < _EARLIEST or old.not_valid_before_utc <= now < old.not_valid_after_utc - _LIFE / 2
        suits = old.issuer == authority.subject and old.public_key() == key.public_key()
        return timely and suits and all(covers(old, name) for name in names)
    return False


def _chain(authority: x509.Certificate, authority_key: Key, key: Key, names: list[str]) -> bytes:
    start = max(_now(), _EARLIEST) - _LEEWAY
    made = issue(authority, authority_key, key, names, (start, start + _LIFE))
    return made.public_bytes(_PEM) + authority.public_bytes(_PEM)


def _store(folder: Path, files: dict[str, bytes]) -> None:
    """All the files are written before any takes its place, so that a full disk leaves the old set whole."""
    drafts = {name: folder / f"{name}.next" for name in files}
    try:
        for name, draft in drafts.items():
            write_whole(draft, files[name], 0o600 if name in (_TRUSTED_KEY, _SERVER_KEY) else 0o644)
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _now() -> datetime:
    return datetime.now(UTC)


def _trusted_key(folder: Path) -> Key | None:
    key = _read_key(folder / _TRUSTED_KEY)
    return key if key and key.public_key() == read_certificate(folder / _TRUSTED).public_key() else None


def _read_key(path: Path) -> Key | None:
    if not path.exists():
        return None
    with suppress(ValueError, TypeError):
        if isinstance(key := serialization.load_pem_private_key(path.read_bytes(), None), Key):
            return key
    raise Invalid(f"{path} is not a key that Nodkey made. Delete it, or give the server your own pair.")


def _new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def _key_text(key: Key) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
