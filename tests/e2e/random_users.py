"""Usage: random_users.py SEED EPISODES [OPERATION_TO_LEAVE_OUT...]

Run as root in an empty directory. Each episode is a child that changes its credentials and the
files there at random, tries accesses and signals, and at last starts a set-id program. All results
are printed, so that a run in a sandbox can be compared with one on Linux.
"""

import ctypes
import errno
import os
import random
import shutil
import signal
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
IDS = (0, 0, 1000, 1001, 65534)
NAMES = ("a", "b", "d", "d/a", "d/b", "d/e", "d/e/a", "s", "s/a", "s/b")
# CAP_CHOWN to CAP_SETPCAP. Root has these on any host that can run this.
CAPABILITIES = 0x1FF
CAP_VERSION, AT_FDCWD, AT_EACCESS = 0x20080522, -100, 0x200
PR_SET_KEEPCAPS, PR_CAPBSET_DROP, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS = 8, 24, 28, 38
PR_GET_SECUREBITS, PR_CAP_AMBIENT, AMBIENT_RAISE, AMBIENT_CLEAR_ALL = 27, 47, 2, 4


def call(name, *arguments):
    result = getattr(libc, name)(*arguments)
    if result == -1:
        raise OSError(ctypes.get_errno(), name)
    return result


def prctl(*arguments):
    return call("prctl", *(ctypes.c_ulong(each) for each in (*arguments, 0, 0, 0, 0)[:5]))


def capget():
    sets = (ctypes.c_uint32 * 6)()
    call("capget", (ctypes.c_uint32 * 2)(CAP_VERSION, 0), sets)
    return [each & CAPABILITIES for each in sets[:3]]


def capset(*sets):
    call("capset", (ctypes.c_uint32 * 2)(CAP_VERSION, 0), (ctypes.c_uint32 * 6)(*sets))


def some_bits(chance):
    return sum(1 << bit for bit in range(9) if random.random() < chance)


def narrowed_capabilities():
    permitted = capget()[1] & some_bits(0.9) if random.random() < 0.9 else some_bits(0.5)
    return permitted & some_bits(0.7), permitted, some_bits(0.3)


def ids(count):
    return [random.choice((*IDS, -1, -1)) for _ in range(count)]


def name():
    return random.choice(NAMES)


def mode():
    return random.randrange(0o10000) | random.choice((0, 0o111, 0o555, 0o777))


def describe(path):
    status = os.lstat(path)
    return stat.filemode(status.st_mode), status.st_uid, status.st_gid


def opened(path, flags, bits=0):
    os.close(os.open(path, flags, bits))


def from_libc(function, count):
    return lambda *arguments: call(function, *arguments), lambda: ids(count)


