"""Work that was made on one architecture is reviewed on each. portable.py makes the archives."""

import json
import os
import shutil
import signal

import pytest

from architecture import MACHINE
from portable import LOOK, NAME, describe
from reviewing import apply, diff, guest, host, names, succeeded
from stored import FIXTURES, unpacked

ARCHIVES = {machine: FIXTURES / f"made-on-{machine}.tar.gz" for machine in ("aarch64", "x86_64")}
# `make test-arm64` has each machine make a new archive for the other.
if fresh := os.environ.get("CORDON_TEST_FOREIGN_WORK"):
    ARCHIVES.update({machine: fresh for machine in ARCHIVES if machine != MACHINE})


@pytest.fixture(params=ARCHIVES)
def work(request, installed):
    with unpacked(installed, ARCHIVES[request.param]) as box:
        box.said = json.loads((box.root / "kept/said.json").read_text())
        assert f"+{request.param}\n" in box.said["patch"]
        yield box


def assert_it_merges_with_an_edit_of_the_host(box):
    host(box, "sed -i s/five/FIVE/ edited")
    apply(box, "--merge")
    # The first line is a file's time, which `apply` does not carry over.
    expected = box.said["look"].replace("five", "FIVE")
    assert host(box, LOOK).splitlines()[1:] == expected.splitlines()[1:]
    host(box, "git fsck")


def test_a_sandbox_reads_the_same_and_applies(work):
    here = describe(work)
    assert (here["patch"], here["names"]) == (work.said["patch"], work.said["names"])
    assert_it_merges_with_an_edit_of_the_host(work)


def test_a_sandbox_continues_and_rolls_back(work):
    assert work.sh(LOOK + "; rm -r ./*", options=NAME) == work.said["look"]
    succeeded(work.cordon("rollback", "work", "first"))
    assert work.sh("head -qn1 edited moved/inner", options=NAME) == "one\ndir/inner\n"


def test_a_pack_unpacks_runs_and_applies(work):
    shutil.rmtree(work.state)
    work.project = work.project.rename(work.root / "elsewhere")
    succeeded(work.cordon("unpack", work.root / "kept/work.pack", "work",
                          "--digest", work.said["digest"]))
    assert describe(work)["patch"] == work.said["patch"]
    assert work.sh(LOOK, options=["--from", "work", "--rm"]) == work.said["look"]
    assert_it_merges_with_an_edit_of_the_host(work)


def test_an_audit_log_is_whole_and_tells_the_same(work):
    log = work.root / "kept/audit.jsonl"
    succeeded(work.cordon("audit", "verify", log, "--report", work.root / "kept/report"))
    here, there = json.loads(describe(work)["audit"]), json.loads(work.said["audit"])
    # A later cordon may tell more than the one that made the archive.
    assert {key: here[key] for key in there} == there
    assert f"{work.project}/.env" in work.said["audit"]


def test_a_c_build_is_reviewed_and_applied(user_box):
    user_box.write("Makefile", "hello: hello.o\n")
    user_box.write("hello.c", '#include <stdio.h>\nint main(void) { puts("old"); }\n')
    assert guest(user_box, "sed -i s/old/new/ hello.c; make -s; ./hello") == "new\n"
    assert names(user_box) == ["A hello", "M hello.c", "A hello.o"]
    assert '+int main(void) { puts("new"); }\n' in diff(user_box)
    apply(user_box)
    assert host(user_box, "./hello") == "new\n"


def test_a_profile_may_name_calls_that_only_x86_64_has(user_box):
    options = ["--rm", "--syscalls", "strict,poll,arch_prctl,!vfork,open"]
    assert user_box.output("echo", "ran", options=options) == "ran\n"


# It branches to a place that has no landing pad.
STRAY_BRANCH = r"""__asm__(".globl _start\n_start: bti c\n adr x1, 1f\n br x1\n"
                           "1: mov x0, 0\n mov x8, 93\n svc 0");"""


def test_branch_protection_is_as_on_linux(user_box):
    with open("/proc/cpuinfo", encoding="ascii") as facts:
        if "bti" not in facts.read().split():
            pytest.skip("this processor has no branch target identification")
    for protection, status in ("bti", 128 + signal.SIGILL), ("none", 0):
        built = user_box.native("cc", f"-mbranch-protection={protection}", "-nostdlib", "-static",
                                "-xc", "-", "-o", protection, input=STRAY_BRANCH)
        assert built.returncode == 0, built.stderr
        user_box.expect_project_as_it_is()
        assert user_box.run(f"./{protection}", options=["--rm"]).returncode == status
