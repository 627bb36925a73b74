"""A desktop's theme and scale, as each toolkit wants to be told of them."""

from dataclasses import dataclass
from pathlib import Path

from nodkey.sim.computer import DEFAULT_SIZE

_DOTS_PER_INCH = 96
_CHANNELS = "xfce4/xfconf/xfce-perchannel-xml"


@dataclass(frozen=True)
class Appearance:
    dark: bool = False
    scale: float = 1

    @property
    def screen_size(self) -> tuple[int, int]:
        """A screen that holds as much as the default one does at 100%."""
        return self._scaled(DEFAULT_SIZE[0]), self._scaled(DEFAULT_SIZE[1])

    @property
    def environment(self) -> dict[str, str]:
        return {
            "ADW_DEBUG_COLOR_SCHEME": "prefer-dark" if self.dark else "prefer-light",
            "QT_QPA_PLATFORMTHEME": "kde",  # Qt itself then reads kdeglobals, with no Plasma.
            "KDE_SESSION_VERSION": "5",
            "QT_SCALE_FACTOR": str(self.scale),
            "QT_FONT_DPI": str(_DOTS_PER_INCH),  # Or Qt would scale its text twice.
        }

    def write_defaults(self, folder: Path) -> None:
        """Fills a folder for XDG_CONFIG_DIRS. The home folder is left alone, so it can serve another appearance."""
        theme = _group("Net", _value("ThemeName", "string", "Adwaita-dark" if self.dark else "Adwaita"))
        # On X, GTK has no fractional scale. It follows the text's size, as Firefox and Thunderbird do.
        text = _group("Xft", _value("DPI", "int", self._scaled(_DOTS_PER_INCH)))
        pointer = _group("Gtk", _value("CursorThemeSize", "int", self._scaled(24))) if self.scale != 1 else ""
        panel = _value("size", "uint", self._scaled(26)) + _value("icon-size", "uint", self._scaled(16))
        files = {
            "kdeglobals": self._kde_settings(),
            f"{_CHANNELS}/xsettings.xml": _channel("xsettings", theme + text + pointer),
            f"{_CHANNELS}/xfce4-panel.xml": _channel("xfce4-panel", _group("panels", _group("panel-1", panel))),
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)

    def _kde_settings(self) -> str:
        colours = Path("/usr/share/color-schemes", "BreezeDark.colors" if self.dark else "BreezeLight.colors")
        icons = f"[Icons]\nTheme={'breeze-dark' if self.dark else 'breeze'}\n"
        return f"{colours.read_text()}\n{icons}" if colours.exists() else icons

    def _scaled(self, pixels: int) -> int:
        return round(pixels * self.scale)


def _channel(name: str, properties: str) -> str:
    return f'<channel name="{name}" version="1.0">{properties}</channel>'


def _group(name: str, properties: str) -> str:
    return f'<property name="{name}" type="empty">{properties}</property>'


def _value(name: str, kind: str, value: int | str) -> str:
    return f'<property name="{name}" type="{kind}" value="{value}"/>'
