"""What the host has finished before a program starts, that program sees."""

import contextlib
import ctypes
import hashlib
import itertools
import mmap
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import lab
from harness import HANG_GUARD, read_line
from live import detached

CLONE_NEWUSER = 0x10000000
FEW_AND_MANY = [24, pytest.param(int(os.environ.get("HOST_EDITS", 1000)), marks=pytest.mark.slow)]

# A quiet sandbox caches nothing, so each test first makes its own busy.
GET_BUSY = "for i in {1..200}; do [ -e /usr/missing-$RANDOM ]; done"

LOOK_WITH_PROGRAMS = """
    stat -c '%n %s %a %y %N' $d $d/{file,new,link,shared,sub/deep/file,sub/deep/new}
    find $d | sort; cat $d/link $d/sub/deep/file; echo"""
LOOK_WITH_BUILTINS = """
    echo $d/* $d/sub/deep/*; read -r text <$d/link; echo $text
    for f in $d/{file,new,link,sub/deep/file,sub/deep/new}; do
        for test in -e -s -x; do [ $test $f ]; echo $?; done
    done"""


def plant(top):
    (top / "sub/deep").mkdir(parents=True)
    for name, text in ("file", ""), ("other", "other"), ("shared", ""), ("sub/deep/file", "deep"):
        (top / name).write_text(text)
    (top / "link").symlink_to("file")
    os.link(top / "shared", top.with_suffix(".link"))
    return top


def replace_file(top):
    (top / "draft").write_text("replaced")
    (top / "draft").rename(top / "file")


def retarget_link(top):
    (top / "link").unlink()
    (top / "link").symlink_to("other")


def replace_directory(top):
    shutil.rmtree(top / "sub/deep")
    (top / "sub/deep").mkdir()
    (top / "sub/deep/new").touch()


def replace_ancestor(top):
    top.rename(top.with_suffix(".old"))
    (top / "sub/deep").mkdir(parents=True)
    (top / "sub/deep/new").touch()


def write_through_mapping(top):
    with open(top / "sub/deep/file", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = b"DEEP"


EDITS = [
    lambda top: (top / "file").write_text("edited"),
    lambda top: (top / "new").touch(),
    lambda top: (top / "file").unlink(),
    lambda top: (top / "file").chmod(0o755),
    lambda top: os.utime(top / "file", (1, 1)),
    lambda top: (top / "sub").rename(top / "moved"),
    lambda top: top.with_suffix(".link").write_text("through another name"),
    replace_file, retarget_link, replace_directory, replace_ancestor, write_through_mapping,
]


def natively(box, script):
    return subprocess.run(["bash", "-c", f"exec 2>&1; {script}"], env=box.env, text=True,
                          stdout=subprocess.PIPE, timeout=HANG_GUARD).stdout


@contextlib.contextmanager
def long_lived_shell(box, *options, **popen):
    """Yields a function that has the shell run a script, and returns the output."""
    def ask(script):
        shell.stdin.write(f"{{ {script}\n}} 2>&1; echo END\n")
        shell.stdin.flush()
        return "".join(line + "\n" for line in iter(lambda: read_line(shell.stdout), "END"))

    with box.start("run", "--rm", *options, "bash", **popen) as shell:
        ask.launcher = shell.pid
        yield ask
        shell.stdin.close()
        assert shell.wait(HANG_GUARD) == 0
        box.expect_project_as_it_is()


@contextlib.contextmanager
def separate_commands(box):
    """As long_lived_shell(), with one `cordon exec` for each script."""
    def ask(script):
        # The harness would go through the whole project for each command.
        return subprocess.run([box.binary, "exec", name, "bash", "-c", f"exec 2>&1; {script}"],
                              env={"CORDON_STATE_DIR": box.state, "HOME": box.home, **box.env},
                              cwd=box.project, preexec_fn=box.identity.assume, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              timeout=HANG_GUARD).stdout

    with detached(box) as name:
        yield ask


def play(box, ask, tops, look, on_host=lambda top: top):
    """One round in each of `tops`: the guest looks, the host edits, and the guest looks again."""
    for number, (top, edit) in enumerate(zip(tops, itertools.cycle(EDITS))):
        script = f"d={top}; text=; {{ {look}; }} 2>/dev/null"
        before = ask(f"{GET_BUSY}; {script}")
        edit(on_host(top))
        after = ask(script)
        assert after == natively(box, script), f"round {number} is stale"
        assert before != after or look == LOOK_WITH_BUILTINS


def planted(directory, count):
    """A tree for each round, since one that has just been edited is not cached."""
    return [plant(directory / str(number)) for number in range(count)]


def inotify_limits(**limits):
    """A preexec_fn that enters a user namespace, which has inotify limits of its own."""
    def enter():
        libc, uid, gid = ctypes.CDLL(None), os.getuid(), os.getgid()
        libc.prctl(4, 1)  # PR_SET_DUMPABLE, which the change of user took away
        assert libc.unshare(CLONE_NEWUSER) == 0
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"),
                           ("gid_map", f"{gid} {gid} 1")):
            Path("/proc/self", name).write_text(text)
        for name, value in limits.items():
            Path(f"/proc/sys/user/max_inotify_{name}").write_text(str(value))

    return enter


