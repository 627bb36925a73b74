"""The package under systemd on arm64. `make boot` builds the disk and runs this, which `make test` leaves out.

The stories follow one another in one box, since unpacking the package takes longer than any of them.
"""

import re
import time

import pytest

from nodkey.record.database import MIGRATIONS
from tests import needs
from tests.boot import image
from tests.boot.box import box as start_box
from tests.boot.phone import DATA, Phone
from tools.make_deb import PROJECT

pytestmark = [needs.program("qemu-system-aarch64", "qemu-system-arm"), pytest.mark.timeout(7200)]

AS_SERVICE = f"setpriv --reuid nodkey --regid nodkey --clear-groups env NODKEY_DATA_DIR={DATA} nodkey"
BOOT_FILES = "cat /boot/firmware/config.txt /boot/firmware/cmdline.txt"
SERVICE = "/proc/$(systemctl show --value -p MainPID nodkey)"
SERVING = "systemctl start nodkey"  # Also waits for a start that is under way.
SMALL_PICTURE = rf"""sed -i '/^\[capture/a resolution = "320x180"\nframes_per_second = 5' {DATA}/settings.toml"""
PLUG_IN_THE_DONGLE = "modprobe vivid"
# vivid shows no pointer to calibrate by, so the result is put straight into the database.
CALIBRATE = f"""python3 -c "import sqlite3, sys; db = sqlite3.connect('{DATA}/nodkey.sqlite', isolation_level=None); \
db.execute('INSERT INTO preferences VALUES (?, ?)', sys.argv[1:])" calibration '{{"target": {{}}}}'"""
DATABASE_VERSION = f"""setpriv --reuid nodkey python3 -c "import sqlite3; \
print(*sqlite3.connect('{DATA}/nodkey.sqlite').execute('PRAGMA user_version').fetchone())\""""
# The guest reaches no time server, so this tells its kernel what one would: adjtimex(2), with no error and no flag.
SYNCHRONISE = """python3 -c "import ctypes; timex = (ctypes.c_long * 26)(0x14); \
assert ctypes.CDLL(None).adjtimex(timex) >= 0\""""
# The service's own unit, sandbox and all, made to run one script. Its folder in /run must not be the service's.
AS_A_UNIT = (
    "sed -e '/^\\(Restart\\|Watchdog\\)/d; s/^Type=.*/Type=oneshot/; s/Directory=nodkey/Directory=once/' "
    "-e 's|/run/nodkey|/run/once|; s|^ExecStart=.*|ExecStart={command}\\nStandardOutput=file:/run/said|' "
    "/etc/systemd/system/nodkey.service >/run/systemd/system/once.service && systemctl start once && cat /run/said"
)
READ_A_LABEL = "/usr/lib/nodkey/bin/python /usr/local/share/read_a_label.py"
PARTS = {"Link", "Firmware", "USB", "Buttons", "Capture", "Disk", "Clock", "Certificate", "Planner"}


async def test_the_life_of_a_box():
    async with start_box(image.FOLDER / "console.log") as box:
        await live(box)


async def live(box):
    stock = await box.run(BOOT_FILES)
    await install_the_package(box)
    await read_a_label(box)
    phone = await pair_and_type(box)
    await open_the_checks(box, phone)
    await check_the_service(box)

    await box.run(f"nodkey install --uninstall && rm -r {DATA}")
    assert await box.run(BOOT_FILES) == stock
    phone = await set_up_the_last_release(box)
    await upgrade(box, phone)
    await cut_the_power_in_a_run(box, phone)
    await check_the_service(box)

    await purge(box)
    assert await box.run(BOOT_FILES) == stock


async def install_the_package(box):
    said = await box.run("apt-get --quiet --yes install /root/nodkey.deb")
    assert "Restart the Pi" in said and "https://nodkey.local:8443" in said
    assert "console=serial0" not in await box.run(BOOT_FILES + " | tail -n 1")
    assert PROJECT["version"] in await box.run("nodkey --version")
    await box.run(f"{SMALL_PICTURE} && {AS_SERVICE} token list && {CALIBRATE}")
    await box.restart()
    assert await box.run("systemctl is-active nodkey || true") in ("activating", "active")
    await box.run(SERVING)
    await box.run(PLUG_IN_THE_DONGLE)  # Only now, so that its driver comes after the service.


