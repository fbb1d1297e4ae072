"""Timing a command, and printing the results."""

import contextlib
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

Command = list[str]


def run(command: Command, directory: Path) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, text=True,
                            capture_output=True, check=True)
    return time.perf_counter() - start, result.stdout


def print_table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    names = list(head)
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def peers(project: Path) -> dict[str, Command]:
    known = {
        "bubblewrap": f"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp "
                      f"--overlay-src {project} --tmp-overlay {project}",
        "gVisor": f"runsc --root={project}.runsc --ignore-cgroups --network=none "
                  f"do --cwd {project}",
        "PRoot": "proot",
    }
    usable = {}
    for name, line in known.items():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            run([*line.split(), "true"], project)
            usable[name] = line.split()
    return usable
