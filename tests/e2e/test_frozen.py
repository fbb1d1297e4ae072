"""Frozen layers: what branches share, that none can affect another, and when room is freed."""

import json
import os
import shutil
import time

import pytest

from faults import CALLS, steps_in
from harness import HANG_GUARD, WAIT, read_line, sandboxes, walk
from live import detached, inside, shell
from reviewing import apply, diff, guest, host, succeeded

MANY = """python3 -Sc 'if True:
    import os
    os.makedirs("many/sub", exist_ok=True)
    for n in range(1500): open(f"many/{n}", "w").write(f"{n}\\n")'"""
LOOK = r"""find . -name lib -prune -o -type f -printf '%p %m %n %i %s %b %A@ %T@ %C@\n' | sort
    find . -type f -print0 | sort -z | xargs -0 md5sum"""


@pytest.fixture
def project(user_box):
    """Freezes at every chance."""
    user_box.env["CORDON_TEST_FREEZE"] = "1"
    for name in ("a", "b", "lib/one"):
        user_box.write(name, name + "\n")
    return user_box


def do(box, *words):
    return succeeded(box.cordon(*words))


def layers(box):
    return sorted(box.state.glob("frozen/*"))


def frozen_file(box, content):
    [path] = [path for path in box.state.glob("frozen/*/f*") if path.read_bytes() == content]
    return path


def freeze_as_usual(box):
    """From here on only a large change is frozen, so the journal keeps what runs do."""
    del box.env["CORDON_TEST_FREEZE"]


def test_a_large_sandbox_is_frozen_and_its_forks_copy_nothing(user_box):
    guest(user_box, MANY)
    [layer] = layers(user_box)
    for name in ("one", "two"):
        do(user_box, "fork", "work", name)
        guest(user_box, f"echo {name} >>many/7; rm many/8; mv many/sub {name}", name)
        fork = user_box.state / "sandboxes" / name
        assert len(list(walk(fork))) < 15 and (fork / "journal").stat().st_size < 4096
    do(user_box, "discard", "work")
    assert layers(user_box) == [layer]
    assert guest(user_box, "cat many/7 many/1499; ls many | wc -l; ls", "two").split() == [
        "7", "two", "1499", "1499", "many", "two"]
    do(user_box, "discard", "one", "two")
    assert not layers(user_box)


def test_a_small_or_unnamed_sandbox_is_not_frozen(user_box):
    user_box.env.pop("CORDON_TEST_FREEZE", None)
    guest(user_box, "echo small >file")
    do(user_box, "fork", "work", "other")
    user_box.sh(MANY)
    assert not layers(user_box)


@pytest.mark.parametrize("command", [
    ["run", "--name", "work", "true"], ["run", "--from", "work", "--rm", "true"],
    ["fork", "work", "other"]], ids=["continue", "from", "fork"])
