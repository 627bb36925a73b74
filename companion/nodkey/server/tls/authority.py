"""Makes the box's own certificate authority, and the server's certificate under it. RFC 5280 has the fields."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from nodkey.core.errors import Invalid

Key = ec.EllipticCurvePrivateKey


def general_name(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ip_address(name))
    try:
        return x509.DNSName(name.lower().encode("idna").decode())
    except UnicodeError:
        raise Invalid(f"The server's name {name!r} is not a host name or an address.") from None


def is_authority(certificate: x509.Certificate) -> bool:
    return certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca


def scope(certificate: x509.Certificate) -> list[x509.GeneralName]:
    """The names that an authority may vouch for, or that any other certificate is for."""
    if is_authority(certificate):
        return certificate.extensions.get_extension_for_class(x509.NameConstraints).value.permitted_subtrees or []
    return list(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)


def networks(authority: x509.Certificate) -> list[IPv4Network | IPv6Network]:
    return [ip_network(each.value) for each in scope(authority) if isinstance(each, x509.IPAddress)]


def is_broad(authority: x509.Certificate) -> bool:
    """Whether it can vouch for whole ranges of addresses, as those of earlier releases can."""
    return any(network.num_addresses > 1 for network in networks(authority))


def is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(name))
    return False


def covers(certificate: x509.Certificate, name: str) -> bool:
    if is_address(name) and is_authority(certificate):
        return any(ip_address(name) in network for network in networks(certificate))
    return general_name(name) in scope(certificate)


def make_authority(key: Key, label: str, names: Iterable[str], dates: tuple[datetime, datetime]) -> x509.Certificate:
    """Whoever steals its key can pose as these names and addresses, and as nothing else."""
    wanted = [*dict.fromkeys(map(general_name, names))]
    hosts = [each.value for each in wanted if isinstance(each, x509.DNSName)]
    parents = {host for host in hosts if any(other.endswith(f".{host}") for other in hosts)}
    # A constraint takes in all names below it, which for a box called "app" or "dev" is a whole top-level domain.
    hosts = [host for host in hosts if "." in host or host not in parents]
    below = [x509.DNSName(f".{host}") for host in hosts if host not in parents]
    addresses = [ip_network(each.value) for each in wanted if isinstance(each, x509.IPAddress)]
    permitted: list[x509.GeneralName] = [*map(x509.DNSName, hosts), *map(x509.IPAddress, addresses)]
    # Phones list authorities by this name, and tell them apart by it.
    subject = _subject(
        f"Nodkey {label.encode()[:40].decode(errors='ignore')} {x509.random_serial_number() % 16**8:08X}"
    )
    return (
        _begin(subject, subject, key, key, dates)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_usage(signs_certificates=True), critical=True)
        .add_extension(x509.NameConstraints(permitted, below), critical=True)
        .sign(key, hashes.SHA256())
    )


def issue(
    authority: x509.Certificate, authority_key: Key, key: Key, names: Iterable[str], dates: tuple[datetime, datetime]
) -> x509.Certificate:
    return (
        _begin(authority.subject, _subject("Nodkey"), authority_key, key, dates)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_usage(signs_certificates=False), critical=True)
        .add_extension(x509.SubjectAlternativeName(map(general_name, names)), critical=False)
        .sign(authority_key, hashes.SHA256())
    )


def _begin(
    issuer: x509.Name, subject: x509.Name, issuer_key: Key, key: Key, dates: tuple[datetime, datetime]
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(dates[0])
        .not_valid_after(dates[1])
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        encipher_only=False,
        decipher_only=False,
    )
