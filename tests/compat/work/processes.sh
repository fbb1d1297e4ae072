#!/usr/bin/env bash
# The tools that read /proc and /sys.
set -euo pipefail

echo data >file
exec 7<>file
flock 7
sleep 1000 &
sleeper=$!
trap 'kill $sleeper' EXIT
until [[ $(ps -o stat=,comm= -p $sleeper) == S*sleep ]]; do sleep 0.1; done

ps -o user=,args= -p $sleeper
pgrep --parent $$ --exact --count sleep
pstree $sleeper
top -b -n 1 -p $sleeper | awk 'END { print $2, $8, $12 }'
lsof -w -a -p $sleeper -d txt,7 -F ftn | sed -n "s|$PWD||; /^[ftn]/p"
fuser file 2>/dev/null | grep -cw $sleeper
free | awk '/^Mem/ { print $2 }'
nproc
lscpu | grep -E '^(CPU\(s\)|Thread)'
