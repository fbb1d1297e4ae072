"""A guest's inotify watch on a file that the host moves or removes."""

import pytest

from harness import read_line

WATCHER = """
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
libc.inotify_add_watch(fd, sys.argv[1].encode(), 0x8 | 0x100 | 0x400 | 0x800)
libc.inotify_add_watch(fd, b"end", 0x8)
print(flush=True)
input()
while True:
    events = os.read(fd, 4096)
    while events:
        number, mask, _, size = struct.unpack_from("iIII", events)
        if number == 2:
            sys.exit()
        print(hex(mask), events[16:16 + size].rstrip(b"\\0").decode())
        events = events[16 + size:]
"""


def heard(box, python, edit):
    """What the watcher prints of the edit."""
    read_line(python.stdout)
    assert box.native("sh", "-ec", f"{edit}; : >end").returncode == 0
    return python.communicate("\n")[0]


def heard_natively_and_inside(box, watched, edit):
    command, outputs = ("/usr/bin/python3", "-c", WATCHER, watched), []
    for prefix in (), (box.binary, "run", "--rm"):
        box.native("sh", "-c", "rm -rf top; mkdir -p top/dir; touch top/file end")
        with box.spawn(*prefix, *command) as python:
            outputs.append(heard(box, python, edit))
    return outputs


@pytest.mark.parametrize("watched, edit", [
    ("top/dir", "rmdir top/dir"),
    ("top/dir", "mv top/dir top/moved; : >top/moved/new; mkdir top/moved/sub"),
    ("top/dir", "mv top/dir top/moved; rmdir top/moved"),
    ("top/file", "mv top/file top/rotated; echo more >>top/rotated"),
])
def test_it_hears_what_it_would_on_linux(user_box, watched, edit):
    native, inside = heard_natively_and_inside(user_box, watched, edit)
    assert inside == native != ""


def test_it_follows_two_moves(user_box):
    """Their events are equal, so they merge unless the first is read before the second comes."""
    edit = "mv top/dir top/once; mv top/once top/twice; : >top/twice/new"
    native, inside = heard_natively_and_inside(user_box, "top/dir", edit)
    assert native == "0x800 \n0x100 new\n0x8 new\n"
    assert inside in (native, "0x800 \n" + native)


def test_it_does_not_follow_a_second_move_out_of_the_view(user_box):
    user_box.write("top/dir/file")
    user_box.write("end")
    edit = "mv top/dir top/moved; mv top/moved ../outside; : >../outside/secret"
    with user_box.spawn(user_box.binary, "run", "python3", "-c", WATCHER, "top/dir") as python:
        events = heard(user_box, python, edit)
    assert "0x800" in events and "secret" not in events
