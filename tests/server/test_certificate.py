import hashlib
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from nodkey.config.tables import ServerSettings
from nodkey.core.errors import Forbidden, Invalid
from nodkey.server.tls.certificate import certificate_for, ensure_certificate, fingerprint, host_names, server_context

OPEN = ServerSettings(host="0.0.0.0", names=("Box.example", "192.0.2.7"))


def handshake(certificate, key, name):
    """The certificate that a client which trusts only this one is shown, in a handshake held in memory."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = server_context(certificate, key).wrap_bio(up, down, server_side=True)
    client = ssl.create_default_context(cafile=certificate).wrap_bio(down, up, server_hostname=name)
    for side in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return client.getpeercert(binary_form=True)


def test_the_generated_certificate_serves_its_names_and_no_other(tmp_path):
    certificate, key = ensure_certificate(OPEN, tmp_path)
    assert key.stat().st_mode & 0o777 == 0o600
    for name in host_names(OPEN):
        shown = hashlib.sha256(handshake(certificate, key, name)).digest().hex(":").upper()
        assert shown == fingerprint(certificate_for(name, certificate))
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(certificate, key, "other.example")


def test_it_is_replaced_only_for_a_name_that_the_owner_adds(tmp_path, monkeypatch):
    with ThreadPoolExecutor() as pool:
        (first,) = set(pool.map(lambda _: fingerprint(ensure_certificate(OPEN, tmp_path)[0]), range(4)))
    monkeypatch.setattr(socket, "gethostname", lambda: "renamed")
    assert fingerprint(ensure_certificate(OPEN, tmp_path)[0]) == first
    assert handshake(*ensure_certificate(ServerSettings(names=("new.example",)), tmp_path), "new.example")


def test_the_owners_pair_is_used_and_checked(tmp_path):
    certificate, key = ensure_certificate(OPEN, tmp_path / "a")
    _, other_key = ensure_certificate(OPEN, tmp_path / "b")
    assert ensure_certificate(ServerSettings(certificate=certificate, private_key=key), tmp_path) == (certificate, key)
    for paths, message in [
        ((certificate, None), "both a certificate"),
        ((certificate, other_key), "not the key of"),
        ((key, key), "not a PEM certificate"),
        ((certificate, "gone.pem"), "Cannot read .*gone.pem"),
    ]:
        with pytest.raises(Invalid, match=message):
            ensure_certificate(ServerSettings(certificate=paths[0], private_key=paths[1]), tmp_path)


def test_no_key_is_made_that_the_folders_owner_could_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(Forbidden, match="sudo -u"):
        ensure_certificate(OPEN, tmp_path)
    assert not list(tmp_path.iterdir())


def test_names_follow_the_listening_address(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Pi.lan")
    assert host_names(ServerSettings()) == ("127.0.0.1", "localhost", "::1")
    assert host_names(ServerSettings(host="192.0.2.7"))[:3] == ("pi.local", "pi", "192.0.2.7")
    assert host_names(OPEN)[:3] == ("box.example", "192.0.2.7", "pi.local")
    assert "0.0.0.0" not in host_names(OPEN)
