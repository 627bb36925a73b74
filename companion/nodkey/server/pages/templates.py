"""The Jinja environment. Everything is escaped and every unseen character is named, so text stays text."""

import re
from collections.abc import Iterator

from fastapi import Request
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from nodkey.core import bundled
from nodkey.core.actions import points
from nodkey.core.plain import UNSEEN, plain
from nodkey.core.setting_names import label
from nodkey.policy.wording import describe, visible
from nodkey.record.history import when
from nodkey.server.pages import telling
from nodkey.server.pages.pictures import around, crop_box


def _shown(value: object) -> str:
    return value if isinstance(value, Markup) else plain(value, lines=True)


def field(value: object) -> Markup:
    """Escapes the value of a form's field, which must come back as it went out."""

    def reference(found: re.Match[str]) -> str:
        # HTML would read a reference to one of these as a letter of Windows-1252.
        return found[0] if "\x80" <= found[0] <= "\x9f" else f"&#{ord(found[0])};"

    return Markup(UNSEEN.sub(reference, escape(value)))


_environment = Environment(
    loader=FileSystemLoader(bundled.WEB / "templates"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(
    describe=describe,
    visible=visible,
    points=points,
    crop_box=crop_box,
    around=around,
    when=when,
    field=field,
    label=label,
)
_environment.globals.update(telling=telling)


def preload() -> None:
    """Loads every template, so that showing a page, STOP and all, never waits for the disk."""
    for name in _environment.list_templates():
        _environment.get_template(name)


def common(request: Request) -> dict[str, object]:
    """What page.html needs."""
    box_name = request.app.state.site.settings.box.name.strip()
    return {"csrf": request.state.csrf, "path": request.scope["path"], "box_name": box_name}


def render(name: str, /, **values: object) -> str:
    return _environment.get_template(name).render(values)


def render_in_parts(name: str, /, **values: object) -> Iterator[str]:
    return _environment.get_template(name).generate(values)
