#!/bin/sh
# pv in pipelines, with a rate limit, and watching a descriptor.
set -eu

seq 300000 >big
pv -q big | pv -q | cksum
pv -q big >copy
cksum <copy
pv -q -L 5m big | cksum
pv -n -b big 2>&1 >/dev/null | tail -n 1
(dd bs=1000000 count=1 of=/dev/null status=none; sleep 1) <big &
sleep 0.2
pv -n -i 0.2 -d $!:0 2>&1 | sort -u
