"""Timing a command, and printing the results."""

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
