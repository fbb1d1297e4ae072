"""--root, and changes of user in a sandbox that root has started."""

import os
import re
import stat
import subprocess
from pathlib import Path

import pytest

import harness
from processes import descendants
from test_toolchains import need

ROOT = ("--root",)
NAMED = ("--name", "kept")
AS_DAEMON = "setpriv --reuid 1 --regid 1 --clear-groups"

PRELUDE = """
import ctypes, errno, os, signal, socket, struct, sys, threading
libc = ctypes.CDLL(None, use_errno=True)
def become(uid):
    os.setgroups([])
    os.setgid(uid + 1)
    os.setuid(uid)
def outcome(function, *arguments):
    try:
        function(*arguments)
        return "allowed"
    except OSError as error:
        return errno.errorcode[error.errno]
def as_user(uid, function):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        become(uid)
        function()
        sys.stdout.flush()
        os._exit(0)
    return child
def ids_of(credentials):
    return struct.unpack("iII", credentials)[1:]
def peer(connection):
    return ids_of(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
"""


def python(box, script, options=()):
    """Runs as root: with --root for a user, and with no option for root."""
    option = ROOT if box.identity.uid else ()
    output = box.output("python3", "-Sc", PRELUDE + script, options=(*option, *options))
    return output.splitlines()


def test_the_guest_is_root_and_owns_the_project(box):
    box.write("file")
    script = """id -u; id -g; echo $USER; stat -c %u:%g . file ~ /usr
                touch /usr/new; stat -c %u /usr/new"""
    assert box.sh(script, options=ROOT).split() == ["0", "0", "root", *["0:0"] * 4, "0"]


@pytest.mark.parametrize("options, expected", [
    ([], "/usr/bin:/sbin"), (ROOT, "/usr/bin:/sbin:/usr/local/sbin:/usr/sbin"),
    ([*ROOT, "-e", "PATH=/usr/bin"], "/usr/bin")])
def test_roots_programs_are_in_the_path(user_box, options, expected):
    found = user_box.output("printenv", "PATH", options=options, env={"PATH": "/usr/bin:/sbin"})
    assert found == expected + "\n"


