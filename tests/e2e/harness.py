"""Runs the real cordon in a throw-away project, and checks that the project stays untouched."""

import contextlib
import dataclasses
import hashlib
import os
import re
import select
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

from processes import print_threads

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / os.environ.get("CORDON_BUILD", "build")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
NOBODY = 65534

# Seconds. Only a hang reaches this; no test measures time.
HANG_GUARD = int(os.environ.get("HANG_GUARD", 120))

# tests/vm/suite turns the JIT off, since the emulator cannot run it reliably.
JVM_MODE = os.environ.get("JVM_MODE", "-Xmixed")

# A script that says that it runs, and then waits for a line of input.
WAIT = "echo ready; read -r line"


@dataclasses.dataclass(frozen=True)
class Identity:
    """Who starts cordon. `contained` puts it behind tests/e2e/container.c."""

    name: str
    uid: int
    gid: int
    contained: bool = False

    def assume(self):
        """Runs in the child, between fork and exec."""
        os.umask(0o022)
        # Under nohup or in a background job, some are ignored, and cordon would keep them so.
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        if os.geteuid() == self.uid:
            return
        # A shell's pipes belong to its user, who can therefore reopen them as /dev/stdout.
        for fd in range(3):
            status = os.fstat(fd)
            if stat.S_ISFIFO(status.st_mode):
                os.fchown(fd, self.uid, self.gid)
        os.setgroups([])
        os.setgid(self.gid)
        os.setuid(self.uid)


_ORDINARY = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
ROOT = Identity("root", 0, 0)
USER = Identity("user", *_ORDINARY)
CONTAINER = Identity("container", *_ORDINARY, contained=True)
IDENTITIES = (ROOT, USER, CONTAINER)


def walk(top):
    """Yields `top` and everything under it, following no link."""
    yield top
    with contextlib.suppress(FileNotFoundError):  # a running sandbox's files come and go
        if stat.S_ISDIR(top.lstat().st_mode) and os.access(top, os.R_OK | os.X_OK):
            for child in top.iterdir():
                yield from walk(child)