async def read_a_label(box):
    """A build of onnxruntime can need instructions that the Pi 4's processor lacks, or calls that the unit forbids."""
    assert "0xd08" in await box.run("grep 'CPU part' /proc/cpuinfo")  # Arm's number for the Cortex-A72.
    assert await box.run(AS_A_UNIT.format(command=f"{READ_A_LABEL} Overwrite")) == "Overwrite"


async def pair_and_type(box):
    await (phone := Phone(box)).pair()
    await phone.start()
    await phone.type("Hello from arm64")
    await phone.cancel()
    return phone


async def open_the_checks(box, phone):
    """Set-up › Check the box runs inside the unit's sandbox. Only the planner, which has no key, stays at fault."""
    await phone.until_checks(lambda faults: "is not synchronised" in faults.get("Clock", ""))
    await box.run(f"date --set @{time.time():.0f} && {SYNCHRONISE}")
    assert await phone.until_checks(lambda faults: faults.keys() == {"Planner"}) == PARTS


async def check_the_service(box):
    status = dict(re.findall(r"(\w+):\s+(\S+)", await box.run(f"cat {SERVICE}/status")))
    assert (status["NoNewPrivs"], status["Seccomp"], int(status["CapBnd"], 16)) == ("1", "2", 0)
    assert status["Uid"] == await box.run("id -u nodkey")
    assert "/usr/lib/nodkey/bin/nodkey" in await box.run(f"cat {SERVICE}/cmdline")
    assert await box.run("systemctl show --value -p NRestarts nodkey") == "0"
    log = await box.run("journalctl --boot --unit nodkey")
    assert "Nodkey is at" in log and not re.search("Traceback|failed, and Nodkey", log), log


async def set_up_the_last_release(box):
    await box.run("mkdir -p /usr/local/bin && ln -s /opt/nodkey/bin/nodkey /usr/local/bin && nodkey install")
    code = re.search(r"/pair\?code=([\w-]+)", await box.run(f"{AS_SERVICE} pair"))[1]
    await box.run(f"{SMALL_PICTURE} && {CALIBRATE} && {SERVING}")
    await box.run(f"grep -q ^/opt/nodkey/ {SERVICE}/cmdline")
    assert await box.run(DATABASE_VERSION) == "1"
    await (phone := Phone(box)).pair(code)
    await phone.start()
    await phone.type("Before")
    await phone.cancel()
    return phone


async def upgrade(box, phone):
    """dpkg would unpack this package as it did before, which takes minutes. Only its script has news."""
    settings = await box.run(f"cat {DATA}/settings.toml")
    assert "you can now delete" in await box.run("/var/lib/dpkg/info/nodkey.postinst configure")
    await box.run(f"rm -r /opt/nodkey && {SERVING}")
    assert await box.run('readlink -f "$(command -v nodkey)"') == "/usr/lib/nodkey/bin/nodkey"
    await check_the_service(box)
    assert await box.run(f"cat {DATA}/settings.toml") == settings
    assert await phone.steps() == [("Before", "done")]  # With the token and the certificate of before.
    assert await box.run(DATABASE_VERSION) == str(len(MIGRATIONS))


async def cut_the_power_in_a_run(box, phone):
    await phone.start()
    await phone.type("After")
    typed = box.board.driver.typed
    assert box.board.interlock.armed
    await box.cut_power()
    await box.board.wait(1)
    assert not box.board.interlock.armed
    await box.run(f"{PLUG_IN_THE_DONGLE} && {SERVING}")
    assert (await phone.reaches("failed"))["reason"] == "interrupted"
    assert await phone.steps() == [("After", "done")]
    await phone.until_ready()
    assert "intact" in await box.run(f"{AS_SERVICE} runs verify")
    assert box.board.driver.typed == typed and not (box.board.driver.held or box.board.interlock.armed)


async def purge(box):
    await box.run("apt-get --quiet --yes purge nodkey")
    assert await box.run("find /etc /usr/bin /usr/lib /usr/share -maxdepth 4 -name '*nodkey*'") == ""
    await box.run(f"test -s {DATA}/settings.toml && test -s {DATA}/nodkey.sqlite && ! systemctl is-active nodkey")
