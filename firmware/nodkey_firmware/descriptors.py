"""What the board tells a USB host that it is. Sections are those of USB 2.0 and of HID 1.11."""

import struct

KEYBOARD = 0  # First, because some BIOSes look no further.
POINTER = 1
MOUSE = 2
INTERFACES = (KEYBOARD, POINTER, MOUSE)
BOOT_PROTOCOLS = (1, 0, 2)  # HID 4.3. A host would read an absolute boot device as a relative one.
REPORT_SIZES = (8, 7, 5)
FIRST_ENDPOINT = 0x81

VENDOR_ID = 0x1209  # pid.codes, and its product number for private use.
PRODUCT_ID = 0x0001
MANUFACTURER = "Nodkey"
PRODUCT = "Nodkey AI-operated keyboard and mouse"

# USB 9.6.1: USB 2.0, class by interface, 64-byte control packets, release 1.00, strings 1 to 3, one configuration.
DEVICE = struct.pack("<BBHBBBBHHHBBBB", 18, 1, 0x0200, 0, 0, 0, 64, VENDOR_ID, PRODUCT_ID, 0x0100, 1, 2, 3, 1)

# HID B.1, with the range of keys widened to take in the international ones.
_KEYBOARD = (
    "0501 0906 a101"  # Generic desktop, keyboard
    "0507 19e0 29e7 1500 2501 7501 9508 8102"  # Eight modifier bits
    "7508 9501 8101"  # A reserved byte
    "0508 1901 2905 7501 9505 9102 7503 9501 9101"  # Five LEDs and padding, from the host
    "0507 1900 2aff00 1500 26ff00 7508 9506 8100"  # Six keys, usages 0 to 255
    "c0"
)
_BUTTONS = (
    "0501 0902 a101 0901 a100"  # Generic desktop, mouse, pointer
    "0509 1901 2905 1500 2501 7501 9505 8102 7503 9501 8101"  # Five buttons and padding
)
_ABSOLUTE = "0501 0930 0931 1500 26ff7f 7510 9502 8102"  # X and Y, 0 to 32767
_RELATIVE = "0501 0930 0931 1581 257f 7508 9502 8106"  # X and Y, -127 to 127
_WHEELS = (
    "0938 1581 257f 7508 9501 8106"  # Wheel
    "050c 0a3802 8106"  # Consumer page, AC Pan
    "c0 c0"
)
REPORTS = tuple(
    bytes.fromhex(items.replace(" ", ""))
    for items in (_KEYBOARD, _BUTTONS + _ABSOLUTE + _WHEELS, _BUTTONS + _RELATIVE + _WHEELS)
)

# HID 6.2.1: HID 1.11, no country, one report descriptor.
HID = tuple(struct.pack("<BBHBBBH", 9, 0x21, 0x0111, 0, 1, 0x22, len(report)) for report in REPORTS)


def _interface(number: int) -> bytes:
    protocol = BOOT_PROTOCOLS[number]
    # USB 9.6.5: one endpoint, class HID. USB 9.6.6: interrupt IN, 8 bytes, polled every millisecond.
    return (
        struct.pack("<9B", 9, 4, number, 0, 1, 3, 1 if protocol else 0, protocol, 0)
        + HID[number]
        + struct.pack("<BBBBHB", 7, 5, FIRST_ENDPOINT + number, 3, 8, 1)
    )


_BODY = b"".join(_interface(number) for number in INTERFACES)
# USB 9.6.3: bus powered, remote wake-up, 100 mA.
CONFIGURATION = struct.pack("<BBHBBBBB", 9, 2, 9 + len(_BODY), len(INTERFACES), 1, 0, 0xA0, 50) + _BODY
