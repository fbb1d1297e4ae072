"""The look-up cache, from outside. tests/guest/cases/repeats.c compares its answers."""

import os
import time

import pytest

from harness import HANG_GUARD, read_line

# Every round trip takes the caller off its core, so the kernel's count of that tells who answered.
COUNT_SWITCHES = """
import os, resource
def switches(): return sum(resource.getrusage(resource.RUSAGE_SELF)[-2:])
directory, before = os.open(".", os.O_RDONLY), switches()
for _ in range(2000):
    os.stat("dir/file"), os.stat("dir", dir_fd=directory), os.access("link", os.R_OK)
    os.readlink("link"), os.getcwd(), os.path.exists("missing"), os.fstat(directory)
print(switches() - before)
"""

TAKE = """
import ctypes, errno, fcntl, mmap, os
libc = ctypes.CDLL(None, use_errno=True)
fd = libc.prctl(0x636f7266, 0, 0, 0, 0)
"""

ATTACK = TAKE + """
libc.mmap.restype = ctypes.c_void_p
page = ctypes.c_void_p(libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, fd, 0))
assert libc.mprotect(page, 4096, mmap.PROT_WRITE) < 0 and libc.madvise(page, 4096, 9) < 0
for each in (fd, os.open(f"/proc/self/fd/{fd}", os.O_RDWR)):
    assert libc.fallocate(each, 3, ctypes.c_long(0), ctypes.c_long(4096)) < 0
    for attack in (lambda: os.write(each, b"x"), lambda: os.ftruncate(each, 0),
                   lambda: mmap.mmap(each, 4096), lambda: os.posix_fallocate(each, 1 << 30, 1),
                   lambda: os.open(f"/proc/self/fd/{each}", os.O_WRONLY | os.O_TRUNC)):
        try:
            attack()
            print("allowed")
        except PermissionError:
            pass
"""


def test_it_answers_unless_it_is_turned_off(box):
    box.write("dir/file")
    (box.project / "link").symlink_to("dir/file")
    with_it, without = (int(box.output("python3", "-c", COUNT_SWITCHES, options=options))
                        for options in ([], ["--no-cache"]))
    assert with_it < 1400 and without > 7000


def test_guests_cannot_change_it(box):
    assert box.output("python3", "-c", ATTACK) == ""


def test_it_holds_no_name_that_is_hidden(user_box):
    user_box.state = user_box.project / "open/hidden-state"
    user_box.state.mkdir(parents=True, mode=0o700)
    for name in ("open/a", "open/b", "open/fetched-ahead", "shut/a", "shut/b", "shut/hidden-name"):
        user_box.write(name)
    script = TAKE + """for name in "open/a", "open/b", "shut/a", "shut/b": os.stat(name)
content = os.pread(fd, 1 << 26, 0)
print(b"fetched-" + b"ahead" in content, b"hidden" in content)"""
    hide = "chmod 111 shut; \"$@\"; chmod 755 shut"
    result = user_box.native("sh", "-c", hide, "sh", user_box.binary, "run",
                             "python3", "-c", script)
    assert result.stdout == "True False\n", result.stderr


def test_a_denial_is_reported_however_hot_the_call(box):
    box.write(".env", "secret")
    script = "import os\nfor _ in range(99): os.stat('.env'); os.access('.env', 4)\nopen('.env')"
    assert "denied: python" in box.run("python3", "-c", script).stderr


@pytest.mark.parametrize("edit", ["echo longer > dir/file", "rm dir/file",
                                  "mv dir ../old; mkdir dir; echo longer > dir/file"])
def test_an_edit_on_the_host_gets_through(user_box, edit):
    user_box.write("dir/file")
    script = """import os
def unchanged():
    try: return os.path.getsize("dir/file") == 0
    except FileNotFoundError: return False
print(all(unchanged() for _ in range(99)), flush=True)
while unchanged(): pass
print("seen", flush=True)"""
    with user_box.start("run", "python3", "-c", script) as process:
        assert read_line(process.stdout) == "True"
        user_box.native("sh", "-c", edit)
        assert read_line(process.stdout) == "seen"
        assert process.wait() == 0
        user_box.expect_project_as_it_is()


def test_an_idle_sandbox_is_not_woken(user_box):
    script = "import os\nfor _ in range(99): os.stat('.')\nprint(flush=True)\ninput()"
    with user_box.start("run", "python3", "-c", script) as process:
        read_line(process.stdout)
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            tasks = f"/proc/{children.read().split()[0]}/task"

        def wakings():
            return [open(f"{tasks}/{tid}/status").read().split("voluntary")[1]
                    for tid in os.listdir(tasks)]

        for _ in range(HANG_GUARD * 2):
            before = wakings()
            time.sleep(0.5)
            if wakings() == before:
                return
        pytest.fail("the supervisor never came to rest")


def test_a_tree_that_outgrows_it(user_box):
    script = """import os
os.mkdir("dir"); open("dir/file", "w").close()
for number in range(150000):
    assert not os.path.lexists(f"dir/{number:0200}") and os.path.isfile("dir/file")
os.mkdir(f"dir/{number:0200}")
print(os.path.isdir(f"dir/{number:0200}"))"""
    assert user_box.output("python3", "-c", script, options=["--rm"]) == "True\n"


@pytest.mark.parametrize("order", ["0", "entry.inode()"], ids=["as listed", "by inode"])
def test_a_huge_directory_is_fetched_ahead(user_box, order):
    for number in range(3000):
        user_box.write(f"huge/{number:0200}")
    script = f"""if 1:
        import os, resource
        entries = sorted(os.scandir("huge"), key=lambda entry: {order})
        before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        assert all(entry.stat().st_ino == entry.inode() for entry in entries)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
    """
    assert int(user_box.output("python3", "-c", script)) < 1000
