"""The Jinja environment. Everything is escaped, so text stays text."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nodkey import bundled
from nodkey.actions import points
from nodkey.gate.wording import describe, visible
from nodkey.record.history import when
from nodkey.server.pages.pictures import crop_box

_environment = Environment(
    loader=FileSystemLoader(bundled.WEB / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(describe=describe, visible=visible, points=points, crop_box=crop_box, when=when)


def preload() -> None:
    """So that showing a page, STOP and all, never waits for the disk."""
    for name in _environment.list_templates():
        _environment.get_template(name)


def render(name: str, /, **values: object) -> str:
    return _environment.get_template(name).render(values)
