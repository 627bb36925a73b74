"""The HTTPS certificate, and the names that it is for."""

import fcntl
import ipaddress
import os
import socket
import ssl
import struct
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from nodkey.errors import Forbidden, Invalid
from nodkey.files import write_whole
from nodkey.settings.config import ServerSettings

# A Pi has no clock battery, so the dates do not come from its clock. The end is RFC 5280's "no expiry".
_VALID_FROM, _VALID_UNTIL = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_SIOCGIFADDR = 0x8915  # netdevice(7)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")


def host_names(settings: ServerSettings) -> tuple[str, ...]:
    """The names and addresses by which this box is reached, the best for a phone first. Sends nothing."""
    own = socket.gethostname().partition(".")[0]
    if settings.host in _LOOPBACK:
        found = [settings.host]
    else:
        found = [f"{own}.local", own, *(_addresses() if settings.host in _EVERY_ADDRESS else [settings.host])]
    return tuple(dict.fromkeys(name.lower() for name in (*settings.names, *found, *_LOOPBACK)))


def ensure_certificate(settings: ServerSettings, data_dir: Path) -> tuple[Path, Path]:
    """The paths of the certificate and its key: the owner's, or a generated pair.

    Phones trust the generated one by its fingerprint, so it is replaced only when `names` has one that it lacks.
    """
    if settings.certificate or settings.private_key:
        if not (settings.certificate and settings.private_key):
            raise Invalid("Set both certificate and private_key under [server], or neither.")
        return _checked(data_dir / settings.certificate, data_dir / settings.private_key)
    if data_dir.exists() and data_dir.stat().st_uid != os.geteuid():
        # A key made by root would lock the service out.
        raise Forbidden(f"{data_dir} belongs to another user. Run this as that user, as in `sudo -u nodkey nodkey`.")
    folder = data_dir / "tls"
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # `serve` and `pair` may start together.
        if not (certificate.exists() and key.exists() and _covers(certificate, settings.names)):
            _generate(certificate, key, host_names(settings))
        return _checked(certificate, key)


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


def _checked(certificate: Path, key: Path) -> tuple[Path, Path]:
    read_certificate(certificate)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise Invalid(f"{key} is not the key of {certificate}, in PEM form and with no passphrase.") from None
    except OSError as error:
        raise Invalid(f"Cannot read {key}: {error.strerror}.") from None
    return certificate, key


def _covers(certificate: Path, names: tuple[str, ...]) -> bool:
    listed = read_certificate(certificate).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return all(_general_name(name) in listed for name in names)


def _general_name(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(name))
    try:
        return x509.DNSName(name.lower().encode("idna").decode())
    except UnicodeError:
        raise Invalid(f"{name!r} under [server] names is not a host name or an address.") from None


def _generate(certificate: Path, key: Path, names: tuple[str, ...]) -> None:
    secret = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Nodkey")])
    signed = (
        x509.CertificateBuilder(subject, subject, secret.public_key(), x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .add_extension(x509.SubjectAlternativeName([_general_name(name) for name in names]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(secret, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate.unlink(missing_ok=True)  # Written last, so that after a power cut the pair is whole or is made again.
    write_whole(key, secret.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()), 0o600)
    write_whole(certificate, signed.public_bytes(pem), 0o644)


def _addresses() -> list[str]:
    found = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as unconnected:
        for _, interface in socket.if_nameindex():
            with suppress(OSError):  # It has no address.
                reply = fcntl.ioctl(unconnected, _SIOCGIFADDR, struct.pack("256s", interface.encode()))
                found.append(socket.inet_ntoa(reply[20:24]))
    return [address for address in found if address not in _LOOPBACK]
