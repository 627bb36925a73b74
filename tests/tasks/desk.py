"""The desktop between tasks, and what a model would see at a glance. Nothing here sends input."""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

from Xlib import X
from Xlib.error import XError

from nodkey.sim.desktop import windows
from nodkey.sim.x11_windows import connect

SITE = Path(__file__).with_name("site")
SLOW_PROGRAM_SECONDS = 60
QUIET_LOOKS, MAX_LOOKS = 5, 300
CLEARED = ("Documents", "Downloads", "posted", ".local/share/Trash/files", ".local/share/Trash/info")


class Stuck(Exception):
    """The task cannot go on."""


class Desk:
    def __init__(self, bench):
        self.bench, self._x = bench, connect(bench.display)
        self._furniture = set(windows(self._x))

    def close(self):
        self._x.close()

    async def serve_site(self):
        shutil.copytree(SITE, self.bench.home / ".site")
        await self.bench.launch(["python3", ".site/serve.py"])

    async def lay_out(self, task):
        await self.close_programs()
        for folder in (self.bench.home / name for name in CLEARED):
            folder.mkdir(parents=True, exist_ok=True)
            for path in folder.iterdir():
                remove(path)
        write_files(self.bench.home, task.files)
        if task.opens:
            await self.bench.launch(task.opens)

    async def close_programs(self):
        while left := set(windows(self._x)) - self._furniture:
            self._x.create_resource_object("window", left.pop()).kill_client()
            self._x.sync()
            await asyncio.sleep(1)  # A program that is still ending would be asked to open the next window.

    async def until_shown(self, turn):
        """The window's title and its menus stand in for a model's eyes, so that no script leans on Nodkey's OCR."""
        try:
            async with asyncio.timeout(SLOW_PROGRAM_SECONDS):
                while not self._shows(turn):
                    await asyncio.sleep(0.1)
        except TimeoutError:
            raise Stuck(f"saw no {turn.title!r} with {turn.menus} menus open, to {turn.reason!r}") from None
        await self.until_idle()

    async def until_idle(self):
        """A program names its window long before it has drawn it, and drops the keys that come meanwhile."""
        programs, quiet = _confined_processes(), 0
        for _ in range(MAX_LOOKS):
            quiet = 0 if any(map(_busy, programs)) else quiet + 1
            if quiet == QUIET_LOOKS:
                return
            await asyncio.sleep(0.1)

    def _shows(self, turn):
        with suppress(XError):  # A window closed meanwhile.
            return turn.title in self.title() and self.menus() == turn.menus
        return False

    def title(self):
        active = self._property(self._x.screen().root, "_NET_ACTIVE_WINDOW")
        name = (
            active and active[0] and self._property(self._x.create_resource_object("window", active[0]), "_NET_WM_NAME")
        )
        return name.decode() if name else ""

    def menus(self):
        kinds = {self._x.get_atom(f"_NET_WM_WINDOW_TYPE_{kind}") for kind in ("POPUP_MENU", "DROPDOWN_MENU")}
        shown = [w for w in self._x.screen().root.query_tree().children if w.get_attributes().map_state == X.IsViewable]
        return sum(bool(kinds.intersection(self._property(window, "_NET_WM_WINDOW_TYPE") or ())) for window in shown)

    def _property(self, window, name):
        found = window.get_full_property(self._x.get_atom(name), X.AnyPropertyType)
        return found and found.value


def write_files(home, files):
    for name, content in files.items():
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _confined_processes(pid=None):
    """Our descendants in a namespace of their own: the desktop's."""
    found = []
    for children in Path(f"/proc/{pid or os.getpid()}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                with suppress(OSError):
                    if os.readlink(f"/proc/{child}/ns/pid") != os.readlink("/proc/self/ns/pid"):
                        found.append(child)
                    found += _confined_processes(child)
    return found


def _busy(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "RD"
    return False
