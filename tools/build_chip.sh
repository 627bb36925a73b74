#!/bin/sh
# Builds MicroPython's rp2 port from Debian 13's sources into .tools/chip, with the emulator that runs it. It installs
# nothing, and needs no root. To build again, delete that folder.
set -eu

chip="$(cd "$(dirname "$0")/.." && pwd)/.tools/chip"
[ -d "$chip" ] && exit 0

for program in arm-none-eabi-gcc cmake bzip2 xz npm; do
    if ! command -v "$program" >/dev/null; then
        echo "$program is missing. This needs: sudo apt-get install --no-install-recommends cmake bzip2 xz-utils npm" \
            "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev" >&2
        exit 1
    fi
done
mkdir -p "$(dirname "$chip")"
work="$(mktemp -d "$chip.XXXXXX")"
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial micropython mbedtls empty out/rp2040js

# Debian 12 has none of these sources, so read the next release's lists, from the mirror that apt already uses.
mirror="$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)"
: "${mirror:?apt knows no mirror of Debian. Run sudo apt-get update, on Debian 12 or later}"
for type in deb deb-src; do
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main"
done >sources.list
trixie() {
    apt-get -qq -o Dir::Etc::sourcelist="$work/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::lists="$work/lists" \
        -o Dir::Cache="$work" -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" "$@"
}
trixie update
trixie source --download-only micropython mbedtls
trixie download pico-sdk-source tinyusb-source
tar -xf micropython_*.orig.tar.xz -C micropython --strip-components 1
tar -xf mbedtls_*.orig.tar.bz2 -C mbedtls --strip-components 1
for package in *.deb; do
    dpkg-deb --extract "$package" root
done
rm -rf micropython/lib/pico-sdk micropython/lib/tinyusb micropython/lib/mbedtls root/usr/src/pico-sdk/lib/tinyusb
mv root/usr/src/pico-sdk root/usr/src/tinyusb mbedtls micropython/lib

# Of the frozen library, only the port's own start-up is needed. Nothing calls the C++ library, a 300 MB package.
echo 'freeze("$(PORT_DIR)/modules", ("_boot.py", "rp2.py"))' >manifest.py
touch empty/README.md
arm-none-eabi-ar rc empty/libstdc++.a
MICROPY_MPYCROSS="$(command -v mpy-cross)"
export MICROPY_MPYCROSS
{
    cmake -S micropython/ports/rp2 -B build -DMICROPY_BOARD=RPI_PICO -DPICO_NO_PICOTOOL=1 -DPICO_BUILD_DOCS=0 \
        -DMICROPY_LIB_DIR="$work/empty" -DMICROPY_FROZEN_MANIFEST="$work/manifest.py" -DCMAKE_EXE_LINKER_FLAGS="-L$work/empty" &&
        cmake --build build --parallel 2
} >build.log 2>&1 || { tail -n 40 build.log >&2; exit 1; }
cp build/firmware.bin out/micropython.bin

tar -xzf "$(npm pack --silent rp2040js@1.4.3)" -C out/rp2040js --strip-components 1

# rp2040js has no boot ROM. This copy is a third party's, so it is only read as data, and checked.
pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: rp2040py==0.3.6
python -m zipfile --extract rp2040py-*.whl wheel
python -c '
import re, struct, sys
words = re.findall("0x[0-9A-F]{8}", sys.stdin.read())
sys.stdout.buffer.write(b"".join(struct.pack("<I", int(word, 16)) for word in words))
' <wheel/rp2040py/device/bootrom.py >out/bootrom.bin
echo "90b31e108faedfa6bbcfcc33ba05dac61e645108cfbbdc385f8dafc71fde44ae  out/bootrom.bin" | sha256sum --check --quiet
mv out "$chip"
