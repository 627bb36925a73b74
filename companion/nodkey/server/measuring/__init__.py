"""What this box's hardware really does. `nodkey doctor --measure` and the page both tell this."""
