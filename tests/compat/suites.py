"""What compare.py runs. A suite maps the name of each of its checks to a Result."""

import http.client
import re
import shutil
import subprocess
import time
import typing
from xml.etree import ElementTree

import harness

WORK = harness.REPOSITORY / "tests/compat/work"
TIME_LIMIT = 900


class Result(typing.NamedTuple):
    passed: bool
    output: str = ""  # must be the same on both sides
    detail: str = ""


class Side:
    """A throw-away project, in which commands run either natively or under cordon."""

    def __init__(self, box, sandboxed):
        self.box = box
        self.sandboxed = sandboxed

    def command(self, *words, options=()):
        prefix = (self.box.binary, "run", "--rm", "-q", *options, "--") if self.sandboxed else ()
        return (*prefix, *words)

    def run(self, *words, timeout=TIME_LIMIT):
        return self.box.native(*self.command(*words), timeout=timeout, stdin=subprocess.DEVNULL)


class Suite:
    def fetch(self):
        """Runs first, while there still is a network."""


class Python(Suite):
    """One module of CPython's own tests."""

    def __init__(self, module):
        self.name = f"python/{module}"
        self.module = module

    def run(self, side):
        # New kernels have no UDP-Lite, and its tests then take the module's whole report along.
        tests = f"python3 -m test --timeout 600 --tempdir . --ignore '*UDPLITE*' test_{self.module}"
        if self.module == "socketserver":
            tests += " --use network"  # it needs only the loopback
        result = side.run("sh", "-c", f"/usr/bin/{tests} --junit-xml $PWD/xml >&2; cat xml")
        if not result.stdout:
            return {}
        return {
            case.get("name"): self.result_of(case)
            for case in ElementTree.fromstring(result.stdout).iter("testcase")
        }

    @staticmethod
    def result_of(case):
        faults = [part for part in case if part.tag in ("error", "failure", "skipped")]
        return Result(not faults, detail="".join(f"{part.tag}: {part.text}" for part in faults))


class Go(Suite):
    """The tests of one package of Go's standard library."""

    def __init__(self, package):
        self.name = f"go/{package}"
        self.package = package
        self.program = harness.BUILD / "compat/go" / package.replace("/", "-")

    def fetch(self):
        if shutil.which("go") and not self.program.exists():
            subprocess.run(["go", "test", "-c", "-vet=off", "-o", self.program, self.package])

    def run(self, side):
        if not self.program.exists():
            return {}
        shutil.copy(self.program, side.box.project / "tests")
        # The tests look at their own sources, and some of them write there.
        script = f'cp -rL "$(go env GOROOT)/src/{self.package}" source; cd source; "$PWD"/../tests'
        output = side.run("sh", "-c", script + " -test.v -test.short -test.timeout 5m 2>&1").stdout
        return {
            name: Result(verdict == "PASS", detail=self.log_of(name, output))
            for verdict, name in re.findall(r"^--- (\w+): (\S+)", output, re.MULTILINE)
        }

    @staticmethod
    def log_of(name, output):
        return "".join(re.findall(rf"^=== \w+ +{name}\b.*\n((?: .*\n)*)", output, re.MULTILINE))


class Stress(Suite):
    """stress-ng's stressors of one kind, each for a second, checking its own results."""

    def __init__(self, kind, stressors):
        self.name = f"stress/{kind}"
        self.stressors = stressors.split()

    def run(self, side):
        return {stressor: self.result_of(side, stressor) for stressor in self.stressors}

    @staticmethod
    def result_of(side, stressor):
        bounds = [f"--{option}={value}" for option, value in STRESS_BOUNDS.items()]
        try:
            result = side.run("stress-ng", "--verify", "--timeout=1", "--no-oom-adjust",
                              f"--{stressor}=1", *bounds, timeout=60)
        except subprocess.TimeoutExpired:
            return Result(False, detail="it did not end")
        text = result.stdout + result.stderr
        return Result(result.returncode == 0 and not re.search("skip|fail:", text), detail=text)


