"""What the owner can do by hand with the pointer."""

GESTURES: dict[str, dict[str, object]] = {
    "Click": {"type": "click"},
    "Double-click": {"type": "click", "count": 2},
    "Right-click": {"type": "click", "button": "right"},
    "Drag": {"type": "drag"},
    "Move": {"type": "move"},
    "Scroll down": {"type": "scroll", "dy": 5},
    "Scroll up": {"type": "scroll", "dy": -5},
    "Scroll right": {"type": "scroll", "dx": 5},
    "Scroll left": {"type": "scroll", "dx": -5},
}


def coordinates(gesture: str) -> tuple[str, ...]:
    """The fields that say where the gesture is made."""
    return ("x", "y", "to_x", "to_y") if gesture == "Drag" else ("x", "y")