def test_git_trusts_the_project(user_box):
    need("git")
    user_box.native("git", "init", "-q")
    assert user_box.output("git", "status", "-s", options=ROOT) == ""


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEQUENCES", 1))))
def test_random_changes_give_what_real_root_gets(box, seed):
    if os.geteuid() != 0:
        pytest.skip("only root can show what root gets on Linux")
    if (os.statvfs(box.root).f_flag & os.ST_NOSUID
            or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()):
        pytest.skip("set-id programs do not work here, so Linux has nothing to show")
    script = box.write("random_users.py", (Path(__file__).parent / "random_users.py").read_text())
    protects_links = Path("/proc/sys/fs/protected_hardlinks").read_text() == "1\n"
    words = [f"{box.identity.name}{seed}", "60", *([] if protects_links else ["link"])]
    # The set-id programs lie where no other user of the host can reach them.
    closed = harness.public_directory()
    closed.chmod(0o700)
    try:
        (closed / "here").mkdir()
        expected = subprocess.check_output(["python3", "-S", script, *words], cwd=closed / "here",
                                           env=box.env, text=True)
    finally:
        harness.remove_tree(closed)
    got = box.sh(f"mkdir here; cd here; python3 -S ../{script.name} {' '.join(words)}",
                 options=ROOT if box.identity.uid else ())
    assert "EACCES" in expected and "EPERM" in expected
    pairs = zip(got.splitlines(), expected.splitlines(), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        assert ours == theirs, "\n".join(expected.splitlines()[max(number - 14, 0):number])


def test_owners_and_modes_last_with_the_option_and_without(box):
    operator = box.identity.uid
    box.write("old")
    box.sh(f"""touch plain mine /etc/system; chown {operator} mine; chown 7:8 old; chmod 4750 old
               mkdir /var/lib/service; chown 9 /var/lib/service""", options=(*NAMED, *ROOT))
    show = "stat -c %u:%a plain mine old /etc/system /var/lib/service"
    others = [f"{operator}:644", "7:4750", "0:644", "9:755"]
    assert box.sh(show, options=(*NAMED, *ROOT)).split() == ["0:644", *others]
    assert box.sh(show + "; echo >>plain", options=NAMED).split() == [f"{operator}:644", *others]


def test_apply_carries_no_owner_set_id_bit_or_system_file(box):
    box.write("old", mode=0o755)
    box.write("given")
    box.sh("""echo >>old; mkdir directory; cp /bin/true new; echo >/etc/cordon-test-file
              chown 7:8 old new given directory; chmod 6755 old new directory""",
           options=(*NAMED, *ROOT))
    assert box.native(box.binary, "apply", "kept").returncode == 0
    for name in ("old", "new", "given", "directory"):
        status = (box.project / name).stat()
        assert (status.st_uid, status.st_gid) == (box.identity.uid, box.identity.gid)
        assert not status.st_mode & (stat.S_ISUID | stat.S_ISGID)
    assert (box.project / "old").read_text() == "\n"
    assert not os.path.lexists("/etc/cordon-test-file")


def test_no_real_id_or_capability_changes(box):
    script = f"""cp /bin/bash .; chown 5:5 bash; chmod 6755 bash
                 {AS_DAEMON} ./bash -pc 'echo $EUID; read'
              """
    with box.start("run", *ROOT, "--", "sh", "-c", script) as run:
        assert harness.read_line(run.stdout) == "5"
        text = Path(f"/proc/{descendants(run.pid)[-1]}/status").read_text()
        run.communicate("\n", harness.HANG_GUARD)
    status = dict(line.split(":", 1) for line in text.splitlines())
    assert status["Name"].strip() == "bash"
    assert status["Uid"].split() == [str(box.identity.uid)] * 4
    assert status["Gid"].split() == [str(box.identity.gid)] * 4
    assert {int(status["Cap" + name], 16) for name in ("Inh", "Prm", "Eff", "Amb")} == {0}
    assert int(status["NoNewPrivs"]) == 1


def test_a_set_id_program_ignores_the_callers_libraries(box):
    show = f"{AS_DAEMON} env LD_LIBRARY_PATH=/x ./env printenv LD_LIBRARY_PATH || echo unset"
    script = f"cp /usr/bin/env .; {show}; chmod u+s env; {show}"
    assert box.sh(script, options=ROOT).split() == ["/x", "unset"]


def test_withheld_files_stay_withheld(box):
    box.write(".env", "KEY=secret\n")
    box.write("denied", "secret\n")
    script = """for name in .env denied; do chown 0 $name; chmod 644 $name; mv $name moved
                cat moved || echo refused; done"""
    assert box.sh(script, options=(*ROOT, "--deny-read", "denied")).split() == ["refused"] * 2


def test_the_shadow_files_are_stand_ins(box):
    if not os.path.exists("/etc/shadow"):
        pytest.skip("the host has no /etc/shadow")
    names = [line.split(":")[0] for line in Path("/etc/passwd").read_text().splitlines()]
    assert box.sh("cat /etc/shadow", options=ROOT).split() == [f"{name}:*:::::::" for name in names]
    assert box.run("sh", "-c", f"{AS_DAEMON} cat /etc/shadow", options=ROOT).returncode == 1
    assert box.run("cat", "/etc/shadow").returncode == 1
    denied = (*ROOT, "--deny-read", "/etc/shadow")
    assert box.run("cat", "/etc/shadow", options=denied).returncode == 1


def test_an_account_can_be_added_and_used(user_box):
    need("su", "setpriv")
    user_box.env["PATH"] += ":/usr/sbin"
    user_box.sh("useradd -m -u 4242 newcomer", options=(*NAMED, *ROOT))
    script = "su - newcomer -c 'id -u; touch own; pwd'"
    assert user_box.sh(script, options=(*NAMED, *ROOT)) == "4242\n/home/newcomer\n"


def test_debconf_knows_the_hosts_questions_and_none_of_its_answers(user_box):
    need("debconf-communicate")
    script = """grep -c ^Value: /var/cache/debconf/config.dat || true
                echo GET debconf/priority | debconf-communicate"""
    assert user_box.sh(script, options=ROOT) == "0\n0 high\n"


def test_su_works_for_root_with_no_option(box):
    need("su")
    if box.identity.uid != 0:
        pytest.skip("only root needs no option")
    assert box.output("su", "-s", "/bin/sh", "daemon", "-c", "id -un") == "daemon\n"


def test_a_services_directory_can_be_removed_and_made_again(user_box):
    need("dpkg")
    user_box.sh("rmdir /var/log/apt /var/cache/apt; mkdir /var/cache/apt; touch /var/cache/apt/x",
                options=(*NAMED, *ROOT))
    for options in (NAMED, (*NAMED, *ROOT)):
        assert user_box.sh("test ! -e /var/log/apt; ls /var/cache/apt", options=options) == "x\n"


def test_the_cache_does_not_answer_for_another_user(box):
    box.write("closed/file").parent.chmod(0o700)
    box.write("open", mode=0o644)
    assert python(box, """
def look():
    print(*{(outcome(os.stat, "closed/file"), os.access("open", os.W_OK, effective_ids=True))
            for _ in range(300)})
look(); os.seteuid(5); look(); os.seteuid(0); look(); become(5); look()
""") == ["('allowed', True)", "('EACCES', False)"] * 2


def test_files_that_were_opened_ahead_do_not_pass_to_another_user(box):
    for number in range(200):
        box.write(f"many/{number}", mode=0o600)
    assert python(box, """
names = ["many/" + name for name in os.listdir("many")]
read = lambda name: os.close(os.open(name, os.O_RDONLY))
print(*{outcome(read, name) for name in names[:100]})
become(5)
print(*{outcome(read, name) for name in names[100:]})
""") == ["allowed", "EACCES"]


def test_each_thread_has_its_own_ids(box):
    assert python(box, """
def alone():
    libc.setfsuid(7)
    open("/tmp/file", "w").close()
thread = threading.Thread(target=alone); thread.start(); thread.join()
print(os.stat("/tmp/file").st_uid, libc.setfsuid(-1))
go = threading.Event()
thread = threading.Thread(target=lambda: go.wait() and print(os.getuid())); thread.start()
become(5); go.set()
""") == ["7 0", "5"]


def test_ids_are_right_under_the_strict_profile(box):
    script = "print(os.getuid()); become(5); print(os.getuid(), os.getegid())"
    assert python(box, script, ("--syscalls", "strict")) == ["0", "5 6"]


def test_ids_are_right_behind_a_guests_own_filter(box):
    assert python(box, """
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
assert libc.prctl(22, 2, struct.pack("HP", 1, ctypes.addressof(allow)), 0, 0) == 0
become(5)
print(os.getuid(), os.getegid(), flush=True)
os.execvp("id", ["id", "-u"])
""") == ["5 6", "5"]


def test_a_trace_shows_a_change_of_user_once(box):
    script = "import os; os.seteuid(5); os.geteuid()"
    traced = box.cordon("trace", *ROOT, "--", "python3", "-Sc", script)
    calls = re.findall(r"\b(setresuid\(.*|geteuid\(.*) \[", traced.stderr)
    assert [call for call in calls if call.startswith("set")] == ["setresuid(-1, 5, -1) = 0"]
    assert calls[-1] == "geteuid() = 5"


def test_a_signal_to_a_group_spares_other_users(box):
    assert python(box, """
signal.signal(signal.SIGUSR1, lambda *_: print("got", os.getuid()))
def send():
    print(outcome(os.kill, os.getppid(), signal.SIGUSR1))
    os.kill(0, signal.SIGUSR1)
os.waitpid(as_user(5, send), 0)
print(os.stat("/proc/self").st_uid)
""") == ["EPERM", "got 5", "0"]


def test_peers_see_each_others_ids(box):
    assert python(box, """
server = socket.socket(socket.AF_UNIX); server.bind("/tmp/server"); server.listen()
mailbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); mailbox.bind("\\0mailbox")
mailbox.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
def visit():
    client = socket.socket(socket.AF_UNIX)
    print(result := outcome(client.connect, "/tmp/server"))
    if result == "allowed":
        print(peer(client), peer(socket.socketpair()[0]))
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", "\\0mailbox")
os.waitpid(as_user(5, visit), 0)
os.chmod("/tmp/server", 0o777)
os.waitpid(as_user(5, visit), 0)
print(peer(server.accept()[0]), ids_of(mailbox.recvmsg(1, 64)[1][0][2]),
      peer(socket.socketpair()[0]))
""") == ["EACCES", "allowed", "(0, 0) (5, 6)", "(5, 6) (5, 6) (0, 0)"]


def test_system_v_objects_have_owners(box):
    assert python(box, """
def checked(function, *arguments):
    return "allowed" if function(*arguments) >= 0 else errno.errorcode[ctypes.get_errno()]
os.waitpid(as_user(5, lambda: libc.msgget(77, 0o1604)), 0)
queue = libc.msgget(77, 0)
def use():
    print(checked(libc.msgget, 77, 0o400), checked(libc.msgget, 77, 0o200),
          checked(libc.msgctl, queue, 0, None))
os.waitpid(as_user(7, use), 0)
os.waitpid(as_user(5, use), 0)
""") == ["allowed EACCES EPERM", "allowed allowed allowed"]


def test_another_user_can_use_its_own_terminal(box):
    assert python(box, """
become(5)
print(outcome(os.open, os.ttyname(os.openpty()[1]), os.O_RDWR | os.O_NOCTTY))
""") == ["allowed"]


def test_the_sets_of_credentials_are_capped(user_box):
    assert python(user_box, """
groups = (ctypes.c_uint32 * 65536)()
for first in range(1000):
    groups[0] = first
    if libc.setgroups(len(groups), groups) < 0:
        break
print(first, errno.errorcode[ctypes.get_errno()], len(os.getgroups()))
""") == ["63 ENOMEM 65536"]
