#!/bin/sh
# Meson with ccache: a build, a test, an install and a cached rebuild.
set -eu

echo "project('a', 'c')
test('runs', executable('a', 'a.c', install: true))" >meson.build
printf '#include <stdio.h>\nint main(void) { puts("hello"); }\n' >a.c
touch -d @1000000000 a.c
export CC='ccache cc'
meson setup out >&2
meson test -C out | grep '^Ok'
ninja -C out clean >&2
ccache -z >&2
meson install -C out --destdir "$PWD/root" >&2
ccache --print-stats | grep -E '^(direct_cache_hit|cache_miss)'
root/usr/local/bin/a
