import os
import socket
from contextlib import closing

import pytest

from nodkey.core.errors import Invalid, Unavailable
from nodkey.sim import desktop
from nodkey.sim.bench import Bench
from nodkey.sim.desktop import DesktopTarget, windows
from nodkey.sim.x11_windows import connect
from tests.sim.support import Hands, contents, needs_desktop, wait_for
from tests.sim.test_lifetime import alive, descendants


def output(target, home, command):
    target.launch(["sh", "-c", f"({command}) > seen"])
    return contents(home / "seen").split()


@needs_desktop()
def test_it_has_its_own_home_and_network_and_leaves_nothing_running(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    home, outside, before = tmp_path / "home", tmp_path / "outside", set(descendants(os.getpid()))
    outside.touch()
    with DesktopTarget(home) as target, socket.create_server(("127.0.0.1", 0)) as ours:
        assert output(target, home, 'echo "$HOME,$SOME_KEY"; ls Documents/notes.txt') == [
            "/home/demo,",
            "Documents/notes.txt",
        ]
        assert output(target, home, f"test -e {outside} || echo hidden; test -w /usr || echo fixed") == [
            "hidden",
            "fixed",
        ]
        assert "lo:" in (devices := output(target, home, "cat /proc/net/dev"))
        assert not {f"{name}:" for _, name in socket.if_nameindex() if name.startswith(("e", "w"))} & set(devices)
        assert f"0100007F:{ours.getsockname()[1]:04X}" not in output(target, home, "cat /proc/net/tcp")
        target.launch(["sh", "-c", "setsid sleep 600 &"])
        family = set(descendants(os.getpid())) - before
        assert len(family) > 8
    wait_for(lambda: not any(map(alive, family)))


@needs_desktop("de")
def test_it_speaks_german_and_takes_keys_in_the_newest_window(tmp_path):
    with DesktopTarget(tmp_path, layout="de", language="de") as target, closing(connect(target.display)) as x:
        assert output(target, tmp_path, "date --date 2024-03-01 +%B") == ["März"]
        target.launch(["xfce4-terminal", "-x", "sh", "-c", "cat > typed"])
        wait_for(lambda: contents(tmp_path / "typed") == "")
        Hands(target).type("yz;\n")
        assert wait_for(lambda: contents(tmp_path / "typed")) == "zyö\n"
        before = windows(x)
        target.show_dialog("Restart now?")
        assert len(windows(x)) == len(before) + 1
        Hands(target).type("\n")
        wait_for(lambda: windows(x) == before)
        with pytest.raises(Unavailable, match="no luck"):
            target.launch(["sh", "-c", "echo no luck; false"])


@needs_desktop()
def test_a_kernel_without_user_namespaces_is_named(tmp_path, monkeypatch):
    refusing = ["sh", "-c", "echo No permissions to create new namespace; false"]
    monkeypatch.setattr(DesktopTarget, "_confinement", lambda _: refusing)
    with pytest.raises(Unavailable, match=r"needs user namespaces.*No permissions"), DesktopTarget(tmp_path):
        pass


def test_all_missing_packages_are_named_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(desktop, "_PACKAGES", {"one": "bin/absent-one", "here": "bin/env", "two": "bin/absent-two"})
    with pytest.raises(Unavailable, match=r"apt-get install --no-install-recommends one two$"):
        DesktopTarget(tmp_path)


def test_the_sample_files_overwrite_nothing_and_come_only_once(tmp_path):
    (tmp_path / "Documents").mkdir()
    (tmp_path / "Documents/notes.txt").write_text("Mine")
    desktop._furnish(tmp_path)
    (tmp_path / "Documents/budget.csv").unlink()
    desktop._furnish(tmp_path)
    assert contents(tmp_path / "Documents/notes.txt") == "Mine"
    assert not (tmp_path / "Documents/budget.csv").exists()


@pytest.mark.parametrize(
    ("target", "language", "why"), [("x11", "de", "Only the desktop"), ("desktop", "xx", "en, de, fr")]
)
def test_a_language_that_cannot_be_had_is_refused(tmp_path, target, language, why):
    with pytest.raises(Invalid, match=why):
        Bench(tmp_path, target, language=language)


@pytest.mark.parametrize(
    ("target", "options", "why"),
    [("x11", {"dark": True}, "Only the desktop"), ("desktop", {"scale": 0.5}, "from 1 to 3")],
)
def test_an_appearance_that_cannot_be_had_is_refused(tmp_path, target, options, why):
    with pytest.raises(Invalid, match=why):
        Bench(tmp_path, target, **options)
