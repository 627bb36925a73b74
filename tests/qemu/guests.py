"""Builds what the emulated machines boot, from the packages that tools/fetch_guests.sh unpacks."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from nodkey.sim.qemu import OVMF_CODE
from tests import needs

MATERIAL = Path(__file__).parents[2] / ".tools/guests"

needs_qemu = needs.program("qemu-system-x86_64", "qemu-system-x86")
needs_ovmf = pytest.mark.skipif(not OVMF_CODE.exists(), reason="needs OVMF: sudo apt-get install ovmf")
needs_guests = pytest.mark.skipif(not MATERIAL.exists(), reason="needs guests to boot: tools/fetch_guests.sh")

GRUB_MODULES = ["biosdisk", "memdisk", "tar", "normal", "serial", "terminal", "echo", "read", "true", "test"]
GRUB_CONFIG = """\
serial
terminal_output serial
while true; do
  echo "Ready"
  read line
  echo
  echo "Read <$line>"
done
"""


def grub(folder):
    """A disk whose GRUB reads lines through the BIOS's keyboard service, and repeats them on the serial port."""
    config, memdisk, disk = folder / "grub.cfg", folder / "memdisk.tar", folder / "grub.img"
    config.write_text(GRUB_CONFIG)
    with tarfile.open(memdisk, "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add(config, "grub.cfg")
    parts = MATERIAL / "usr/lib/grub/i386-pc"
    command = [MATERIAL / "usr/bin/grub-mkimage", "-O", "i386-pc", "-d", parts, "-m", memdisk, "-p", "(memdisk)/"]
    subprocess.run([*command, "-o", disk, *GRUB_MODULES], check=True)
    disk.write_bytes(((parts / "boot.img").read_bytes() + disk.read_bytes()).ljust(1 << 20, b"\0"))
    return ["-drive", f"file={disk},format=raw"]


def linux(folder, modules, script):
    """Debian's kernel, which loads `modules` (each a name, perhaps with parameters) and runs `script` in busybox."""
    root = folder / "initramfs"
    for name in ("bin", "dev", "proc", "sys", "modules"):
        (root / name).mkdir(parents=True)
    shutil.copy(MATERIAL / "bin/busybox", root / "bin")
    files = {path.stem.replace("-", "_"): path for path in MATERIAL.glob("lib/modules/**/*.ko")}
    loads = {}

    def load(name, *parameters):
        path = files[name.replace("-", "_")]
        for needed in re.findall(r"[\w-]+", re.search(rb"\0depends=([^\0]*)", path.read_bytes())[1].decode()):
            load(needed)
        shutil.copy(path, root / "modules")
        loads.setdefault(path, " ".join(["insmod", f"/modules/{path.name}", *parameters]))

    for module in modules:
        load(*module.split())
    mounts = ["mount -t devtmpfs dev /dev", "mount -t proc proc /proc", "mount -t sysfs sys /sys"]
    lines = ["#!/bin/busybox sh", "/bin/busybox --install -s /bin", *mounts, *loads.values(), script]
    (root / "init").write_text("\n".join(lines))
    (root / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    archive = folder / "initramfs.cpio"
    with archive.open("wb") as output:
        cpio = [MATERIAL / "bin/busybox", "cpio", "-o", "-H", "newc"]
        subprocess.run(cpio, input=names.encode(), cwd=root, stdout=output, check=True)
    # The timer check and the crypto self-tests assume a machine that is not emulated on a busy one.
    options = "console=ttyS0 loglevel=1 no_timer_check cryptomgr.notests"
    return ["-kernel", str(MATERIAL / "vmlinux"), "-initrd", str(archive), "-append", options]
