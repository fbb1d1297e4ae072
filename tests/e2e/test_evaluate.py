"""examples/evaluate on one machine. real_slurm.py runs it on a cluster."""

import signal

import processes
from evaluating import add_patch, prepare, results, verdicts
from harness import HANG_GUARD, sandboxes
from reviewing import succeeded
from screens import until

EVALUATE = ("./evaluate.py", "--test", "sh check.sh", "patches", "results")


def test_each_patch_gets_one_result(user_box):
    box = user_box
    prepare(box)
    add_patch(box, "right", "ANSWER=42")
    add_patch(box, "right.too", "ANSWER=$((6 * 7))")
    add_patch(box, "wrong", "ANSWER=41; echo '\"}' >&2")
    add_patch(box, "stale", "ANSWER=42", old="ANSWER=1")
    before = sandboxes(box)
    succeeded(box.native(*EVALUATE, "--from", "prepared", "--jobs", "3", cwd=box.root))
    assert verdicts(box) == {"right": "passed", "right.too": "passed", "wrong": "failed",
                             "stale": "not_applied"}
    first = results(box)
    assert first["wrong.json"]["stderr"] == '"}\n'

    add_patch(box, "endless", "sleep 600")
    succeeded(box.native(*EVALUATE, "--from", "prepared", "--timeout", "1", cwd=box.root))
    second = results(box)
    assert second.pop("endless.json")["cause"] == "timeout" and second == first
    assert sandboxes(box) == before


def test_a_failure_of_cordon_is_no_verdict(user_box):
    prepare(user_box)
    add_patch(user_box, "right", "ANSWER=42")
    result = user_box.native(*EVALUATE, "--from", "unknown", cwd=user_box.root)
    assert result.returncode == 1 and "unknown" in result.stderr and results(user_box) == {}


def test_a_cancelled_run_of_a_pack_leaves_nothing(user_box):
    box = user_box
    prepare(box)
    succeeded(box.cordon("pack", "prepared", "-o", "../prepared.pack"))
    add_patch(box, "a", "ANSWER=42")
    add_patch(box, "b", "sleep 600")
    local = box.root / "local"
    local.mkdir()
    with box.spawn(*EVALUATE, "--pack", "prepared.pack", "--target", box.project, "--jobs", "1",
                   cwd=box.root, env={"TMPDIR": local}) as process:
        until(lambda: processes.named("sleep", process.pid))
        assert list(local.iterdir())
        process.send_signal(signal.SIGTERM)
        assert process.wait(HANG_GUARD) == 128 + signal.SIGTERM
    assert verdicts(box) == {"a": "passed"} and not list(local.iterdir())


def test_the_next_task_removes_what_a_killed_one_left_and_nothing_of_a_live_one(user_box):
    box = user_box
    prepare(box)
    succeeded(box.cordon("pack", "prepared", "-o", "../prepared.pack"))
    add_patch(box, "a", "sleep 600")
    local = box.root / "local"
    local.mkdir()
    task = (*EVALUATE, "--pack", "prepared.pack", "--target", box.project, "--chunk-size", "1")
    surroundings = {"cwd": box.root, "env": {"TMPDIR": local}}
    with box.spawn(*task, "--chunk", "0", **surroundings) as process:
        until(lambda: processes.named("sleep", process.pid))
        [directory] = local.iterdir()
        add_patch(box, "b", "ANSWER=42")
        succeeded(box.native(*task, "--chunk", "1", **surroundings))
        assert list(local.iterdir()) == [directory]
    until(lambda: not list(directory.glob("state/transient/*")))
    add_patch(box, "c", "ANSWER=42")
    succeeded(box.native(*task, "--chunk", "2", **surroundings))
    assert verdicts(box) == {"b": "passed", "c": "passed"} and not list(local.iterdir())