def test_opening_looks_at_no_frozen_file(user_box, command):
    user_box.env.pop("CORDON_TEST_FREEZE", None)
    guest(user_box, MANY + "; for n in 1 2 3; do cp -al many $n; done")
    [layer] = layers(user_box)
    # All but the start, where the way to the project is, and the slots.
    index = layer / "index"
    size = index.stat().st_size
    index.chmod(0o600)
    with index.open("r+b") as file:
        file.seek(size // 4)
        file.write(bytes(size // 4))
    for path in layer.glob("f*"):
        path.unlink()
    assert "damaged" not in do(user_box, *command).stderr
    assert "damaged" in user_box.cordon("diff", "work", "--name-status").stderr


def test_no_change_in_a_fork_shows_in_another(project):
    guest(project, "echo more >>a; for n in {1..9}; do echo $n >$n; done; ln 9 twin; : <>b")
    do(project, "fork", "work", "other")
    before = guest(project, LOOK)
    guest(project, """cat *[0-9] a; echo x >>1; : >2; truncate -s 1 3; touch -d 2001-01-01 4
        chmod 0 5; ln 6 again; rm 7; fallocate -l 9000 8; echo x >>twin; cmp 9 twin; mv a moved
        python3 -Sc 'import os; os.utime(os.open("b", 0), (1, 1))'
        python3 -Sc 'import os; os.fchmod(os.open("6", 0), 0o600)'
        exec 3<moved; echo x >>/proc/self/fd/3""", "other")
    assert guest(project, LOOK) == before
    do(project, "fork", "work", "third")
    apply(project, name="third")
    host(project, "for name in *[0-9] a twin; do echo host >>$name; done")
    assert guest(project, "cat 1 9 a") == "1\n9\na\nmore\n"


def test_freezing_changes_no_time_and_no_inode_number(project):
    with detached(project, "--name", "work"):
        inside(project, "echo more >>a; echo new >new; : <>b; touch -ad tomorrow a b new")
        before = inside(project, LOOK)
        do(project, "fork", "work", "other")
        assert layers(project) and inside(project, LOOK) == before
    assert guest(project, LOOK, "other") == guest(project, LOOK) == before


LOCKS = """if True:
    import fcntl, sys
    reader, writer = open("read"), open("written", "r+")
    fcntl.flock(reader, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.lockf(reader, fcntl.LOCK_SH | fcntl.LOCK_NB)
    for _ in range(50):
        fcntl.lockf(writer, fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("ready", flush=True)
    sys.stdin.readline()"""


def test_locks_hold_within_a_fork_and_never_between_two(project):
    guest(project, "echo 1 >read; echo 2 >written")
    do(project, "fork", "work", "other")
    shared = frozen_file(project, b"1\n").stat()
    with project.start("run", "--name", "work", "python3", "-Sc", LOCKS) as holder:
        assert read_line(holder.stdout) == "ready"
        assert f":{shared.st_ino} " not in open("/proc/locks").read()
        assert project.output("python3", "-Sc", LOCKS, options=("--name", "other")) == "ready\n"
        assert inside(project, "flock -n read true || echo held") == "held\n"
        assert inside(project, "echo x >>read; flock -n read true || echo held") == "held\n"


READER = """if True:
    import mmap, os
    fd = os.open("new", os.O_RDONLY)
    mapped = mmap.mmap(fd, 3, prot=mmap.PROT_READ)
    [line] = [line for line in open("/proc/self/maps") if line.endswith("/new\\n")]
    assert os.getcwd() in line
    assert int(line.split()[4]) == os.stat("new").st_ino == os.fstat(fd).st_ino
    os.pwrite(os.open("new", os.O_WRONLY), b"NEW", 0)
    print(os.read(fd, 3).decode(), mapped[:].decode())"""


def test_a_reader_of_a_frozen_file_sees_a_later_write(project):
    guest(project, "echo old >new")
    assert project.output("python3", "-Sc", READER, options=("--name", "work")) == "NEW NEW\n"


MAPPER = """if True:
    import mmap, os
    fd = os.open("mapped", os.O_RDWR | os.O_CREAT)
    os.write(fd, b"old")
    mapped = mmap.mmap(fd, 3)
    os.closerange(3, 20)
    print("ready", flush=True)
    input()
    mapped[:] = b"new"
    print(open("mapped").read(), flush=True)
    input()
    os._exit(0)"""


def test_a_file_that_is_only_mapped_is_not_shared(project):
    with project.start("run", "--name", "work", "python3", "-Sc", MAPPER) as writer:
        assert read_line(writer.stdout) == "ready"
        do(project, "fork", "work", "other")
        writer.stdin.write("\n")
        writer.stdin.flush()
        assert read_line(writer.stdout) == "new"
        assert guest(project, "cat mapped", "other") == "old"


def test_a_running_sandbox_goes_on_with_its_frozen_files(project):
    guest(project, "echo 1 >earlier; cp /bin/echo program")
    with detached(project, "--name", "work"), shell(project) as run:
        run("mkdir d; cd d; echo 2 >later; echo 3 >gone")
        do(project, "fork", "work", "first")
        run("exec 3<gone 4<../earlier; rm gone ../earlier; echo x >>later")
        do(project, "fork", "work", "second")
        do(project, "discard", "first")
        assert run("cat <&3; cat <&4; cat later; ../program runs") == "3\n1\n2\nx\nruns\n"
    assert guest(project, "ls d; cat d/later", "second") == "later\n2\nx\n"
    do(project, "discard", "--all")
    assert not layers(project)


def test_names_that_are_not_read_yet_still_count(project):
    os.link(project.write("linked", "host\n"), project.project / "lib/linked")
    guest(project, "mkdir x y; echo 1 >x/f; ln x/f y/f; ln x/f y/g; rm linked; echo 2 >lib/new")
    freeze_as_usual(project)
    guest(project, "echo more >>x/f; rm x/f")
    assert guest(project, "stat -c %h y/f lib/linked; cat y/g").split() == ["2", "1", "1", "more"]
    shutil.rmtree(project.project / "lib")
    assert guest(project, "ls; cat lib/new").split() == ["a", "b", "lib", "x", "y", "2"]


def test_a_later_deny_rule_covers_a_frozen_copy(project):
    guest(project, "echo more >>a; mv b moved")
    for name, rule in (("a", "a"), ("moved", "b")):
        result = project.run("cat", name, options=("--from", "work", "--rm", "--deny-read", rule))
        assert result.returncode == 1 and "Permission denied" in result.stderr


def test_a_home_gets_copies(project):
    home = ("--home", "login")
    with detached(project, "--name", "work", *home):
        inside(project, "echo token >~/token; echo 1 >file")
        do(project, "checkpoint", "work", "first")
        frozen = frozen_file(project, b"token\n")
    assert not (project.state / "homes/login/token").samefile(frozen)
    assert project.sh("echo more >>~/token; cat ~/token", options=home) == "token\nmore\n"


def test_frozen_files_count_towards_the_limits_until_they_are_removed(project):
    guest(project, "head -c 6M /dev/zero >big; touch $(seq 20)")
    freeze_as_usual(project)
    script = "fallocate -l 4M new || echo full; rm big; fallocate -l 4M new"
    assert project.sh(script, options=("--from", "work", "--rm", "--disk", "8M")) == "full\n"
    script = "touch $(seq 30 40) 2>/dev/null || echo full; rm $(seq 20); touch $(seq 30 40)"
    assert project.sh(script, options=("--from", "work", "--rm", "--inodes", "25")) == "full\n"


def test_chains_stay_short_and_a_file_goes_with_its_last_user(project):
    guest(project, "echo 0 >0; echo kept >kept", "0")
    for number in range(1, 6):
        do(project, "fork", str(number - 1), str(number))
        guest(project, f"rm {number - 1}; echo {number} >{number}", str(number))
        do(project, "discard", str(number - 1))
    [layer] = layers(project)
    assert sorted(path.read_text() for path in layer.glob("f*")) == ["5\n", "kept\n"]
    apply(project, name="5")
    assert not layers(project)


def test_removing_a_large_file_frees_its_room(project):
    guest(project, "head -c 20M /dev/zero >big; echo small >small")
    freeze_as_usual(project)
    guest(project, "rm big")
    assert [path.read_text() for path in project.state.glob("frozen/*/f*")] == ["small\n"]


def test_a_killed_user_frees_the_layer_too(project):
    guest(project, "echo 1 >new")
    script = f"{WAIT}; cat new; {WAIT}"
    with project.start("run", "--from", "work", "--rm", "sh", "-c", script) as run:
        read_line(run.stdout)
        do(project, "discard", "work")
        run.stdin.write("\n")
        run.stdin.flush()
        assert read_line(run.stdout) == "1"
        [sandbox] = project.state.glob("transient/*")
    host(project, f"flock {sandbox} true")
    project.sh("true", options=["--rm"])
    assert not layers(project)


def test_a_copy_of_the_state_directory_keeps_its_layers(project):
    guest(project, "echo 1 >new")
    do(project, "checkpoint", "work", "first")
    guest(project, "echo 2 >new")
    project.state = shutil.copytree(project.state, project.root / "copy")
    project.sh("true", options=["--rm"])
    do(project, "rollback", "work", "first")
    assert guest(project, "cat new") == "1\n"
    do(project, "discard", "work")
    assert not layers(project)


@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("command", [["fork", "work", "other"], ["discard", "work"],
                                     ["rollback", "work", "first"]], ids=lambda words: words[0])
def test_a_fault_at_any_step_loses_nothing_and_leaks_nothing(project, command, fault):
    def traced(*options):
        shutil.rmtree(project.state)
        host(project, f"cp -a {project.root / 'kept'} {project.state}")
        return project.native("strace", "-qq", "-o", trace, *options, project.binary, *command)

    def files(name):
        result = project.cordon("diff", name)
        return result.stdout + result.stderr * ("damaged" in result.stderr)

    trace = project.root / "trace"
    guest(project, "echo 1 >a; echo 1 >new")
    do(project, "checkpoint", "work", "first")
    do(project, "fork", "work", "sibling")
    first = files("work")
    guest(project, "echo 2 >a; rm b")
    second = files("work")
    host(project, f"cp -a {project.state} {project.root / 'kept'}")
    changing = [call for call in CALLS if call.startswith(("rename", "link", "mkdir"))]
    succeeded(traced("-e", "trace=" + ",".join(changing + ["unlinkat"] * ("KILL" in fault))))
    for call, step in steps_in(trace.read_text().splitlines()):
        print(call, step, traced("-e", f"inject={call}:{fault}:when={step}").stderr)
        assert files("work") in (second, {"discard": "", "rollback": first}.get(command[0]))
        assert files("sibling") == first and files("other") in (second, "")
        assert all(any(path.iterdir()) for path in project.state.glob("sandboxes/*"))
        do(project, "discard", "--all")
        assert not layers(project) and not sandboxes(project)


def test_a_sweep_removes_what_a_run_left_that_was_killed_as_it_started(project):
    guest(project, "echo 1 >new")
    (project.state / "sandboxes/empty").mkdir()
    do(project, "discard", "--older-than", "1d")
    assert [path.name for path in sandboxes(project)] == ["work"]


def test_a_lost_frozen_file_is_named_and_a_repair_stays_in_its_sandbox(project):
    guest(project, "echo lost >new; echo kept >kept")
    freeze_as_usual(project)
    do(project, "fork", "work", "other")
    lost = frozen_file(project, b"lost\n")
    lost.rename(project.root / "found")
    assert "lost the content of new" in apply(project)
    assert (project.project / "kept").read_text() == "kept\n"
    (project.root / "found").rename(lost)
    assert guest(project, "cat new kept", "other") == "lost\nkept\n"


@pytest.mark.parametrize("where", ["frame", "slots", "journal"])
def test_damage_to_the_index_is_never_taken_for_a_missing_change(project, where):
    project.write("victim", "old\n")
    guest(project, "echo more >>a; echo new >victim")
    [link] = project.state.glob("sandboxes/work/frozen.*")
    harmed = link.with_name("journal") if where == "journal" else link
    content = bytearray(harmed.read_bytes())
    for offset in {"frame": [content.find(b"victim")], "journal": [40],
                   "slots": range(len(content) - 1, len(content) - 24 * 8, -24)}[where]:
        content[offset] ^= 1
    harmed.chmod(0o600)
    harmed.write_bytes(content)
    result = project.run("cat", "victim", options=("--from", "work", "--rm"))
    assert result.returncode != 0 and result.stdout == ""
    assert "is damaged" in apply(project, "--force")
    assert (project.project / "a").read_text() == "a\nmore\n"
    assert "new\n" in guest(project, "cat victim /lost+found/* || :")


def test_a_growing_journal_is_written_anew_while_guests_go_on(user_box):
    user_box.write("a", "a\n")
    journal = user_box.state / "sandboxes/work/journal"
    grow = "import os\nfor _ in range(400): os.setxattr('a', 'user.k', b'x' * 60000)"
    with detached(user_box, "--name", "work"), shell(user_box) as run:
        run("mkdir d; cd d; exec 3>log; echo one >&3")
        inside(user_box, f'python3 -Sc "{grow}"')
        deadline = time.monotonic() + HANG_GUARD
        while journal.stat().st_size > 20 << 20:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert run("echo two >&3; cat log; mv log ..") == "one\ntwo\n"
    assert guest(user_box, "cat log") == "one\ntwo\n"


def test_writing_the_journal_anew_disturbs_no_call_and_no_open_file(user_box):
    user_box.write("a", "a\n")
    user_box.write("guest.py", """if True:
        import os, socket, sys, threading
        removed = os.open("a", os.O_RDWR)
        os.unlink("a")
        unnamed = os.open(".", os.O_TMPFILE | os.O_RDWR)
        os.write(unnamed, b"one")
        reader, writer = os.pipe()
        near, far = socket.socketpair()
        counts = []
        def fill(fd): counts.append(os.write(fd, bytes(8 << 20)))
        threads = [threading.Thread(target=fill, args=(fd,)) for fd in (writer, near.fileno())]
        for thread, fd in zip(threads, (reader, far.fileno())):
            thread.start()
            os.read(fd, 1)
        for _ in range(400): os.setxattr(".", "user.k", b"x" * 60000)
        print("grown", flush=True)
        sys.stdin.readline()
        os.link(f"/proc/self/fd/{unnamed}", "named", src_dir_fd=reader)
        os.write(unnamed, b"two")
        def drain(fd):
            while os.read(fd, 1 << 20): pass
        for thread, fd in zip(threads, (reader, far.fileno())):
            threading.Thread(target=drain, args=(fd,), daemon=True).start()
            thread.join()
        print(counts, os.read(removed, 9), flush=True)""")
    journal = user_box.state / "sandboxes/work/journal"
    with user_box.start("run", "--name", "work", "python3", "-S", "guest.py") as run:
        assert read_line(run.stdout) == "grown"
        deadline = time.monotonic() + HANG_GUARD
        while journal.stat().st_size > 20 << 20:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert run.communicate("\n", HANG_GUARD)[0] == f"{[8 << 20] * 2} b'a\\n'\n"
    assert guest(user_box, "cat named") == "onetwo"


def test_a_report_counts_frozen_changes(user_box):
    guest(user_box, MANY + "; for n in 1 2 3; do cp -al many $n; done")
    report = user_box.root / "report.json"
    assert "6004 added when last counted, kept in sandbox work" in user_box.run(
        "true", options=("--name", "work")).stderr
    assert "6004 added when last counted, and about 3 changed since" in user_box.run(
        "sh", "-c", "echo 1 >new; echo 1 >/tmp/new; echo 1 >>many/1; ln -s new link",
        options=("--from", "work")).stderr
    user_box.sh("true", options=("--name", "work", "--report", report))
    assert json.loads(report.read_text())["changes"]["total"] >= 6000
    user_box.sh("true", options=("--from", "work", "--rm", "--report", report))
    assert json.loads(report.read_text())["target_changed"]
    assert "many/1499" in diff(user_box, "--name-status")


def test_a_removed_copy_is_not_kept(project):
    guest(project, "echo 1 >>a; rm a; echo 2 >>b")
    assert sorted(path.read_text() for path in project.state.glob("frozen/*/f*")) == [
        "a\n", "b\n", "b\n2\n"]
    do(project, "checkpoint", "work", "first")
    guest(project, "rm b")
    [layer] = project.state.glob("sandboxes/work/frozen.*")
    kept = project.state / "frozen" / layer.suffix[1:]
    assert sorted(path.read_text() for path in kept.glob("f*")) == ["a\n", "b\n"]
    do(project, "rollback", "work", "first")
    assert guest(project, "cat b") == "b\n2\n"


WAITERS = """if True:
    import os, socket, sys, threading
    results = {}
    def start(name, call):
        thread = threading.Thread(target=lambda: results.update({name: call()}))
        thread.start()
        return thread
    def drain(fd):
        while os.read(fd, 1 << 20): pass
    data = bytes(4 << 20)
    reader, writer = os.pipe()
    near, far = socket.socketpair()
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    peer = server.accept()[0]
    peer.send(b"x")
    threads = [start("pipe", lambda: os.write(writer, data)),
               start("socket", lambda: near.sendmsg([data[:9], data[9:]])),
               start("all", lambda: len(client.recv(2, socket.MSG_WAITALL)))]
    os.read(reader, 1), far.recv(1)
    print("ready", flush=True)
    sys.stdin.readline()
    peer.send(b"y")
    for fd in (reader, far.fileno()):
        threading.Thread(target=drain, args=(fd,), daemon=True).start()
    for thread in threads: thread.join()
    print(results == {"pipe": len(data), "socket": len(data), "all": 2} or results, flush=True)"""


@pytest.mark.parametrize("profile", ["default", "strict"])
def test_a_pause_cuts_no_call_short(project, profile):
    with project.start("run", "--name", "work", "--syscalls", profile, "python3", "-Sc",
                       WAITERS) as run:
        assert read_line(run.stdout) == "ready"
        do(project, "fork", "work", "other")
        do(project, "checkpoint", "work", "first")
        assert run.communicate("\n", HANG_GUARD)[0] == "True\n"


WATCHER = """if True:
    import ctypes, os, struct, sys
    libc = ctypes.CDLL(None)
    fd = libc.inotify_init1(os.O_NONBLOCK)
    libc.inotify_add_watch(fd, sys.argv[1].encode(), 0x11)
    print("ready", flush=True)
    input()
    assert open("d/mine").read() == "1\\n"
    events = os.read(fd, 4096)
    while events:
        _, mask, _, size = struct.unpack("4I", events[:16])
        print(mask, events[16:16 + size].rstrip(bytes(1)).decode())
        events = events[16 + size:]"""


@pytest.mark.parametrize("path, name", [("d", "mine"), ("d/mine", "")])
def test_a_watch_hears_its_own_sandbox_read_a_frozen_file_and_no_other(project, path, name):
    guest(project, "mkdir d; echo 1 >d/mine; echo 2 >d/theirs")
    do(project, "fork", "work", "other")
    with project.start("run", "--name", "work", "python3", "-Sc", WATCHER, path) as run:
        assert read_line(run.stdout) == "ready"
        guest(project, "cat d/*", "other")
        heard = run.communicate("\n", HANG_GUARD)[0].splitlines()
    assert heard.count(f"1 {name}") == 1 and set(heard) == {f"1 {name}", f"16 {name}"}


def test_a_failure_to_freeze_is_told_and_loses_nothing(project):
    result = project.native("strace", "-qq", "-o", "/dev/null", "-e", "inject=linkat:error=ENOSPC",
                            project.binary, "run", "--name", "work", "sh", "-c", "echo 1 >new")
    assert "cannot freeze sandbox work: No space left" in succeeded(result).stderr
    assert not layers(project) and guest(project, "cat new") == "1\n"
