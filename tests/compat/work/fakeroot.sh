#!/usr/bin/env bash
# fakeroot, which talks through System V message queues, and a Debian package.
set -euo pipefail

mkdir -p tree/DEBIAN tree/usr/bin
printf '%s\n' 'Package: example' 'Version: 1' 'Architecture: all' 'Description: none' \
	'Maintainer: Nobody <nobody@example.invalid>' >tree/DEBIAN/control
touch tree/usr/bin/tool

fakeroot sh -ec '
	chown 12:34 tree/usr/bin/tool
	chmod 4755 tree/usr/bin/tool
	mknod tree/device c 1 3
	dpkg-deb --build tree example.deb >&2
'
dpkg-deb --contents example.deb | awk '{ print $1, $2, $6 }'
