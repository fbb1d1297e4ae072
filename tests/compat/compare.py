"""Runs outside test suites and real work natively and under cordon, and prints the difference.

Exits with 1 if something that passes natively is lost inside, unless tests/compat/losses names it.
"""

import argparse
import concurrent.futures
import ctypes
import fnmatch
import os
import shutil
import subprocess
import sys
import textwrap

import harness
import suites

CLONE_NEWIPC = 0x08000000
CLONE_NEWNET = 0x40000000
LOSSES = harness.REPOSITORY / "tests/compat/losses"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN",
                        help="the suites to run, such as 'work/*' or python/os")
    parser.add_argument("--list", action="store_true", help="name the suites, and run none")
    parser.add_argument("--container", action="store_true",
                        help="start cordon behind the refusals of Docker's default profile")
    parser.add_argument("--jobs", type=int, default=2, help="how many suites run at once")
    return parser.parse_args()


def read_losses():
    """Maps each pattern to the comment above it."""
    reasons, reason = {}, None
    for line in LOSSES.read_text().splitlines():
        if line.startswith("# "):
            reason = line[2:]
        elif line:
            reasons[line] = reason
    return reasons


def isolate():
    """Moves the calling thread, and so all that it starts, to a loopback and IPC of its own."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWIPC) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def results_of(suite, identity, installed, sandboxed):
    isolate()
    box = harness.Box(identity, installed, parent="/var/tmp")
    try:
        return suite.run(suites.Side(box, sandboxed))
    except subprocess.TimeoutExpired:
        return {}
    finally:
        box.remove()


def compare(suite, identity, installed):
    """Returns how many checks pass natively, and the inside results of those that are lost."""
    native = results_of(suite, harness.USER, installed, False)
    passing = {name: result for name, result in native.items() if result.passed}
    if not passing:
        return 0, native
    inside = results_of(suite, identity, installed, True)
    lost = {name: inside.get(name, suites.Result(False, detail="no result")) for name in passing}
    return len(passing), {
        name: result._replace(detail=result.detail or f"expected:\n{passing[name].output}")
        for name, result in lost.items()
        if not result.passed or result.output != passing[name].output
    }


def print_failure(name, result):
    lines = f"{result.output}\n{result.detail}".strip().splitlines()
    print(f"    {name}", textwrap.indent("\n".join(lines[-12:]), " " * 8), sep="\n")


def report(suite, total, lost, reasons):
    """Returns how many things went wrong that were not expected to."""
    print(f"{suite.name}: {total - len(lost)} of {total}" if total else
          f"{suite.name}: nothing passes natively; try scripts/install-packages compat")
    surprises = int(total == 0)
    for name, result in sorted(lost.items()):
        known = [why for pattern, why in reasons.items()
                 if fnmatch.fnmatchcase(f"{suite.name}/{name}", pattern)]
        if known:
            print(f"    {name}: {known[0]}")
        else:
            print_failure(name, result)
            surprises += 1
    sys.stdout.flush()
    return surprises


def run_all(chosen, arguments, installed):
    identity = harness.CONTAINER if arguments.container else harness.USER
    reasons = read_losses()
    checks = losses = surprises = 0
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(lambda suite: compare(suite, identity, installed), chosen)
        for suite, (total, lost) in zip(chosen, outcomes):
            surprises += report(suite, total, lost, reasons)
            checks += total
            losses += len(lost) if total else 0
    print(f"{checks - losses} of the {checks} checks that pass natively pass inside;",
          f"{surprises} unexpected")
    return surprises


def main():
    arguments = parse_arguments()
    chosen = [suite for suite in suites.ALL
              if any(fnmatch.fnmatchcase(suite.name, pattern) for pattern in arguments.patterns)]
    if not chosen:
        sys.exit("compat: no suite has such a name; --list names them")
    if arguments.list:
        print(*(suite.name for suite in chosen), sep="\n")
        return
    if os.geteuid() != 0:
        sys.exit("compat: start it as root; it makes network namespaces, and then runs as nobody")
    for suite in chosen:
        suite.fetch()
    installed = harness.install_build()
    try:
        sys.exit(1 if run_all(chosen, arguments, installed) else 0)
    finally:
        shutil.rmtree(installed)


if __name__ == "__main__":
    main()
