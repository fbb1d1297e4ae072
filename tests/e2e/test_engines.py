"""The GitHub Action and the GitLab template, with the examples that use them."""

import signal

import pytest

import lab
from engines import GitHub, equip, load, run_gitlab_job
from evidence import read_audit, read_report
from harness import HANG_GUARD, read_line


@pytest.fixture
def github(user_box):
    return GitHub(user_box)


def only(directory, pattern):
    (path,) = directory.glob(pattern)
    return path


def test_the_example_workflow(github):
    equip(github.box)
    steps = load("examples/ci/github.yml")["jobs"]["test"]["steps"]
    said = [github.step(step["with"]) for step in steps if step["uses"].endswith("/cordon")]
    assert "passed test\n" in said[1]
    assert (github.temp / "out/dist/app").read_text() == "app\n"
    evidence = github.box.root / github.values("OUTPUT")["evidence"]
    assert len(read_audit(only(evidence, "*.jsonl"), "exit")) == 2
    assert read_report(only(evidence, "*.json"))["limits"]["timeout_seconds"] == 600
    assert github.files["STEP_SUMMARY"].read_text().count("### cordon") == 2
    assert not (github.box.project / "dist").exists() and not any(github.box.home.iterdir())


def test_no_shell_outside_parses_an_input(github):
    text = "$(touch made)`touch made`'\"; touch made; *"
    assert text in github.step({"run": f"cat <<'END'\n{text}\nEND"})
    for name in ("allow-net", "export", "policy"):
        github.step({"run": "true", name: text}, status=125)
    assert not list(github.box.root.rglob("made"))
    assert "needs a script" in github.step({}, status=125)


def test_the_inputs_reach_the_sandbox(github):
    github.box.write("sub dir/file")
    github.box.write("beside", "shown\n")
    with lab.Server(lab.greet) as server:
        github.step({
            "run": f"test -f file; cp ../beside a; : </dev/tcp/localhost/{server.port}; "
                   "touch 'b c'; exit 3",
            "allow-net": f"a.test b.test\nlocalhost:{server.port}\n",
            "policy": "allow-read: ../beside", "export": "a:../one\n\nb c:../t wo\n",
            "working-directory": "sub dir"}, status=3)
    assert (github.box.project / "one/a").read_text() == "shown\n"
    assert (github.box.project / "t wo/b c").exists()


def test_cancelling_the_step_reaches_cordon(github):
    with github.start({"run": "echo ready; sleep 600"}) as step:
        assert read_line(step.stdout) == "ready"
        step.send_signal(signal.SIGINT)
        assert step.wait(HANG_GUARD) == 130
    assert read_report(only(github.temp, "cordon/*.json"))["cause"] == "stopped"


@pytest.fixture
def gitlab_job():
    job = load("examples/ci/gitlab.yml")["test"]
    return {**load("packaging/gitlab-ci.yml")[job["extends"]], **job}


def test_the_example_pipeline(user_box, gitlab_job):
    equip(user_box)
    result = run_gitlab_job(user_box, gitlab_job)
    assert result.returncode == 0, result.stderr
    evidence, out = (user_box.project / path for path in gitlab_job["artifacts"]["paths"])
    assert (out / "dist/app").read_text() == "app\n"
    assert len(read_audit(only(evidence, "*.jsonl"), "exit")) == 3
    assert not list(user_box.root.rglob("node_modules"))


def test_a_failed_pipeline_keeps_its_evidence(user_box, gitlab_job):
    equip(user_box)
    (user_box.project / "cordon-evidence").symlink_to(user_box.home)
    del gitlab_job["script"][0]
    assert run_gitlab_job(user_box, gitlab_job).returncode == 1
    assert read_report(only(user_box.project, "cordon-evidence/*.json"))["exit_status"] == 1
    assert not any(user_box.home.iterdir())
