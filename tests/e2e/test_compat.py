"""Runs each case of tests/guest/cases/ natively and under cordon. Both must pass.

A case that uses files runs twice more: on files that the host made beforehand, which cordon has to
copy up, hide or merge, and on files made inside.
"""

import functools
import re
import subprocess

import pytest

import harness

SKIPPED = 77


def list_cases():
    program = harness.BUILD / "tests/bin/compat"
    for line in subprocess.check_output([program, "list"], text=True).splitlines():
        suite, name, needs = line.split()
        for origin in ("host", "new") if needs == "files" else ("new",):
            yield pytest.param(suite, name, origin, id=f"{suite}.{name}-{origin}")


@functools.cache
def run_suite(installed, identity, suite, origin, sandboxed):
    """Maps each case's name to its outcome and output, and None to what came after the last."""
    box = harness.Box(identity, installed)
    try:
        compat = box.install("compat")
        if suite == "exec":
            for subject in box.programs.glob("subject-*"):
                box.install(subject.name)
        if origin == "host":
            prepared = box.native(compat, "prepare", suite)
            assert (prepared.returncode, prepared.stderr) == (0, "")
        # A hung case ends early enough for the rest of its suite to run.
        command = compat, "run", suite, str(harness.HANG_GUARD // 4)
        result = box.run(*command, options=("--rm", "-q")) if sandboxed else box.native(*command)
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return {None: str(error)}
    finally:
        box.remove()

    *parts, rest = re.split(r"^=== (\w+) (-?\d+)\n", result.stderr, flags=re.MULTILINE)
    results = {name: (int(outcome), output) for output, name, outcome in zip(*[iter(parts)] * 3)}
    return {**results, None: f"exit {result.returncode}: {rest}"}


@pytest.mark.parametrize("suite, name, origin", list(list_cases()))
def test_case(installed, identity, suite, name, origin):
    for sandboxed, where in ((False, "natively"), (True, "under cordon")):
        results = run_suite(installed, identity, suite, origin, sandboxed)
        if name not in results:
            pytest.fail(f"no result {where}: {results[None]}", pytrace=False)
        outcome, output = results[name]
        if outcome == SKIPPED and not sandboxed:
            pytest.skip(output.strip())
        if outcome != 0 or output:
            pytest.fail(f"{where}, outcome {outcome}: {output}", pytrace=False)
