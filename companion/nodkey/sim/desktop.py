"""XFCE and desktop programs on the virtual X server, shut in by bubblewrap with a home folder and no network."""

import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from Xlib import X

from nodkey.core.errors import Unavailable
from nodkey.sim import programs
from nodkey.sim.appearance import Appearance
from nodkey.sim.x11 import X11Target
from nodkey.sim.x11_windows import connect, pop_up

HOME = "/home/demo"
SKELETON = Path(__file__).with_name("desktop_home")
LOCALES = {"en": "en_US", "de": "de_DE", "fr": "fr_FR"}

# Each Debian package, with a file that shows it to be installed.
_PACKAGES = {
    "xvfb": "bin/Xvfb",
    "x11-xkb-utils": "bin/setxkbmap",
    "bubblewrap": "bin/bwrap",
    "dbus-daemon": "bin/dbus-run-session",
    "locales": "share/i18n/locales/en_US",
    "xfwm4": "bin/xfwm4",
    "xfce4-panel": "bin/xfce4-panel",
    "xfce4-settings": "bin/xfsettingsd",
    "xfdesktop4": "bin/xfdesktop",
    "xfce4-terminal": "bin/xfce4-terminal",
    "thunar": "bin/thunar",
    "gvfs": "share/gvfs/mounts/trash.mount",
    "mousepad": "bin/mousepad",
    "libreoffice-calc": "bin/localc",
    "libreoffice-writer": "bin/lowriter",
    "libreoffice-gtk3": "lib/libreoffice/program/libvclplug_gtk3lo.so",
    "firefox-esr": "bin/firefox-esr",
    "adwaita-icon-theme": "share/icons/Adwaita/index.theme",
    "librsvg2-common": "share/doc/librsvg2-common",
    "fonts-dejavu-core": "share/fonts/truetype/dejavu/DejaVuSans.ttf",
    "fonts-liberation": "share/fonts/truetype/liberation",
}
_SHARED = "/run/bench"  # The scratch folder's `shared`, as the desktop sees it.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/var/cache/fontconfig", "/var/lib/libreoffice")
_ENVIRONMENT = {
    "PATH": "/usr/bin",
    "HOME": HOME,
    "USER": "demo",
    "SHELL": "/bin/bash",
    "LOCPATH": _SHARED,
    "XDG_CONFIG_DIRS": f"{_SHARED}/defaults:/etc/xdg",
    "XDG_CURRENT_DESKTOP": "XFCE",
    "XDG_MENU_PREFIX": "xfce-",
    "XDG_RUNTIME_DIR": "/run/user",
    "GSETTINGS_BACKEND": "keyfile",
    "GIO_USE_VOLUME_MONITOR": "unix",
    "NO_AT_BRIDGE": "1",
    "GSK_RENDERER": "cairo",  # GTK 4 would otherwise emulate a graphics card.
    "MOZ_LEGACY_PROFILES": "1",
}


def check_installed(language: str = "en", dark: bool = False) -> None:
    packages = dict(_PACKAGES)
    if dark:
        packages["gnome-themes-extra-data"] = "share/themes/Adwaita-dark/gtk-3.0"
    if language != "en":
        packages[f"libreoffice-l10n-{language}"] = f"lib/libreoffice/program/resource/{language}"
        packages[f"firefox-esr-l10n-{language}"] = f"share/doc/firefox-esr-l10n-{language}"
    if absent := [package for package, file in packages.items() if not Path("/usr", file).exists()]:
        raise programs.missing("more programs", f"--no-install-recommends {' '.join(absent)}")


def windows(x: Any) -> list[int]:
    """What the window manager manages, oldest first."""
    listed = x.screen().root.get_full_property(x.get_atom("_NET_CLIENT_LIST"), X.AnyPropertyType)
    return list(listed.value) if listed else []


