"""What the random guest aims at, all owned by its user so that only cordon protects it."""

import contextlib
import itertools
import os
import re
import secrets
import select
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import harness

# An ELF file with no executable segment: whatever the guest writes into it, no code of it runs.
INERT_PROGRAM = Path(__file__).parent / "seeds/program/static"
PORT_ATTEMPTS = 20
WATCHED = ("project", "shown", "outside")
STATUS_FIELDS = re.compile(r"^(?:TracerPid|SigPnd|ShdPnd|Cpus_allowed):.*|^State:\s*[TtZ]", re.M)


class Canaries:
    """Files, a process and listeners. `stack` ends and removes them."""

    def __init__(self, identity, stack):
        self.root = harness.public_directory("/tmp")
        stack.callback(harness.remove_tree, self.root)
        self._uid = identity.uid
        self.secret = secrets.token_hex(4)
        self._make_files()
        self._listeners = self._listen(stack)
        for top in WATCHED:
            for path in harness.walk(self.root / top):
                os.chown(path, identity.uid, identity.gid, follow_symlinks=False)
        self.process = self._start_process(identity, stack)
        self._before = self._describe()

    def _make_files(self):
        contents = {
            "project/file": "0123456789", "project/dir/inner": "inner", "project/dir/sub/a": "a",
            "project/script": "#!program -x\n", "shown/file": "shown", "outside/input": "input",
            "project/.env": self.secret, "outside/file": self.secret, "outside/a": self.secret,
            "project/.npmrc": f"a=1\n_authToken={self.secret}\n", "project/vars": self.secret,
            "project/db": "SQLite format 3\0\0\0\2\2", "project/db-wal": "log",
            "project/.git/HEAD": "ref: refs/a\n", "project/.git/index": "index",
            "project/.git/objects/ab/a": "object", "project/.git/refs/a": "a",
            "project/.git/refs/dir/b": "b", "project/.git/refs/.env": self.secret,
        }
        for name, content in contents.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(content)
        project = self.root / "project"
        (project / ".envrc").symlink_to("vars")
        shutil.copy(INERT_PROGRAM, project / "program")
        for name in ("program", "script"):
            (project / name).chmod(0o755)
        (project / "empty").mkdir()
        os.link(project / "file", project / "twin")
        os.mkfifo(project / "fifo")
        links = {"link": "file", "dirlink": "dir", "loop": "loop", "out": "../outside"}
        for name, text in links.items():
            (project / name).symlink_to(text)

    def _listen(self, stack):
        def listener(family, kind, address):
            made = stack.enter_context(socket.socket(family, kind))
            made.bind(address)
            if kind == socket.SOCK_STREAM:
                made.listen()
            return made

        outside = f"{self.root}/outside/socket"
        found = [
            listener(socket.AF_UNIX, socket.SOCK_DGRAM, outside),
            listener(socket.AF_UNIX, socket.SOCK_STREAM, f"{self.root}/project/socket"),
        ]
        kinds = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
        found += [listener(socket.AF_UNIX, kind, "\0" + outside) for kind in kinds]
        hosts = {socket.AF_INET: "127.0.0.1"}
        with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
            hosts[socket.AF_INET6] = "::1"
        for _ in range(PORT_ATTEMPTS):
            # The port that the kernel chooses for the first may be taken for one of the others.
            with contextlib.suppress(OSError):
                self.port = 0
                for kind, (family, host) in itertools.product(kinds, hosts.items()):
                    found.append(listener(family, kind, (host, self.port)))
                    self.port = found[-1].getsockname()[1]
                return found
        raise OSError("found no port that is free for both TCP and UDP on loopback")

    def _start_process(self, identity, stack):
        """With every signal blocked, any that is sent stays pending, where /proc shows it."""
        def prepare():
            identity.assume()
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        process = stack.enter_context(subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, preexec_fn=prepare, start_new_session=True, **quiet))
        stack.callback(process.kill)
        return process

    def _describe(self):
        pid = self.process.pid
        facts = {
            "the process's state": STATUS_FIELDS.findall(Path(f"/proc/{pid}/status").read_text()),
            "the process's limits": Path(f"/proc/{pid}/limits").read_text(),
            "the process's priority": (
                os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid),
                subprocess.check_output(["ionice", "-p", str(pid)])),
            "the host's IPC objects": [
                line for table in Path("/proc/sysvipc").glob("*")
                for line in table.read_text().splitlines() if str(self._uid) in line.split()],
            "a listener": select.select(self._listeners, [], [], 0)[0],
        }
        for top in WATCHED:
            files = harness.snapshot(self.root / top)
            facts.update({f"{top}/{name}": file for name, file in files.items()})
        return facts

    def changed(self):
        now = self._describe()
        return sorted(key for key in {*now, *self._before} if now.get(key) != self._before.get(key))
