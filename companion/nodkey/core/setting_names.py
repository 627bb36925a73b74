"""What the page calls each setting. Forms and messages both take their words from here, so they cannot differ."""

from collections.abc import Sequence

Key = Sequence[str | int]

# A key that is not named here goes by its own name, with spaces.
_LABELS = {
    "api_key": "API key",
    "base_url": "Address",
    "consent_to_send_screenshots": "Screenshots may be sent outside my network, and so may a task’s files",
    "host_id": "Host ID",
    "id": "ID",
    "iso_swap": "The Mac takes Nodkey for an ISO keyboard",
    "keep_days": "Days to keep",
    "keep_megabytes": "Megabytes to keep",
    "layout": "Keyboard layout",
    "link": "Link to the board",
    "local": "Your own server",
    "low_risk": "Low-risk steps",
    "mqtt": "MQTT",
    "notify": "Notifications",
    "ntfy_url": "ntfy address",
    "openai": "OpenAI",
    "os": "Operating system",
    "planner": "Models",
    "policy": "Rules",
    "public_url": "Address of a proxy",
    "rely_on_reviewer": "Steps that the reviewer calls ordinary go ahead",
    "rules": "Rule",
    "speed": "Typing speed",
    "target": "Manual control",
    "url": "Address",
    "workspace_id": "Workspace ID",
}
_CHOICES = {
    "os": {"macos": "macOS"},
    "speed": {"bios": "Slow, for firmware menus"},
    "pointer": {"relative_drag": "Absolute, with relative drags (macOS)"},
    "kind": {"usb": "USB dongle", "csi": "CSI bridge", "external": "A µStreamer that you run"},
    "effort": {"xhigh": "Extra high"},
}
_NAMED_BY_THE_OWNER = ("profiles", "secrets")
_LINKED_FROM_SET_UP = ("policy", "secrets", "notify")


def label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def choice(name: str, value: str) -> str:
    """The title of one of the values that this key may have."""
    return _CHOICES.get(name, {}).get(value) or label(value)


def path(key: Key) -> str:
    """Such as: Models › Claude › API key."""
    parts: list[str] = []
    for above, part in zip(("", *key), key, strict=False):
        if isinstance(part, int):
            parts[-1] += f" {part + 1}"
        else:
            parts.append(f"“{part}”" if above in _NAMED_BY_THE_OWNER else label(part))
    return " › ".join(parts)


def page_of(table: str) -> str:
    """The links that lead to this table's form. Dots part a table from one within it."""
    key = table.split(".")
    return f"Set-up › {path(key)}" if key[0] in _LINKED_FROM_SET_UP else f"Set-up › Settings › {path(key)}"


def setting(table: str, *names: str) -> str:
    """For advice in a message. Such as: “Steps” under Set-up › Settings › Limits."""
    return f"{listed([f'“{label(name)}”' for name in names])} under {page_of(table)}"


def listed(words: Sequence[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
