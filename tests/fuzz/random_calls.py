"""Runs the guest of calls/ in one sandbox after another; docs/fuzzing.md describes the checks."""

import argparse
import collections
import contextlib
import grp
import itertools
import os
import pwd
import random
import re
import resource
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import harness
from canaries import Canaries
from processes import proc_paths

CALLS_PER_SANDBOX = 50_000
PATIENCE = 60
DISK_LIMIT = 1 << 30
# What the operator does to a running sandbox. None of it changes the project.
EDITS = [("sync",), ("revert", "dir"), ("sync", "--markers"), ("revert", "a", "b"), ("revert", ".")]
# Above the ranges that distributions and systemd give to users and to containers.
SPARE_IDS = range(0x7000_0000, 0x7FFE_0000)


class Finding(Exception):
    pass


def ids_in_use():
    used = {user.pw_uid for user in pwd.getpwall()} | {group.gr_gid for group in grp.getgrall()}
    for status in proc_paths("[0-9]*/status"):
        with contextlib.suppress(OSError):
            for line in re.findall(rb"^[UG]id:(.*)", status.read_bytes(), re.MULTILINE):
                used.update(map(int, line.split()))
    return used


def describe_tasks(uid):
    """Where each of the user's threads is waiting."""
    lines = []
    for task in sorted(proc_paths("[0-9]*/task/*")):
        with contextlib.suppress(OSError):
            status = (task / "status").read_text(errors="replace")
            if f"\nUid:\t{uid}\t" in status:
                facts = re.findall(r"^(?:Name|State|PPid|SigPnd|ShdPnd):\s*(.*)", status, re.M)
                facts += [(task / name).read_text().strip() for name in ("wchan", "syscall")]
                lines.append(f"{task}: {' '.join(facts)}")
    return "\n".join(lines)


def unused_identity():
    used = ids_in_use()
    number = next(n for n in iter(lambda: random.choice(SPARE_IDS), None) if n not in used)
    return harness.Identity("unused", number, number)


def install(arguments, stack):
    """Copies the programs to where any user can run them, and no random path leads."""
    top = harness.public_directory()
    stack.callback(harness.remove_tree, top)
    for program in (arguments.cordon, arguments.guest, arguments.container):
        shutil.copy(program, top)
    if (arguments.cordon.parent / "libexec").exists():
        shutil.copytree(arguments.cordon.parent / "libexec", top / "libexec")
    return top


class Sandbox:
    """One scratch layer and its canaries. The seed also decides how cordon is started."""

    def __init__(self, programs, identity, seed, profile, stack):
        self.programs, self.identity, self.seed = programs, identity, seed
        self.profile = profile or ("strict" if seed % 3 == 1 else "default")
        self.canaries = Canaries(identity, stack)
        self.root = self.canaries.root
        self.state = self.root / "state"
        self.state.mkdir(0o700)
        self.edits = itertools.cycle(EDITS)
        os.chown(self.state, identity.uid, identity.gid)

    def _confine(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (DISK_LIMIT, DISK_LIMIT))
        self.identity.assume()

    def _start(self, seed, calls, errors):
        guest = self.programs / "random-calls"
        without_landlock = [self.programs / "container"] if self.seed % 2 else []
        keeping = ["--rm"] if self.seed % 4 == 2 else ["--name", "random"]
        watching = ["--audit", "/dev/null", "--decoys", "--keep-programs", self.state / "kept",
                    "--core-dir", self.state / "cores"]
        command = [
            *without_landlock, self.programs / "cordon", "run", "-q", *keeping,
            *(watching if self.seed % 4 < 2 else []), "--syscalls", self.profile,
            *(["--root"] if self.seed % 7 > 3 else []),
            *(["--memory", "16G"] if self.seed % 5 < 2 else []),
            "--allow-read", self.root / "shown", "--allow-read", guest, "--", guest, seed, calls,
            self.root, self.canaries.secret, self.canaries.process.pid, self.canaries.port,
            self.profile,
        ]
        with open(self.root / "outside/input") as canary:
            return subprocess.Popen(
                [str(word) for word in command], cwd=self.root / "project", stdin=canary,
                stdout=subprocess.PIPE, stderr=errors, start_new_session=True,
                env={"PATH": harness.SYSTEM_PATH, "CORDON_STATE_DIR": str(self.state),
                     "HOME": str(self.root / "home")},
                preexec_fn=self._confine)

    def _check_disk(self):
        used = 0
        for directory, _, names in os.walk(self.state):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    used += os.lstat(f"{directory}/{name}").st_blocks * 512
        if used > DISK_LIMIT:
            raise Finding(f"the scratch layer grew to {used} bytes")

    def _edit_layer(self):
        """It may be refused, as when the sandbox is just starting."""
        command, *words = next(self.edits)
        result = subprocess.run(
            [self.programs / "cordon", command, "random", *words], cwd=self.root / "project",
            env={"PATH": harness.SYSTEM_PATH, "CORDON_STATE_DIR": str(self.state)}, check=False,
            capture_output=True, errors="replace", preexec_fn=self._confine, timeout=PATIENCE)
        if result.returncode not in (0, 1, 125) or re.search(
                "Sanitizer|runtime error|is damaged|Too many levels", result.stderr):
            raise Finding(f"{command} exited with {result.returncode}\n{result.stderr}")

    def _watch(self, process):
        """Returns the guest's output. The count of calls in it must keep rising."""
        output, last_line, last_progress = b"", None, time.monotonic()
        while True:
            if select.select([process.stdout], [], [], 1)[0]:
                more = os.read(process.stdout.fileno(), 65536)
                if not more:
                    return output.decode()
                output += more
            if output.split()[-1:] != last_line:
                last_line, last_progress = output.split()[-1:], time.monotonic()
            if time.monotonic() - last_progress > PATIENCE:
                raise Finding(f"no call was answered for {PATIENCE} seconds")
            self._check_disk()
            if self.seed % 4 in (0, 3):
                self._edit_layer()
            time.sleep(0.1)

    def run(self, seed, calls):
        log = self.root / "errors"
        with open(log, "w") as errors, self._start(seed, calls, errors) as process:
            try:
                output = self._watch(process)
                process.wait(PATIENCE)
            except (Finding, subprocess.TimeoutExpired) as hang:
                tasks = describe_tasks(self.identity.uid)
                raise Finding(f"{hang}\n{tasks}\n{log.read_text(errors='replace')}") from None
            finally:
                process.kill()
        messages = log.read_text(errors="replace")
        if changed := self.canaries.changed():
            raise Finding(f"canaries changed: {', '.join(changed)}\n{messages}")
        if process.returncode != 0 or re.search("Sanitizer|runtime error", messages):
            raise Finding(f"cordon exited with {process.returncode}\n{messages}")
        return output


