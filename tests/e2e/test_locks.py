"""How guests' locks meet the host's, and what SQLite makes of that."""

import contextlib
import fcntl
import os
import signal
import sqlite3
import threading
import time

import pytest

from harness import HANG_GUARD, WAIT, read_line
from processes import descendants
from reviewing import apply, guest, host, names, stopped

ROWS = 2000
SUM = str(ROWS * 100)
QUERY = "select sum(v) from t;"
STYLES = {"flock": fcntl.flock, "lockf": fcntl.lockf}
modes = pytest.mark.parametrize("mode", ["delete", "wal"])
opens = pytest.mark.parametrize("how", ["-readonly", "-batch"], ids=["read-only", "read-write"])
styles = pytest.mark.parametrize("style", STYLES)


def start(box, *command):
    return box.spawn(box.binary, "run", "--name", "work", "--", *command)


def ask(process, line):
    print(line, file=process.stdin, flush=True)
    return read_line(process.stdout)


def python(box):
    """A guest that answers each line with its value, or with the name of its error."""
    return start(box, "python3", "-uc", """if 1:
        import errno, os, sys
        from fcntl import *
        for line in sys.stdin:
            try:
                print(eval(line))
            except OSError as error:
                print(errno.errorcode[error.errno])
    """)


def wait_until(holds):
    deadline = time.monotonic() + HANG_GUARD
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def copies(box):
    return list(box.state.glob("sandboxes/work/data/f*"))


def test_a_lock_copies_nothing(box):
    box.write("f")
    script = f"""exec 9<f; flock 9; flock -n f true || echo held
                 exec 9<&-; flock -n f echo free; {WAIT}"""
    with start(box, "sh", "-c", script) as process:
        assert [read_line(process.stdout) for _ in range(3)] == ["held", "free", "ready"]
        assert not copies(box)


def test_shared_descriptors_exclude_each_other(user_box):
    user_box.write("f", "lock file")
    script = """for i in 1 2 3 4 5 6; do
                    for j in 1 2 3 4 5; do (flock 9; mkdir in; rmdir in; echo) 9<f; done &
                done 2>&1; wait"""
    assert guest(user_box, script) == "\n" * 30


@styles
def test_a_guest_respects_the_hosts_lock(box, style):
    with open(box.write("f", "old"), "r+") as hosts, python(box) as process:
        STYLES[style](hosts, fcntl.LOCK_EX)
        assert ask(process, f"{style}(f := open('f'), LOCK_SH | LOCK_NB)") == "EAGAIN"
        print(f"{style}(f, LOCK_SH) or f.read()", file=process.stdin, flush=True)
        print("new", file=hosts, end="", flush=True)
        STYLES[style](hosts, fcntl.LOCK_UN)
        assert read_line(process.stdout) == "new"


@styles
@pytest.mark.parametrize("stops_supervisor", [False, True])
def test_a_long_lock_becomes_a_snapshot(user_box, style, stops_supervisor):
    with open(user_box.write("f", "old"), "r+") as hosts, python(user_box) as process:
        assert ask(process, f"{style}(f := open('f'), LOCK_SH)") == "None"
        if stops_supervisor:
            supervisor, *_ = (pid for pid in descendants(process.pid)
                              if "supervisor" in os.readlink(f"/proc/{pid}/exe"))
            time.sleep(0.15)  # long enough for an alarm that is never put off to be spent
            os.kill(supervisor, signal.SIGSTOP)
        STYLES[style](hosts, fcntl.LOCK_EX)
        if stops_supervisor:
            os.kill(supervisor, signal.SIGCONT)  # its turn may have ended before the stop
        # Only on a very slow machine does the copy come after the host's turn.
        file = f"/proc/{ask(process, 'os.getpid()')}/fd/3"
        wait_until(lambda: "/data/f" in os.readlink(file))
        print("new", file=hosts, end="", flush=True)
        assert ask(process, "f.read()") == "old"
        process.communicate()
    assert guest(user_box, "cat f") == "new"