def limited(box, **limits):
    try:
        box.native("true", preexec_fn=inotify_limits(**limits))
    except subprocess.SubprocessError:
        pytest.skip("the test needs a user namespace")
    return {"preexec_fn": inotify_limits(**limits)}


def supervisor_of(launcher):
    return int(Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()[0])


def watches_of(launcher):
    """How many watches each inotify instance of the supervisor has."""
    counts = []
    for link in Path(f"/proc/{supervisor_of(launcher)}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "inotify" in os.readlink(link):
                counts.append((link.parent / "../fdinfo" / link.name).read_text().count(" wd:"))
    return counts


@pytest.mark.parametrize("rounds", FEW_AND_MANY)
def test_each_exec_sees_the_edit(user_box, rounds):
    tops = planted(user_box.project, rounds)
    with separate_commands(user_box) as ask:
        play(user_box, ask, tops, LOOK_WITH_PROGRAMS)


@pytest.mark.parametrize("rounds", FEW_AND_MANY)
@pytest.mark.parametrize("look", [LOOK_WITH_PROGRAMS, LOOK_WITH_BUILTINS],
                         ids=["programs", "builtins"])
def test_a_long_lived_shell_sees_the_edit(box, look, rounds):
    tops = planted(box.project, rounds)
    with long_lived_shell(box) as ask:
        play(box, ask, tops, look)


@pytest.mark.parametrize("rounds", FEW_AND_MANY)
@pytest.mark.parametrize("limits", [{"instances": 0}, {"watches": 0}, {"watches": 500}], ids=str)
def test_programs_see_the_edit_without_watches(user_box, limits, rounds):
    tops = planted(user_box.project, rounds)
    with long_lived_shell(user_box, **limited(user_box, **limits)) as ask:
        play(user_box, ask, tops, LOOK_WITH_PROGRAMS)


@pytest.mark.parametrize("rounds", FEW_AND_MANY)
@pytest.mark.parametrize("limits", [None, {"instances": 0}], ids=str)
def test_a_builtin_follows_a_file_that_comes_and_goes(user_box, limits, rounds):
    """Nothing here calls the supervisor, unless the look-up cache leaves the name to it."""
    file = user_box.project / "file"
    with long_lived_shell(user_box, **limited(user_box, **limits) if limits else {}) as ask:
        ask("true")
        time.sleep(0.05)  # file times lag behind the clock
        file.touch()
        ask(f"/bin/true; {GET_BUSY}")
        for _ in range(rounds):
            for edit, expected in ((lambda: file.write_text("text"), "00\n"),
                                   (lambda: file.write_text(""), "01\n"), (file.unlink, "11\n")):
                edit()
                assert ask("[ -e file ]; echo -n $?; [ -s file ]; echo $?") == expected


def test_a_tree_of_allow_read(user_box):
    tops = planted(user_box.root / "shown", len(EDITS))
    with long_lived_shell(user_box, "--allow-read", user_box.root / "shown") as ask:
        play(user_box, ask, tops, LOOK_WITH_PROGRAMS)


def test_a_system_directory(user_box):
    with lab.own_namespaces():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/usr/src"], check=True)
        tops = planted(Path("/usr/src"), len(EDITS))
        with long_lived_shell(user_box) as ask:
            play(user_box, ask, tops, LOOK_WITH_PROGRAMS)


def test_a_home(user_box):
    user_box.sh("touch ~/marker", options=["--home", "kept"])
    stored = next(user_box.state.rglob("marker")).parent
    with long_lived_shell(user_box, "--home", "kept") as ask:
        assert ask(f"{GET_BUSY}; ls ~; cat ~/new 2>/dev/null") == "marker\n"
        (stored / "new").write_text("text\n")
        assert ask("cat ~/new; ls ~") == "text\nmarker\nnew\n"


@contextlib.contextmanager
def mounted(command, place):
    with lab.own_namespaces():
        subprocess.run([*command, place], check=True)
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", place], check=True)


def served(server, place, *options):
    """Shows `server` at `place` through FUSE, so that edits at `server` are as another host's."""
    if not shutil.which("bindfs") or not os.path.exists("/dev/fuse"):
        pytest.skip("the test needs bindfs and FUSE")
    return mounted(["bindfs", "-o", "attr_timeout=0,entry_timeout=0", *options, server], place)


def test_a_file_system_where_inotify_hears_nothing(user_box):
    server, share = user_box.root / "server", user_box.project / "share"
    share.mkdir()
    tops = [share / top.name for top in planted(server, len(EDITS))]
    with served(server, share), long_lived_shell(user_box) as ask:
        play(user_box, ask, tops, LOOK_WITH_PROGRAMS, lambda top: server / top.name)


def test_a_file_system_with_times_in_whole_seconds(user_box):
    """There a new link gets the inode number and the times of the one that it replaces."""
    image, place = user_box.root / "image", user_box.project / "coarse"
    if os.geteuid() != 0 or not os.path.exists("/dev/loop-control"):
        pytest.skip("the test needs a loop device, and so root")
    place.mkdir()
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-I", "128", image, "8M"], check=True,
                   capture_output=True)
    with mounted(["mount", "-o", "loop", image], place), long_lived_shell(user_box) as ask:
        for number in range(10, 30):
            (place / "link").symlink_to(str(number))
            assert ask(f"{GET_BUSY}; readlink coarse/link") == f"{number}\n"
            (place / "link").unlink()


