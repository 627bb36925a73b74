#!/bin/sh
# Unpacks a small arm64 Debian into FOLDER for `make boot`. No package's script is run, so it needs neither root nor an
# emulator. What those scripts would have done is done here, or at the guest's first start.
set -eu
suite="$1" folder="$2"
root="$folder.partial"
rm -rf "$root"
mkdir -p "$(dirname "$root")"

packages='usr-is-merged apt mawk systemd systemd-sysv udev kmod dbus busybox-static linux-image-arm64'
packages="$packages python3 ustreamer v4l-utils libusb-1.0-0 ca-certificates"
# shellcheck disable=SC2016
mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 --include="$(echo "$packages" | tr ' ' ,)" \
    --include='?essential' --skip=check/chrootless \
    --setup-hook='for name in bin sbin lib; do mkdir -p "$1/usr/$name" && ln -s "usr/$name" "$1/$name"; done' \
    --extract-hook='mkdir -p "$1/var/lib/dpkg/info" "$1/var/lib/dpkg/updates" && echo 1 >"$1/var/lib/dpkg/info/format"' \
    --extract-hook='for package in "$1"/var/cache/apt/archives/*.deb; do
        dpkg-deb --field "$package" && printf "Status: install ok installed\n\n"
        : >"$1/var/lib/dpkg/info/$(dpkg-deb --show --showformat "\${binary:Package}" "$package").list"
    done >"$1/var/lib/dpkg/status"' \
    "$suite" "$root"
mv "$root" "$folder"