def test_a_file_too_large_to_copy_is_taken_away_when_it_changes(user_box):
    with open(user_box.write("f", "old"), "r+") as hosts, python(user_box) as process:
        hosts.truncate(2 << 30)
        assert ask(process, "flock(f := open('f'), LOCK_SH)") == "None"
        fcntl.flock(hosts, fcntl.LOCK_EX)
        assert ask(process, "os.pread(3, 3, 0)") == "b'old'"
        assert not copies(user_box)
        print("new", file=hosts, end="", flush=True)
        wait_until(lambda: ask(process, "os.pread(3, 3, 0)") == "EISDIR")


@styles
@pytest.mark.parametrize("host_goes_on", [False, True])
def test_a_copy_of_a_locked_file(user_box, style, host_goes_on):
    with open(user_box.write("f", "half"), "a") as hosts, python(user_box) as process:
        STYLES[style](hosts, fcntl.LOCK_EX)
        assert ask(process, f"{style}(f := open('f', 'r+'), LOCK_EX | LOCK_NB)") == "EAGAIN"
        if host_goes_on:
            print("and the rest", file=hosts, flush=True)
        STYLES[style](hosts, fcntl.LOCK_UN)
        assert ask(process, f"{style}(f, LOCK_EX)") == ("ENOLCK" if host_goes_on else "None")


def connect(box):
    connection = sqlite3.connect(box.project / "db", isolation_level=None, timeout=60)
    connection.execute("pragma synchronous = off")
    return contextlib.closing(connection)


def make_database(box, mode):
    host(box, f"""sqlite3 db "pragma journal_mode = {mode}; create table t(v, padding);
        insert into t select 100, zeroblob(900) from generate_series(1, {ROWS})" """)


@contextlib.contextmanager
def transfers(box):
    """The host moves amounts between far-apart rows, and must never wait in vain."""
    def work():
        with connect(box) as db:
            db.execute("pragma wal_autocheckpoint = 20")
            row = 0
            while not done.wait(0.0005):
                row = row % 500 + 1
                db.executescript(f"""begin immediate; update t set v = v + 1 where rowid = {row};
                    update t set v = v - 1 where rowid = {ROWS - row}; commit""")
                begun.set()
        ended.set()

    begun, done, ended = (threading.Event() for _ in range(3))
    thread = threading.Thread(target=work)
    thread.start()
    try:
        assert begun.wait(60)
        yield
    finally:
        done.set()
        thread.join()
    assert ended.is_set()


def sums(box, script):
    """The answers of a script that runs while the host changes the project."""
    command = ("sh", "-c", f"exec 2>&1; {script}")
    result = box.native(box.binary, "run", "--name", "work", "--", *command)
    return {line for line in result.stdout.splitlines() if "is locked" not in line}


@modes
@opens
def test_sums_are_right_while_the_host_writes(user_box, mode, how):
    make_database(user_box, mode)
    one = f"sqlite3 {how} -cmd '.timeout 60000' db"
    with transfers(user_box):
        assert sums(user_box, f"for i in $(seq 15); do {one} '{QUERY}'; done") == {SUM}
        assert sums(user_box, f"yes '{QUERY}' | head -n 100 | {one}") == {SUM}
    assert names(user_box) == []


@modes
def test_a_guest_cannot_starve_the_hosts_writer(user_box, mode):
    make_database(user_box, mode)
    with start(user_box, "sqlite3", "-readonly", "db") as process, connect(user_box) as db:
        assert ask(process, f"begin; {QUERY}") == SUM
        db.execute("update t set v = 0")
        db.execute("pragma wal_checkpoint(truncate)")
        assert ask(process, f"pragma shrink_memory; {QUERY}") == SUM


def test_a_read_only_connection_sees_later_commits(user_box):
    make_database(user_box, "delete")
    with start(user_box, "sqlite3", "-readonly", "db") as process, connect(user_box) as db:
        assert ask(process, QUERY) == SUM
        db.execute("begin")
        db.execute("update t set v = 0 where rowid = 1")
        assert ask(process, QUERY) == SUM
        db.execute("commit")
        assert ask(process, QUERY) == str(int(SUM) - 100)