def test_each_exec_sees_what_no_watch_hears(user_box):
    file = user_box.write("file")
    with separate_commands(user_box) as ask:
        assert ask(f"{GET_BUSY}; stat -c %s file") == "0\n"
        os.link(file, user_box.root / "elsewhere")
        (user_box.root / "elsewhere").write_text("edited")
        assert ask("stat -c %s file") == "6\n"


def test_more_events_than_the_queue_holds(user_box):
    noise = [user_box.write(name) for name in ("noise/a", "noise/b")]
    file = user_box.write("dir/file")
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 1 << 17:
        pytest.skip("this machine's queue is too long to fill")
    with long_lived_shell(user_box) as ask:
        assert ask(f"{GET_BUSY}; stat -c %s noise/a dir/file") == "0\n0\n"
        supervisor = supervisor_of(ask.launcher)
        os.kill(supervisor, signal.SIGSTOP)
        for number in range(room + 1000):
            os.utime(noise[number % 2])
        file.write_text("edited")
        os.kill(supervisor, signal.SIGCONT)
        assert ask("stat -c %s dir/file") == "6\n"


@pytest.mark.parametrize("start", [separate_commands, long_lived_shell])
def test_python_and_make_use_the_new_code(user_box, start):
    module = user_box.write("module.py", "print(0)")
    source = user_box.write("in", "0\n")
    user_box.write("Makefile", "out: in\n\t@cp in out; touch -r in out")
    script = "/usr/bin/python3 -c 'import module'; make -s; cat out"
    with start(user_box) as ask:
        for number in range(1, 6):
            module.write_text(f"print({'1' * number})")
            source.write_text(f"{'1' * number}\n")
            os.utime(source, (number, number))
            assert ask(script).split() == ["1" * number] * 2
            assert ask(script).split() == ["1" * number] * 2


def test_a_long_lived_python_imports_new_modules(user_box):
    script = """import importlib, os, sys
for line in sys.stdin:
    for number in range(200): os.path.exists(f"/usr/missing-{line}{number}")
    os.statvfs(".")  # the cache alone may be a moment late, as docs/deviations.md says
    print(importlib.import_module(line.strip()).value, flush=True)"""
    with user_box.start("run", "--rm", "/usr/bin/python3", "-B", "-c", script) as python:
        for number in range(20):
            user_box.write(f"module{number}.py", f"value = {number}")
            os.utime(user_box.project, (number, number))  # Python goes by the directory's time
            print(f"module{number}", file=python.stdin, flush=True)
            assert read_line(python.stdout) == str(number)
        user_box.expect_project_as_it_is()


def test_a_sandbox_keeps_to_its_share_and_gives_it_back(user_box):
    planted(user_box.project, 20)
    with long_lived_shell(user_box, **limited(user_box, watches=1000)) as ask:
        ask("{ while [ ! -e /tmp/stop ]; do find . -ls; done >/dev/null & }")
        for _ in range(HANG_GUARD * 100):
            counts = watches_of(ask.launcher)
            assert sum(counts) <= 10
            if counts == [10]:
                break
            time.sleep(0.01)
        assert counts == [10]
        ask(": >/tmp/stop; wait")
        for _ in range(HANG_GUARD * 10):
            if not watches_of(ask.launcher):
                return
            time.sleep(0.1)
        pytest.fail("an idle sandbox kept its inotify instance")


def test_a_program_is_hashed_again_where_times_prove_nothing(user_box):
    """Some file systems have no ctime of its own, so an edit can leave every time as it was."""
    server, share, log = user_box.root / "server", user_box.project / "share", user_box.root / "log"
    program = user_box.write(server / "program", mode=0o755)
    share.mkdir()
    with (served(server, share, "--ctime-from-mtime"),
          long_lived_shell(user_box, "--audit", log) as ask):
        for word in "old", "new":
            program.write_text(f"#!/bin/sh\necho {word}")
            os.utime(program, (1, 1))
            assert ask("share/program") == f"{word}\n"
    assert hashlib.sha256(program.read_bytes()).hexdigest() in log.read_text()
