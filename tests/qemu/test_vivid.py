"""Capture starts real µStreamer on a real V4L2 driver. Both run in the guest, since grab times are on its clock."""

import re
import sys

from nodkey.sim.qemu import QemuTarget
from tests import needs
from tests.qemu import guests, watch_vivid
from tests.qemu.console import Console

pytestmark = [guests.needs_qemu, guests.needs_guests, needs.program("ustreamer")]

MODULES = ["virtio_pci", "9pnet_virtio", "9p", "vivid node_types=1 num_inputs=1 input_types=3"]  # One HDMI input.
HOST_FILES = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
SCRIPT = f"""
mkdir /host
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
for folder in dev proc sys; do mount --bind /$folder /host/$folder; done
mount -t tmpfs run /host/run
PATH=/usr/local/bin:/usr/bin /bin/chroot /host '{sys.executable}' '{watch_vivid.__file__}' 2>/errors || cat /errors
echo Finished
read forever
"""


async def test_capture_follows_the_signal_and_the_resolution(tmp_path):
    processor = ["-cpu", "Nehalem"]  # The oldest that NumPy's wheels run on.
    with QemuTarget([*guests.linux(tmp_path, MODULES, SCRIPT), *processor, "-virtfs", HOST_FILES]) as qemu:
        qemu.command("cont")
        output = await Console(qemu).expect("Finished", seconds=280)
    conclusions = [line.split()[-1] for line in re.findall("Said .*", output)]
    assert conclusions == [expected for _, expected in watch_vivid.STEPS], output