# Each operation has a function, and one that draws its arguments.
ON_CREDENTIALS = {
    **{f"set{form}{kind}": from_libc(f"set{form}{kind}", count) for kind in ("uid", "gid")
       for form, count in (("", 1), ("e", 1), ("re", 2), ("res", 3), ("fs", 1))},
    "setgroups": (os.setgroups, lambda: [random.sample(IDS, random.randrange(4))]),
    "capset": (capset, narrowed_capabilities),
    "prctl": (prctl, lambda: random.choice((
        (PR_SET_KEEPCAPS, random.randrange(3)), (PR_CAPBSET_DROP, random.randrange(9)),
        (PR_SET_SECUREBITS, some_bits(0.2) & 0xFF), (PR_SET_NO_NEW_PRIVS, 1)))),
    "ambient": (prctl, lambda: (PR_CAP_AMBIENT, AMBIENT_RAISE, random.randrange(9))),
}
ON_FILES = {
    "create": (opened, lambda: (name(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode())),
    "open": (opened, lambda: (name(), random.choice((
        os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_NOATIME)))),
    "mkdir": (os.mkdir, lambda: (random.choice(("d", "d/e", "s")), mode())),
    "chmod": (os.chmod, lambda: (name(), mode())),
    "chown": (os.chown, lambda: (name(), *ids(2))),
    "access": (lambda path, *rest: call("faccessat", AT_FDCWD, path.encode(), *rest),
               lambda: (name(), random.randrange(8), random.choice((0, AT_EACCESS)))),
    "stat": (describe, lambda: [name()]),
    "list": (lambda path: sorted(os.listdir(path)), lambda: [name()]),
    "truncate": (os.truncate, lambda: (name(), 0)),
    "utime": (os.utime, lambda: (name(), random.choice((None, (1, 1))))),
    "unlink": (os.unlink, lambda: [name()]),
    "rmdir": (os.rmdir, lambda: [name()]),
    "rename": (os.rename, lambda: (random.choice(NAMES[3:5]), random.choice(("a", "b", "s/a")))),
    "link": (os.link, lambda: (name(), random.choice(("b", "d/b", "s/b")))),
}


def status_lines(text):
    fields = dict(line.split(":", 1) for line in text.splitlines())
    return [*(fields[key].split() for key in ("Uid", "Gid", "Groups", "NoNewPrivs")),
            *(int(fields["Cap" + key], 16) & CAPABILITIES
              for key in ("Inh", "Prm", "Eff", "Bnd", "Amb"))]


def credentials():
    with open("/proc/self/status") as file:
        return (os.getuid(), os.geteuid(), os.getgid(), os.getegid(), os.getresuid(),
                os.getresgid(), os.getgroups(), capget(), prctl(PR_GET_SECUREBITS),
                status_lines(file.read()))


def attempt(label, function, arguments):
    try:
        result = function(*arguments)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(label, *arguments, "=", result)


def start_program():
    # Since Linux 6.17, mixed ids no longer count as a change of ids, which clears the ambient set.
    if len({*os.getresuid()}) > 1 or len({*os.getresgid(), libc.setfsgid(-1)}) > 1:
        return "not tried"
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.dup2(writer, 1)
            os.execv("program", ["cat", "/proc/self/status"])
        except OSError as error:
            os._exit(error.errno)
    os.close(writer)
    with open(reader) as output:
        text = output.read()
    status = os.waitstatus_to_exitcode(os.wait()[1])
    return errno.errorcode[status] if status else status_lines(text)


def signal_through_pidfd(pid):
    pidfd = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(pidfd, 0)
    finally:
        os.close(pidfd)


def episode(sleepers, on_files):
    os.setgroups([])
    os.umask(random.choice((0, 0o022, 0o077)))
    os.chown("program", *ids(2))
    os.chmod("program", mode())
    for _ in range(8):
        for _ in range(8):
            label = random.choice(list(on_files))
            attempt(label, on_files[label][0], on_files[label][1]())
        for send in (lambda pid: os.kill(pid, 0), signal_through_pidfd):
            attempt("signal", lambda index, send=send: send(sleepers[index]),
                    [random.randrange(len(sleepers))])
        attempt("exec", start_program, [])
        label = random.choice(list(ON_CREDENTIALS))
        attempt(label, ON_CREDENTIALS[label][0], ON_CREDENTIALS[label][1]())
        print(credentials())


def start_sleeper(user_ids):
    """It ends when this process does, since it waits for the end of a pipe."""
    (ready, says_ready), (waits, lifeline) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.read(ready, 1)
        return pid
    os.close(lifeline)
    os.setresuid(*user_ids)
    os.write(says_ready, b"x")
    os.read(waits, 1)
    os._exit(0)


def main(seed, episodes, *left_out):
    sys.stdout.reconfigure(line_buffering=True)
    os.chmod(".", 0o777)
    shutil.copy("/bin/cat", "program")
    sleepers = [start_sleeper(each) for each in ((0, 0, 0), (1000, 1001, 65534), (1001, 0, 1001))]
    on_files = {label: each for label, each in ON_FILES.items() if label not in left_out}
    for number in range(int(episodes)):
        if (child := os.fork()) == 0:
            random.seed(f"{seed} {number}")
            episode(sleepers, on_files)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        for path in NAMES:
            attempt("end", describe, [path])


if __name__ == "__main__":
    main(*sys.argv[1:])
