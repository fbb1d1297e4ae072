"""A state directory or a project on a file system that is mounted noexec."""

import json
import shutil

import pytest

import disks

pytestmark = pytest.mark.disks

LIBRARY = "echo 'int f(void) { return 7; }' | gcc -shared -fPIC -xc -o libf.so -"
LOAD = "python3 -Sc 'import ctypes; print(ctypes.CDLL(\"./libf.so\").f())'"


@pytest.fixture
def noexec(user_box):
    with disks.mounted(user_box.root / "disk", options="noexec") as disk:
        yield disk.path


def doctor_says(box):
    checks = json.loads(box.cordon("doctor", "--json").stdout)["checks"]
    return [check["detail"] for check in checks
            if check["status"] != "ok" and "noexec" in check["detail"]]


def test_a_program_that_is_made_inside_is_refused_with_the_reason(user_box, noexec):
    assert doctor_says(user_box) == []
    user_box.state = noexec / "state"
    result = user_box.run("sh", "-c", "cp /bin/true .; ./true; echo $?")
    assert result.stdout == "126\n"
    assert "Permission denied" in result.stderr
    assert "noexec" in result.stderr and "CORDON_STATE_DIR" in result.stderr
    [detail] = doctor_says(user_box)
    assert "state directory" in detail


def test_a_library_that_is_built_inside_gets_the_reason_too(user_box, noexec):
    user_box.state = noexec / "state"
    result = user_box.run("sh", "-ec", f"{LIBRARY}; {LOAD}")
    assert result.returncode == 1
    assert "noexec" in result.stderr and "CORDON_STATE_DIR" in result.stderr


def test_scripts_and_the_hosts_programs_still_run(user_box, noexec):
    user_box.state = noexec / "state"
    shutil.copy("/bin/echo", user_box.project)
    script = "printf '#!/bin/sh\\n./echo ran' >/tmp/script; chmod +x /tmp/script; /tmp/script"
    result = user_box.run("sh", "-ec", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ran\n", "")


def test_a_project_runs_only_what_is_made_inside(user_box, noexec):
    user_box.project = noexec / "project"
    user_box.project.mkdir()
    shutil.copy("/bin/echo", user_box.project)
    result = user_box.run("./echo")
    assert result.returncode == 126 and "noexec" in result.stderr
    assert user_box.sh(f"cp echo copy; ./copy ran; {LIBRARY}; {LOAD}") == "ran\n7\n"
    [detail] = doctor_says(user_box)
    assert "this directory" in detail
