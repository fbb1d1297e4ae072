#!/bin/sh
# inotifywait and entr see edits, renames and new directories.
set -eu

await() {
    tries=0
    until "$@" >/dev/null 2>&1; do
        [ $((tries += 1)) -lt 100 ] || { echo "gave up on: $*"; exit 1; }
        sleep 0.1
    done
}

mkdir w
inotifywait -mr -e create,close_write,move,delete,attrib --format '%e %w%f' w >events 2>log &
pid=$!
await grep established log
mkdir w/d
sleep 0.2
echo a >w/d/a
mv w/d/a w/b
chmod 600 w/b
rm -r w/b w/d
sleep 0.3
kill $pid
cat events

echo one >file
echo file | entr -nr cat file >seen &
pid=$!
trap 'kill $pid; wait' EXIT
await grep one seen
sleep 0.3
echo two >file
await grep two seen
sleep 0.3
sed -i s/two/three/ file
await grep three seen
uniq seen
