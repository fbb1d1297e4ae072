"""When a sandbox is synced. tests/e2e/test_power_cuts.py shows what that keeps."""

import os

import pytest

NAMED = ["--name", "t"]
# The start of a frame with no records, which every sync of the journal adds.
MARK = bytes(4) + b"\xff" * 4 + bytes.fromhex("c294d3380580062d")


def sandbox(box):
    return box.state / "sandboxes/t"


def marks(box):
    return (sandbox(box) / "journal").read_bytes().count(MARK)


def test_a_run_that_never_syncs_makes_cordon_sync_nothing(user_box):
    for name in "abcde":
        user_box.write(name, "content\n")
    calls = user_box.root / "calls"
    for script in ("echo 1 >>a; mv b moved; sed -i s/c/C/ c; truncate -s 2 d; echo 1 >e",
                   "rm a; sed -i s/C/c/ c; echo 2 >moved"):
        result = user_box.native("strace", "-o", calls, "-e", "trace=/sync", "-e", "signal=none",
                                 user_box.binary, "run", *NAMED, "sh", "-ec", script)
        assert result.returncode == 0, result.stderr
        assert "sync" not in calls.read_text()
    assert marks(user_box) == 0


def test_a_sync_with_no_new_names_leaves_the_journal_alone(user_box):
    user_box.sh("exec 3>f; for i in 1 2 3; do echo $i >&3; sync /dev/fd/3; done", options=NAMED)
    assert marks(user_box) == 1


@pytest.mark.parametrize("size, stays", [("1k", True), ("2M", False)])
def test_a_synced_file_is_removed_only_after_the_journal(user_box, size, stays):
    user_box.sh(f"head -c {size} /dev/urandom >f; sync f", options=NAMED)
    user_box.sh("rm f", options=NAMED)
    assert (len(os.listdir(sandbox(user_box) / "data")), marks(user_box)) == (
        (1, 1) if stays else (0, 2))
    user_box.sh("sync", options=NAMED)
    assert os.listdir(sandbox(user_box) / "data") == []


def test_ls_shows_the_latest_command(user_box):
    user_box.sh("echo first", options=NAMED)
    user_box.sh("echo second", options=NAMED)
    assert "echo second" in user_box.cordon("ls").stdout
