#!/bin/sh
# Unpacks Debian's kernel, busybox and GRUB into .tools/guests for the QEMU tests. It installs nothing, and needs no
# root. To fetch newer ones, delete that folder.
set -eu

guests="$(cd "$(dirname "$0")/.." && pwd)/.tools/guests"
[ -d "$guests" ] && exit 0

mkdir -p "$(dirname "$guests")"
work="$(mktemp -d "$guests.XXXXXX")"
trap 'rm -rf "$work"' EXIT
cd "$work"

kernel="$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')"
if [ -z "$kernel" ]; then
    echo "apt knows no linux-image-amd64. This needs Debian on x86-64, after: sudo apt-get update" >&2
    exit 1
fi
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$kernel" busybox-static grub-common grub-pc-bin
for package in *.deb; do
    dpkg-deb --extract "$package" root
done

# Emulated, the kernel takes as long to decompress itself as to boot. The header fields are in the x86 boot protocol.
vmlinuz="$(echo root/boot/vmlinuz-*)"
setup_sectors="$(od -An -tu1 -j497 -N1 "$vmlinuz")"
payload_offset="$(od -An -tu4 -j584 -N4 "$vmlinuz")"
tail -c "+$(((setup_sectors + 1) * 512 + payload_offset + 1))" "$vmlinuz" | xz -d --single-stream >root/vmlinux

mv root "$guests"
