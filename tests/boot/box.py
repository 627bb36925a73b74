"""A whole box: the disk of `image.py` in QEMU, with the firmware on its UART.

The guest's clock counts instructions, at 1,000 million a second on one core, and the board follows that clock. So each
deadline in Nodkey holds as it is, however slow or busy this computer may be.
"""

import asyncio
import re
import socket
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from itertools import chain

from nodkey.sim.hid_driver import HidDriver
from nodkey_firmware import pins
from tests.appliance.process import free_port
from tests.boot import image
from tests.firmware.bench import Bench

KERNEL_OPTIONS = (
    "console=hvc0 quiet systemd.journald.forward_to_console=1 systemd.getty_auto=0 net.ifnames=0 noautogroup "
    # For speed. With random addresses, QEMU would translate each program anew at each start.
    "norandmaps nokaslr kpti=0 mitigations=off init_on_alloc=0 audit=0 apparmor=0 cryptomgr.notests"
)
CLOSED_AFTER_MS = 1000  # Of silence. A service that has the port open polls five times as often.


class Board(Bench):
    def __init__(self, uart, guests_end):
        self.uart, self.guests_end, self.driver = uart, guests_end, HidDriver()
        super().__init__(turn_us=2000)

    def transmit(self, data):
        with suppress(BlockingIOError):
            self.uart.send(data)

    def on_report(self, interface, report):
        self.driver.decode(interface, report)

    async def press_arm(self):
        await self.wait(500)  # As a hand would. A press counts only once the request has reached the board.
        for down in (True, False):
            self.switch(pins.ARM, down)
            await self.wait(200)

    async def wait(self, ms):
        until_ms = self.now_ms() + ms
        while self.now_ms() < until_ms:
            await asyncio.sleep(0.05)

    async def follow(self, clock):
        """Bytes wait for the guest's next reading of its clock, so that none arrives before it was sent."""
        uptime_ms, heard_ms, waiting = 0, 0, b""
        async for line in clock:
            if reading := re.fullmatch(rb"(\d+)\.(\d\d)\n", line):  # A power cut may tear one.
                now_ms = int(reading[1] + reading[2]) * 10
                self.run(now_ms - uptime_ms if now_ms >= uptime_ms else now_ms)
                self.received += waiting
                uptime_ms, waiting = now_ms, b""
                with suppress(BlockingIOError):
                    waiting, heard_ms = self.uart.recv(4096), self.now_ms()
                # A wire keeps nothing for a port that is closed. QEMU's UART, opened on a backlog, never interrupts.
                if self.now_ms() - heard_ms > CLOSED_AFTER_MS:
                    with suppress(BlockingIOError):
                        self.guests_end.recv(4096)


class Box:
    def __init__(self, board, shell, monitor, port):
        self.board, self.url = board, f"https://127.0.0.1:{port}"
        (self._output, self._input), self._monitor = shell, monitor
        self._began = time.monotonic()

    async def run(self, command):
        """As root. Returns what it printed, and fails if it does."""
        self._input.write(f"{command}\n".encode())
        return await self._answer(command)

    async def restart(self):
        self._input.write(b"systemctl reboot; sleep 600\n")
        await self.started()

    async def cut_power(self):
        """What the guest has not written to its disk is lost. The power comes back at once."""
        self._monitor.write(b"system_reset\n")
        await self.started()

    async def started(self):
        await self._output.readuntil(b"Started\n")
        self.note("started")

    def note(self, what):
        print(f"{time.monotonic() - self._began:5.0f} s, {self.board.now_ms() / 1000:4.0f} s in the guest: {what:.90}")

    async def _answer(self, command):
        output = (await self._output.readuntil(b"@@ ")).decode()[:-3].strip()
        status = int(await self._output.readline())
        self.note(command)
        assert status == 0, f"{command}\n{output}"
        return output


@asynccontextmanager
async def box(log):
    """The disk is left as it was. The guest can reach nothing, and only its port 8443 can be reached, on loopback."""
    async with AsyncExitStack() as stack:
        pairs = {name: socket.socketpair() for name in ("uart", "clock", "shell", "monitor")}
        for pair in pairs.values():
            for end in pair:
                stack.enter_context(end).setblocking(False)
        port = free_port()
        qemu = await asyncio.create_subprocess_exec(
            *("qemu-system-aarch64", "-nodefaults", "-display", "none", "-M", "virt", "-cpu", "cortex-a72", "-m", "2G"),
            *("-icount", "shift=0", "-kernel", image.KERNEL, "-initrd", image.INITRD, "-append", KERNEL_OPTIONS),
            *chain(*(("-chardev", f"socket,id={name},fd={theirs.fileno()}") for name, (_, theirs) in pairs.items())),
            *("-serial", "chardev:uart", "-mon", "monitor", "-chardev", f"file,id=log,path={log}"),
            *("-device", "virtio-serial-device", "-device", "virtconsole,chardev=log"),
            *("-device", "virtserialport,chardev=clock,name=clock"),
            *("-device", "virtserialport,chardev=shell,name=shell"),
            *("-drive", f"if=none,id=disk,format=raw,snapshot=on,file={image.DISK}"),
            *("-device", "virtio-blk-device,drive=disk", "-device", "virtio-net-device,netdev=lan"),
            *("-netdev", f"user,id=lan,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:8443"),
            pass_fds=[theirs.fileno() for _, theirs in pairs.values()],
        )
        stack.push_async_callback(qemu.wait)
        stack.callback(qemu.kill)
        streams = {}
        for name in ("clock", "shell", "monitor"):
            pairs[name][1].close()  # So that a wait ends if QEMU does.
            streams[name] = await asyncio.open_connection(sock=pairs[name][0], limit=1 << 22)
            stack.enter_context(closing(streams[name][1]))
        board = Board(*pairs["uart"])
        stack.callback(asyncio.create_task(board.follow(streams["clock"][0])).cancel)
        made = Box(board, streams["shell"], streams["monitor"][1], port)
        await made.started()
        yield made
