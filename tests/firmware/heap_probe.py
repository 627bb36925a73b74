"""Runs under MicroPython. Gives the firmware 100,000 commands, and prints how much of the heap is in use on the way."""

import gc
import struct
import sys

from standin import wire
from standin.chip import Machine, Time
from standin.usb_device import USBDevice

from nodkey_firmware import protocol

COMMANDS = 100_000
COMMANDS_PER_ARMING = 1_000


class World:
    def __init__(self):
        self.ms = self.reports = 0
        self.grounded = {15}
        self.usb = USBDevice(self.count)

    def count(self, kind, _body):
        self.reports += kind == wire.DATA

    def now_ms(self):
        return self.ms

    def pause(self):
        self.ms += 1
        self.usb.run_task(self.ms)

    def transmit(self, _data):
        pass


def main():
    world = World()
    sys.modules["machine"], sys.modules["time"] = Machine(world), Time(world)
    from nodkey_firmware.pico import Pico

    pico = Pico()
    interlock = pico.controller.interlock
    pico.serve()
    world.usb.receive(wire.SETUP, b"\0\x09\1\0\0\0\0\0")
    for address in (0x81, 0x82, 0x83):
        world.usb.receive(wire.POLL, bytes([address, 1]))

    def command(kind, sequence, payload=b""):
        world.received += protocol.encode(kind, interlock.epoch, sequence, payload)
        pico.serve()

    for _ in range(COMMANDS // COMMANDS_PER_ARMING):
        for grounded in ({15}, {14, 15}, {15}):
            world.grounded = grounded
            for _ in range(35):
                pico.serve()
        gc.collect()
        print(gc.mem_alloc(), world.reports)
        command(protocol.ARM, interlock.clock_ms, b"\xff" * 4)
        for sequence in range((COMMANDS_PER_ARMING - 2) // 2):
            command(protocol.HEARTBEAT, interlock.clock_ms)
            command(protocol.INPUTS, sequence, struct.pack(protocol.RECORD, sequence % 5, 0, 0, b"\1\0\4"))
        command(protocol.DISARM, 1)


main()