class DesktopTarget(X11Target):
    """The session is a shell that reads commands from a pipe. When that shell ends, all in its namespace ends."""

    def __init__(
        self,
        home: Path,
        layout: str = "us",
        program: Sequence[str] | None = None,
        size: tuple[int, int] | None = None,
        language: str = "en",
        dark: bool = False,
        scale: float = 1,
    ) -> None:
        check_installed(language, dark)
        self._appearance = Appearance(dark, scale)
        super().__init__(home, layout, size=size or self._appearance.screen_size)
        self._first_program = program
        self._locale = LOCALES[language]

    def _start_session(self) -> None:
        _furnish(self._home)
        self._shared = self._scratch / "shared"
        self._shared.mkdir()
        (self._shared / "passwd").write_text(f"demo:x:1000:1000:Demo:{HOME}:/bin/bash\n")
        (self._shared / "group").write_text("demo:x:1000:\n")
        self._appearance.write_defaults(self._shared / "defaults")
        locale = self._run(["localedef", "-i", self._locale, "-f", "UTF-8", f"{self._shared}/{self._locale}.UTF-8"])
        if locale.wait():
            raise locale.failure()
        trial = self._run([*self._confinement(), "true"])
        if trial.wait():
            raise Unavailable(f"The desktop needs user namespaces. Allow them, or run it as root. {trial.failure()}")
        environment = _ENVIRONMENT | self._appearance.environment
        environment |= {"DISPLAY": self.display, "LANG": f"{self._locale}.UTF-8"}
        argv = [*self._confinement(), "dbus-run-session", "sh"]
        log = self._scratch / "session.log"
        self._session = self._cleanup.enter_context(
            programs.running(argv, log, stdin=subprocess.PIPE, bufsize=0, env=environment)
        )
        assert self._session.stdin
        self._commands = self._cleanup.enter_context(self._session.stdin)
        self._start_service("xfsettingsd", "_XSETTINGS_S0")  # First, since xfwm4 reads the scale only once.
        self._start_service("xfwm4 --compositor=on --vblank=off", "WM_S0")  # Or GTK 4 paints its shadows black.
        self.launch(["xfdesktop"])
        self.launch(["xfce4-panel"])
        if self._first_program:
            self.launch(self._first_program)

    def _start_service(self, command: str, selection: str) -> None:
        self._tell(f"{command} &")
        self._wait(lambda x: x.get_selection_owner(x.get_atom(selection)), self._session.failure)

    def _confinement(self) -> list[str]:
        # IPC stays shared, since programs hand their pictures to the X server in shared memory.
        argv = ["bwrap", "--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-uts", "--die-with-parent"]
        argv += ["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", "desktop"]
        argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--perms", "0700", "--dir", "/run/user"]
        for path in (*_SYSTEM, f"/tmp/.X11-unix/X{self.display[1:]}"):
            argv += ["--ro-bind-try", path, path]
        for name in ("passwd", "group"):
            argv += ["--ro-bind", str(self._shared / name), f"/etc/{name}"]
        return [*argv, "--bind", str(self._shared), _SHARED, "--bind", str(self._home), HOME, "--chdir", HOME]

    def _tell(self, command: str) -> None:
        try:
            self._commands.write(f"{command}\n".encode())
        except BrokenPipeError:
            raise self._session.failure() from None

    def _wait(self, condition: Callable[[Any], object], failure: Callable[[], Unavailable]) -> None:
        deadline = time.monotonic() + programs.START_SECONDS
        with closing(connect(self.display)) as x:
            while not condition(x):
                if self._session.poll() is not None:
                    raise self._session.failure()
                if time.monotonic() > deadline:
                    raise failure()
                time.sleep(0.05)

    def _windows(self) -> set[int]:
        with closing(connect(self.display)) as x:
            return set(windows(x))

    def launch(self, argv: Sequence[str]) -> None:
        number = next(self._log_numbers)
        before = self._windows()
        log = self._shared / f"{number}.log"
        status = self._shared / f"{number}.status"
        log.touch()
        status.touch()
        self._tell(f"({shlex.join(argv)}; echo $? >{_SHARED}/{status.name}) >{_SHARED}/{log.name} 2>&1 &")
        self._wait(lambda x: set(windows(x)) - before or status.read_text(), lambda: programs.failure(argv[0], log))
        if status.read_text().strip() not in ("", "0"):
            raise programs.failure(argv[0], log)

    def show_dialog(self, text: str) -> None:
        before = self._windows()
        pop_up(self.display, text)
        self._wait(lambda x: set(windows(x)) - before, lambda: Unavailable("The dialog did not open."))

    def _focus_under_pointer(self) -> None:
        """On this desktop, xfwm4 moves the focus."""


def _furnish(home: Path) -> None:
    """Adds the settings and sample files once, and overwrites nothing."""
    if (home / ".config/xfce4").exists():
        return
    for source in SKELETON.rglob("*"):
        copy = home / source.relative_to(SKELETON)
        if source.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    for folder in ("Desktop", "Downloads"):
        (home / folder).mkdir(exist_ok=True)
