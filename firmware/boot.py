"""Decides, before any project code can fail, whether the USB port offers MicroPython's REPL."""

import time

import machine

jumper = machine.Pin(22, machine.Pin.IN, machine.Pin.PULL_UP)  # pins.MAINTENANCE
time.sleep_ms(5)  # The line reads low until the pull-up has charged it.
if jumper.value():
    machine.USBDevice()  # Once this object exists, USB stays off until the firmware describes itself.
