"""The whole of settings.toml. It stands above `models`, where each provider defines its own table."""

from pathlib import Path

from nodkey import tomlfile
from nodkey.models.providers import PlannerSettings
from nodkey.settings.config import (
    BoxSettings,
    CaptureSettings,
    Limits,
    LinkSettings,
    MqttSettings,
    NotifySettings,
    RecordSettings,
    ServerSettings,
    TargetSettings,
)
from nodkey.tomlfile import Table


class Settings(Table):
    box: BoxSettings = BoxSettings()
    link: LinkSettings = LinkSettings()
    capture: CaptureSettings = CaptureSettings()
    target: TargetSettings = TargetSettings()
    server: ServerSettings = ServerSettings()
    planner: PlannerSettings = PlannerSettings()
    limits: Limits = Limits()
    record: RecordSettings = RecordSettings()
    mqtt: MqttSettings | None = None
    notify: NotifySettings | None = None


def load_settings(data_dir: Path) -> Settings:
    return tomlfile.load(data_dir / "settings.toml", Settings)
