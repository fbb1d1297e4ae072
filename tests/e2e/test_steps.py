"""Each step's own result, and the evidence of a job that is refused, killed or not alone."""

import json
import os
import signal

import pytest

from evidence import read_audit, read_report, reported
from harness import HANG_GUARD, WAIT, one_line, read_line
from live import detached
from screens import until


@pytest.fixture
def job(user_box):
    user_box.env.update(CORDON_JOB="1", GITHUB_STEP_SUMMARY=user_box.root / "summary")
    user_box.run_options = ["--ci"]
    return user_box


def evidence(box, suffix):
    (path,) = (box.state / "ci").glob("*" + suffix)
    return path


def results(steps):
    return [(step["kind"], step["exit_status"], step["cause"]) for step in steps]


def steps_of(box):
    return read_report(evidence(box, ".json"))["steps"]


def verify(box):
    return box.cordon("audit", "verify", evidence(box, ".jsonl"), "--report",
                      evidence(box, ".json"))


def test_each_run_of_a_job_keeps_its_result(job):
    job.write(".env")
    job.run("cat", ".env")
    job.run("nothing")
    job.run("true", "x" * 5000, "dropped")
    steps = steps_of(job)
    assert results(steps) == [("run", 1, "exited"), ("run", 127, "not_found"), ("run", 0, "exited")]
    assert [step["denials"] for step in steps] == [1, 0, 0]
    assert steps[0]["command"] == ["cat", ".env"] and not steps[0]["command_cut"]
    assert steps[2]["command"] == ["true", "x" * 4091] and steps[2]["command_cut"]


def test_a_report_has_only_its_own_jobs_steps_and_the_latest_of_those(job):
    report = reported(job, "true")[1]
    (job.root / "report.json").write_text(json.dumps({**report, "steps": report["steps"] * 1000}))
    report = reported(job, "false")[1]
    assert (len(report["steps"]), report["steps_omitted"]) == (1000, 1)
    assert results(reported(job, "true", env={"CORDON_JOB": "2"})[1]["steps"]) == [
        ("run", 0, "exited")]


def test_each_command_of_a_detached_sandbox_has_its_result(job):
    commands = [(["--", "sh", "-c", "exit 3"], 3, "exited"),
                (["--", "sh", "-c", "kill -9 $$"], 137, "signaled"),
                (["--timeout", "20ms", "--", "sleep", "600"], 124, "timeout"),
                (["--", "head", "-c2000", "/dev/zero"], 137, "output_limit"),
                (["--", "nothing"], 127, "not_found"),
                (["-e", "TOKEN=hunter2hunter2", "--", "true", "hunter2hunter2"], 0, "exited")]
    with detached(job, "--ci", "--max-output", "1K", "sleep", "600"):
        for words, status, cause in commands:
            assert job.cordon("exec", *words).returncode == status
            assert results(steps_of(job))[-1] == ("exec", status, cause)
        assert results(steps_of(job))[0] == ("detached", None, "unfinished")
    steps = steps_of(job)
    assert results(steps)[0] == ("detached", 143, "stopped")
    assert steps[-1]["command"] == ["true", "${TOKEN}"]
    assert "'cordon run --ci --detach'" in one_line(job.cordon("exec", "--", "true"), 125)
    assert steps[0]["elapsed_seconds"] > steps[3]["elapsed_seconds"]
    logged = read_audit(evidence(job, ".jsonl"), "step")
    assert [{key: line[key] for key in steps[0]} for line in logged] == [*steps[1:], steps[0]]
    assert verify(job).returncode == 0
    assert "status 3 (exited)" in (job.root / "summary").read_text()


def test_a_command_that_loses_its_client_or_its_sandbox_is_recorded(job):
    with detached(job, "--ci"):
        with job.start("exec", "--", "sh", "-c", "echo ready; exec sleep 600") as client:
            read_line(client.stdout)
        until(lambda: results(steps_of(job)) == [("exec", 137, "signaled")])
        with job.start("exec", "--", "sh", "-c", WAIT) as client:
            read_line(client.stdout)
            job.cordon("stop")
            status = client.wait(HANG_GUARD)
    assert results(steps_of(job))[1] == ("exec", status, "stopped")


def test_cancelling_an_exec_ends_that_step_and_no_other(job):
    with detached(job, "--ci", "sleep", "600"):
        script = "sh -c 'echo ready; exec sleep 600'; echo went on"
        with job.start("exec", "--", "bash", "-c", script) as client:
            read_line(client.stdout)
            client.send_signal(signal.SIGINT)
            assert client.wait(HANG_GUARD) == 130
        assert results(steps_of(job)) == [
            ("detached", None, "unfinished"), ("exec", 130, "stopped")]


def test_exec_keeps_the_runners_tokens_out_too(job):
    with detached(job, "--ci"):
        result = job.cordon("exec", "-e", "CI_JOB_TOKEN", "--", "env", env={"CI_JOB_TOKEN": "abc"})
    assert "--secret CI_JOB_TOKEN@HOST" in one_line(result, 125) and not result.stdout


def test_a_refused_run_leaves_the_running_ones_evidence_alone(job):
    with detached(job, "--ci") as name:
        assert f"'cordon exec {name} -- COMMAND'" in one_line(job.run("true"), 125)
        other = job.cordon("run", "--report", evidence(job, ".json"), "--", "true")
        assert "another run is writing it" in one_line(other, 125)
    assert read_report(evidence(job, ".json"))["cause"] == "stopped"
    assert verify(job).returncode == 0


@pytest.mark.parametrize("cut", [0, 30])
def test_a_killed_step_is_unfinished_and_later_ones_verify(job, cut):
    job.run("true")
    with job.start("run", "--ci", "--", "sh", "-c", WAIT) as step:
        read_line(step.stdout)
        os.killpg(step.pid, signal.SIGKILL)
    report = read_report(evidence(job, ".json"))
    assert (report["cause"], report["exit_status"]) == ("unfinished", 125)
    assert "has no exit" in one_line(verify(job), 1)
    log = evidence(job, ".jsonl")
    os.truncate(log, log.stat().st_size - cut)
    job.output("true")
    assert "was killed" in one_line(verify(job), 0)
    assert [line["cause"] for line in read_audit(log, "exit")] == ["exited", "unfinished", "exited"]
    assert [step["cause"] for step in steps_of(job)] == ["exited", "unfinished", "exited"]


def test_a_report_among_the_output_is_written_once(user_box):
    with open(user_box.write(user_box.root / "out"), "w") as out:
        user_box.run("echo", "first", options=["--report", "/dev/stdout"], stdout=out)
    first, rest = (user_box.root / "out").read_text().split("\n", 1)
    assert (first, json.loads(rest)["cause"]) == ("first", "exited")


def test_a_command_without_a_name_takes_this_jobs_sandbox(job):
    jobs = {number: {"CORDON_JOB": number} for number in "123"}
    for number in "12":
        job.sh(f"echo {number} >made", env=jobs[number])
    with detached(job, "--ci"):
        assert job.cordon("exec", "--", "cat", "made").stdout == "1\n"
        assert "+2" in job.cordon("diff", env=jobs["2"]).stdout
        assert job.cordon("export", "made", "../out", env=jobs["2"]).returncode == 0
        assert (job.root / "out/made").read_text() == "2\n"
        assert job.cordon("discard", env=jobs["2"]).returncode == 0
    assert "no sandbox of this job" in one_line(job.cordon("discard", env=jobs["3"]), 125)
    assert "+1" in job.cordon("diff", env={"CORDON_JOB": None}).stdout
