#!/bin/sh
# htop and netstat find a process and its port.
set -eu

socat TCP-LISTEN:8020,bind=127.0.0.1 /dev/null &
pid=$!
trap 'kill $pid' EXIT
(sleep 1; printf q) | TERM=xterm SHELL=/bin/sh script -qec 'stty cols 200 rows 50; htop -F TCP-LISTEN:80' /dev/null | grep -ao '20,bind' | sort -u
netstat -ltn | awk '/8020/ { print $4 }'
PATH=$PATH:/usr/sbin ifconfig lo | grep -o 'inet 127.0.0.1'