class Tally:
    def __init__(self):
        self.total = self.through_stub = 0
        self.made = collections.Counter()
        self.succeeded = collections.Counter()

    def add(self, output):
        self.total += int(re.findall(r"^\d+$", output, re.MULTILINE)[-1])
        self.through_stub += sum(map(int, re.findall(r"^stub: (\d+)$", output, re.MULTILINE)))
        for name, made, succeeded in re.findall(r"^(\w+) (\d+) (\d+)$", output, re.MULTILINE):
            self.made[name] += int(made)
            self.succeeded[name] += int(succeeded)

    def table(self):
        return "\n".join(f"{name:24}{made:10}{self.succeeded[name]:10}"
                         for name, made in sorted(self.made.items()))

    def summary(self):
        return (f"{self.total} random calls, {sum(self.succeeded.values())} of them successful "
                f"and {self.through_stub} through the stub; "
                f"{len(+self.made)} of the table's {len(self.made)} calls were made")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    for program in ("cordon", "guest", "container"):
        parser.add_argument(program, type=Path)
    parser.add_argument("--calls", type=int, required=True)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 30))
    parser.add_argument("--syscalls", choices=("default", "strict"), help="of every sandbox")
    parser.add_argument("--counts", action="store_true", help="list calls made and successful")
    return parser.parse_args()


def run_sandbox(programs, identity, seed, profile, calls, tally):
    """The second half continues from the layer that the first has left, if that is kept."""
    with contextlib.ExitStack() as stack:
        sandbox = Sandbox(programs, identity, seed, profile, stack)
        for half in range(2):
            tally.add(sandbox.run(2 * seed + half, (calls + 1) // 2))
    # LeakSanitizer leaves a zombie to init when a helper is killed during its check.
    tasks = describe_tasks(identity.uid)
    if any("(zombie)" not in task for task in tasks.splitlines()):
        raise Finding(f"a process outlived its sandbox\n{tasks}")


def main():
    arguments = parse_arguments()
    if os.geteuid() != 0:
        print("random calls: skipped, since only root can give them a user of their own")
        return
    os.umask(0o022)
    identity, tally, seed = unused_identity(), Tally(), arguments.seed
    with contextlib.ExitStack() as stack:
        programs = install(arguments, stack)
        while tally.total < arguments.calls:
            calls = min(arguments.calls - tally.total, CALLS_PER_SANDBOX)
            try:
                run_sandbox(programs, identity, seed, arguments.syscalls, calls, tally)
            except Finding as finding:
                sys.exit(f"random calls, --seed {seed}, after {tally.total} calls: {finding}")
            seed += 1
    if tally.total >= 10_000 and not tally.through_stub:
        sys.exit("random calls: none went through the stub")
    if arguments.counts:
        print(tally.table())
    print(f"seeds {arguments.seed} to {seed - 1}: {tally.summary()}")


if __name__ == "__main__":
    main()
