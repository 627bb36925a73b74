"""A strict stand-in for the Pico's hardware. It runs beside the firmware, under MicroPython or CPython."""
