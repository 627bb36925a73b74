"""The whole of settings.toml. It stands above `models`, where each provider defines its own table."""

from pathlib import Path

from nodkey import tomlfile
from nodkey.models.providers import PlannerSettings
from nodkey.settings.config import (
    CaptureSettings,
    Limits,
    LinkSettings,
    NotifySettings,
    RecordSettings,
    ServerSettings,
    TargetSettings,
)
from nodkey.tomlfile import Table


class Settings(Table):
    link: LinkSettings = LinkSettings()
    capture: CaptureSettings = CaptureSettings()
    target: TargetSettings = TargetSettings()
    server: ServerSettings = ServerSettings()
    planner: PlannerSettings = PlannerSettings()
    limits: Limits = Limits()
    record: RecordSettings = RecordSettings()
    notify: NotifySettings | None = None


def load_settings(data_dir: Path) -> Settings:
    return tomlfile.load(data_dir / "settings.toml", Settings)