@modes
@opens
@pytest.mark.parametrize("stays_connected", [False, True])
def test_a_database_that_was_only_read_follows_the_host(user_box, mode, how, stays_connected):
    make_database(user_box, mode)
    with connect(user_box) as db:
        for value in (1, 2, 3):
            if stays_connected:
                db.execute("select 1 from t").fetchall()
            host(user_box, f"sqlite3 db 'update t set v = {value} where rowid = 1'")
            assert sums(user_box, f"sqlite3 {how} db 'select v from t limit 1'") == {str(value)}


def test_reading_twice_leaves_an_idle_hosts_log_alone(user_box):
    make_database(user_box, "wal")
    with connect(user_box) as db:
        db.execute("update t set v = 1")
        for _ in range(2):
            assert sums(user_box, f"sqlite3 db '{QUERY}'") == {str(ROWS)}
        assert names(user_box) == []


def test_the_journal_of_a_crash_comes_with_the_copy(user_box):
    make_database(user_box, "delete")
    host(user_box, """sqlite3 db 'pragma cache_size = 5' begin 'update t set v = 0' \\
                      '.shell kill -9 $PPID' || test -s db-journal""")
    assert guest(user_box, f"sqlite3 db '{QUERY}'") == SUM + "\n"


KEEP_LOG = "sqlite3 db '.dbconfig no_ckpt_on_close on' 'update t set v = 0 where rowid = 1' >&2"


def test_a_guests_log_keeps_its_main_file(user_box):
    make_database(user_box, "wal")
    guest(user_box, KEEP_LOG)
    host(user_box, "sqlite3 db 'delete from t where rowid > 1; vacuum'")
    assert names(user_box) == ["A db-wal"]
    assert "database" in stopped(user_box, "--force")
    assert guest(user_box, f"sqlite3 db '{QUERY}'") == f"{int(SUM) - 100}\n"


def test_a_guests_main_file_does_not_meet_the_hosts_log(user_box):
    make_database(user_box, "wal")
    guest(user_box, "sqlite3 db 'update t set v = 1'")
    host(user_box, KEEP_LOG)
    assert "database" in stopped(user_box, "--force")
    assert guest(user_box, f"ls; sqlite3 db '{QUERY}'") == f"db\n{ROWS}\n"


def test_a_log_is_applied_to_its_own_main_file(user_box):
    make_database(user_box, "wal")
    guest(user_box, KEEP_LOG)
    apply(user_box)
    assert host(user_box, f"sqlite3 db '{QUERY}'") == f"{int(SUM) - 100}\n"


def test_a_log_and_its_main_file_stay_together_when_other_work_is_applied(user_box):
    make_database(user_box, "wal")
    guest(user_box, f"{KEEP_LOG}; touch other")
    apply(user_box, "other")
    host(user_box, "sqlite3 db 'delete from t where rowid > 1; vacuum'")
    assert guest(user_box, f"sqlite3 db '{QUERY}'") == f"{int(SUM) - 100}\n"


@pytest.mark.parametrize("command", ["apply", "revert"])
def test_a_main_file_is_not_taken_without_its_log(user_box, command):
    make_database(user_box, "wal")
    guest(user_box, f"sqlite3 db 'update t set v = 1'; {KEEP_LOG}")
    result = user_box.cordon(command, "work", "db")
    assert result.returncode != 0 and "'db' and 'db-wal'" in result.stderr
    assert names(user_box) == ["M db", "A db-wal"]


def test_sync_leaves_a_log_with_its_main_file(user_box):
    make_database(user_box, "wal")
    guest(user_box, KEEP_LOG)
    host(user_box, "sqlite3 db 'delete from t where rowid > 1; vacuum'")
    user_box.cordon("sync", "work")
    assert guest(user_box, f"sqlite3 db '{QUERY}'") == f"{int(SUM) - 100}\n"