class Work(Suite):
    """A script of tests/compat/work, which must print the same on both sides."""

    def __init__(self, script):
        self.name = f"work/{script.stem}"
        self.script = script

    def run(self, side):
        shutil.copy(self.script, side.box.project / "script")
        result = side.run("./script")
        failed = result.returncode != 0
        return {"script": Result(not failed, result.stdout, result.stderr if failed else "")}


class Vite(Work):
    PORT = 5173
    PACKAGES = harness.BUILD / "compat/vite"

    def fetch(self):
        if (self.PACKAGES / "package-lock.json").exists() or not shutil.which("npm"):
            return
        self.PACKAGES.mkdir(parents=True, exist_ok=True)
        # With addresses in the lock file, npm needs no registry to find packages in its cache.
        subprocess.run(["npm", "install", "--prefix=.", "--cache=npm-cache", "--silent",
                        "--omit-lockfile-registry-resolved=false", "vite@6"], cwd=self.PACKAGES)

    def run(self, side):
        if not self.PACKAGES.exists():
            return {}
        shutil.copytree(self.PACKAGES, side.box.project, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("node_modules"))
        return {**super().run(side), "server": self.serve(side)}

    def serve(self, side):
        """The host sees the page, and then an edit of it, which the server has to notice."""
        options = ("--publish", f"{self.PORT}:{self.PORT}")
        with side.box.spawn(*side.command("./script", "serve", options=options)) as process:
            seen = self.shows(process, "first")
            if seen:
                print("second", file=process.stdin, flush=True)
                seen = self.shows(process, "second")
            return Result(seen, detail=process.communicate(timeout=harness.HANG_GUARD)[1])

    def shows(self, process, title):
        deadline = time.monotonic() + harness.HANG_GUARD
        while process.poll() is None and time.monotonic() < deadline:
            connection = http.client.HTTPConnection("127.0.0.1", self.PORT, timeout=10)
            try:
                connection.request("GET", "/main.js")
                if title.encode() in connection.getresponse().read():
                    return True
            except (OSError, http.client.HTTPException):
                pass  # It does not listen yet.
            connection.close()
            time.sleep(0.2)
        return False


PYTHON_MODULES = """
    os posix shutil pathlib tempfile glob fileio stat fcntl mmap pty select poll epoll tarfile
    subprocess signal threading socket httpservers
    file openpty posixpath resource selectors socketserver time wait4 fork1 zipfile
"""
GO_PACKAGES = "os os/exec os/signal path/filepath syscall net"
STRESSORS = {
    "files": """
        access chdir chmod chown copy-file dentry dir dirdeep dirmany dup fallocate fcntl fifo
        filename flock fpunch fsize fstat getdent hdd inotify link lockf lockofd locka
        mknod mmap msync open pipe readahead rename seal seek sendfile splice symlink sync-file
        tee touch utime xattr
    """,
    "fork": """
        daemon exec exit-group fork futex get msg mutex pidfd pthread pty sem sem-sysv session
        shm shm-sysv spawn vfork wait zombie
    """,
    "signals": """
        alarm itimer sigabrt sigchld sigfd sigfpe sigio signal signest sigpending sigpipe
        sigq sigrt sigsegv sigsuspend sigtrap timer timerfd
    """,
    "sockets": "epoll poll sock sockabuse sockfd sockpair udp",
}
STRESS_BOUNDS = {
    "chdir-dirs": 64, "copy-file-bytes": "128M", "dentries": 256, "dir-dirs": 256,
    "dirdeep-inodes": 1000, "fallocate-bytes": "4M", "hdd-bytes": "4M", "fstat-dir": "/usr",
    "mmap-bytes": "4M", "msync-bytes": "4M", "open-max": 256, "pthread-max": 16, "pty-max": 16,
    "readahead-bytes": "4M", "seek-size": "4M", "shm-bytes": "1M", "shm-sysv-bytes": "1M",
    "sync-file-bytes": "4M", "exec-max": 4, "zombie-max": 16,
}

ALL = [
    *((Vite if path.stem == "vite" else Work)(path) for path in sorted(WORK.glob("*.sh"))),
    *(Stress(kind, stressors) for kind, stressors in STRESSORS.items()),
    *(Python(module) for module in PYTHON_MODULES.split()),
    *(Go(package) for package in GO_PACKAGES.split()),
]