def _describe(path):
    status = path.lstat()
    fields = ("mode", "uid", "gid", "ino", "nlink", "size", "mtime_ns", "ctime_ns")
    facts = {field: getattr(status, "st_" + field) for field in fields}
    if stat.S_ISLNK(status.st_mode):
        facts["link"] = os.readlink(path)
    elif os.access(path, os.R_OK):
        facts["xattrs"] = {name: os.getxattr(path, name) for name in os.listxattr(path)}
        if stat.S_ISREG(status.st_mode):
            facts["content"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return facts


def snapshot(top):
    """All that can be observed of a tree, except access times, which reading changes."""
    return {str(path.relative_to(top)): _describe(path) for path in walk(top)}


def remove_tree(top):
    """With the system's tools, which also manage paths longer than PATH_MAX."""
    subprocess.run(["chmod", "-R", "u+rwx", top], check=True)
    subprocess.run(["rm", "-rf", top], check=True)


def public_directory(parent=None):
    """pytest's own temporary directories are closed to other users."""
    path = Path(tempfile.mkdtemp(prefix="cordon-test-", dir=parent)).resolve()
    path.chmod(0o755)
    return path


# Where a supervisor that is built with ThreadSanitizer writes its reports.
RACE_LOG = "libexec/cordon-supervisor.log"


def install_build():
    """A copy of the build that every user can run, wherever the checkout lies."""
    os.umask(0o022)
    top = public_directory()
    shutil.copy(BUILD / "cordon", top)
    shutil.copytree(BUILD / "tests/bin", top / "tests")
    for part in ("libexec", "agents"):
        if (BUILD / part).exists():
            shutil.copytree(BUILD / part, top / part)
    if supervisor := os.environ.get("CORDON_SUPERVISOR"):
        shutil.copy(supervisor, top / "libexec")
    for path in walk(top):
        path.chmod(0o755)
    if supervisor:
        (top / RACE_LOG).touch()
        (top / RACE_LOG).chmod(0o666)
    return top


def read_line(stream):
    """One line from a pipe of Box.start(), without its newline."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], HANG_GUARD)[0], f"no line came, only {line!r}"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"the stream ended after {line!r}"
        line += byte
    return line[:-1].decode()


def one_line(result, status):
    """The standard error of a finished command, which must be one line of cordon's."""
    assert result.returncode == status, result.stderr
    assert re.fullmatch(r"cordon: [^\n]+\n", result.stderr), result.stderr
    return result.stderr


def growing_timeouts():
    """Values for --timeout. A test takes the next until its guest got ready in time."""
    for power in range(9):
        yield f"{200 << power}ms"
    raise AssertionError("the guest never got ready")


def sandboxes(box):
    return sorted([*box.state.glob("sandboxes/*"), *box.state.glob("transient/*")])


class Box:
    """A project, a home and a state directory under `root`, all owned by one identity.

    Tests may point `project`, `home` and `state` elsewhere under `root`, and edit `env` and
    `run_options`, which every run() gets.
    """

    def __init__(self, identity, installed, parent=None):
        self.identity = identity
        self.binary = installed / "cordon"
        self.programs = installed / "tests"
        self.root = public_directory(parent)
        self.project = self.root / "project"
        self.home = self.root / "home"
        self.state = self.root / "state"
        self.env = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8"}
        for switch in ("CORDON_TEST_METACOPIES", "CORDON_TEST_FREEZE"):
            if switch in os.environ:
                self.env[switch] = "1"
        self.run_options = []
        self.project.mkdir()
        self.home.mkdir()
        self._expected = None

    def remove(self):
        remove_tree(self.root)

    def write(self, path, content="", mode=0o644):
        """Makes a host file and its parents. A relative path lies in the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def install(self, name):
        """Copies one of the test programs into the project; returns the command that runs it."""
        shutil.copy(self.programs / name, self.project)
        return "./" + name

    def expect_project_as_it_is(self):
        """For a test that edits the project on the host while a sandbox runs."""
        self._hand_over()
        self._expected = snapshot(self.project)

    def assert_project_untouched(self):
        now, before = snapshot(self.project), self._expected
        changed = sorted(path for path in {*now, *before} if now.get(path) != before.get(path))
        assert not changed, f"the host's project changed: {changed[:20]}"

    def _hand_over(self):
        for path in walk(self.root):
            with contextlib.suppress(FileNotFoundError):
                if path.lstat().st_uid == os.geteuid() != self.identity.uid:
                    os.chown(path, self.identity.uid, self.identity.gid, follow_symlinks=False)

    @contextlib.contextmanager
    def spawn(self, *command, env=None, cwd=None, preexec_fn=None, **popen):
        """Any host command under this identity, as a Popen with three text pipes by default.

        In `env`, None removes a variable. `preexec_fn` runs after the change of user.
        """
        def prepare():
            self.identity.assume()
            if preexec_fn:
                preexec_fn()

        self._hand_over()
        prefix = [self.programs / "container"] if self.identity.contained else []
        places = {"HOME": self.home, "CORDON_STATE_DIR": self.state}
        variables = {**places, **self.env, **(env or {})}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            [str(word) for word in (*prefix, *command)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd or self.project,
            preexec_fn=prepare,
            **{**pipes, "errors": "backslashreplace", "start_new_session": True, **popen},
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextlib.contextmanager
    def start(self, *arguments, **popen):
        """`cordon ARGUMENTS` as a Popen. Leaving the block kills it and checks the project."""
        self.expect_project_as_it_is()
        with self.spawn(self.binary, *arguments, **popen) as process:
            yield process
        self.assert_project_untouched()

    def native(self, *command, input="", timeout=HANG_GUARD, **popen):
        """Runs a command to its end with no sandbox."""
        with self.spawn(*command, **popen) as process:
            return _finish(process, input, timeout)

    def cordon(self, *arguments, input="", timeout=HANG_GUARD, **popen):
        """Runs `cordon ARGUMENTS` to its end, and returns a CompletedProcess."""
        with self.start(*arguments, **popen) as process:
            return _finish(process, input, timeout)

    def run(self, *command, options=(), **keywords):
        """`cordon run OPTIONS -- COMMAND`, whatever its exit status."""
        return self.cordon("run", *self.run_options, *options, "--", *command, **keywords)

    def output(self, *command, **keywords):
        """As run(), but the command must succeed; returns its standard output."""
        result = self.run(*command, **keywords)
        assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
        return result.stdout

    def sh(self, script, **keywords):
        """The output of a script that runs inside, under `bash -e -o pipefail`."""
        return self.output("bash", "-e", "-o", "pipefail", "-c", script, **keywords)


def _finish(process, text, timeout):
    try:
        stdout, stderr = process.communicate(text if process.stdin else None, timeout)
    except subprocess.TimeoutExpired as hang:
        # A rare hang may not come again, and the caller is about to kill the evidence.
        print(f"output so far: {hang.stdout!r}\nerrors so far: {hang.stderr!r}")
        print_threads(process.pid)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
