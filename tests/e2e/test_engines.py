"""The GitHub Action and the GitLab template, with the examples that use them."""

import re
import shutil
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
    for name in ("allow-net", "export", "policy", "env", "cache", "detach"):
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


def test_named_variables_pass_in_and_others_are_pointed_out(github):
    script = 'OWN=1; echo "[$NAMED|$OTHER|$OWN|$CI|$GITHUB_ENV]"'
    said = github.step({"run": script, "env": "NAMED"},
                       env={"NAMED": "a\n$(b)", "OTHER": "c", "OWN": "d", "CI": "true"})
    assert "[a\n$(b)||1|true|]" in said
    assert re.findall(r"^::warning::.* uses \$(\w+)", said, re.MULTILINE) == ["OTHER", "GITHUB_ENV"]
    assert "--secret" in github.step({"run": "true", "env": "GITHUB_TOKEN"}, status=125)


def test_outputs_pass_out_as_data(github):
    script = r"printf 'a=1\na=2<<x\nb<<END\n::error::\nc=3\nEND\n' >>$GITHUB_OUTPUT; exit 3"
    github.step({"run": script, "policy": "name: mine"}, status=3)
    assert github.values("OUTPUT") == {"evidence": f"{github.temp}/cordon", "a": "2<<x",
                                       "b": "::error::\nc=3"}


@pytest.mark.parametrize("script", [
    "echo Evidence=/etc >", "echo 'a<<END' >", "echo '::error::a=1' >", "ln -s /etc/passwd ",
    "mkdir ", "printf a=%02000000d 1 >", "seq -f a%g=1 101 >"])
def test_other_outputs_fail_the_step(github, script):
    assert "::error" not in github.step({"run": script + "$GITHUB_OUTPUT"}, status=125)
    assert list(github.values("OUTPUT")) == ["evidence"]


def test_annotations_are_the_only_commands_that_pass(github):
    said = github.step({"run": r"""
        echo '::error file=a.c,line=3,col=x,other=1::wrong ##[group]'; echo ::add-mask::a
        seq -f ::notice::%g 11; printf :; printf ':stop-commands::a\n::warning::last' >&2"""})
    assert re.findall("^ *::.*", said, re.MULTILINE) == [
        r"::error file=a.c,line=3::wrong ##\[group]", "::warning::last",
        *(f"::notice::{number}" for number in range(1, 11))]


def test_the_cache_is_whole_and_never_unpacked_on_the_runner(github):
    cache = {"cache": "deps\n~/.npm"}
    github.step({"run": "mkdir -p deps/.git ~/.npm; ln -s /etc deps/link; echo a >~/.npm/b",
                 **cache})
    github.box.env["GITHUB_JOB"] = "next"
    github.step({"run": "test -d deps/.git -a -L deps/link; grep a ~/.npm/b", **cache})
    assert not any(github.box.project.iterdir()) and not any(github.box.home.iterdir())


def test_later_steps_run_beside_a_detached_one(github):
    github.step({"run": "echo serving; exec sleep 600", "detach": "true", "policy": "timeout: 5m"})
    github.step({"run": "until pgrep sleep; do :; done; echo a=1 | tee made >>$GITHUB_OUTPUT",
                 "export": "made:../out"})
    assert "cordon stop" in github.step({"run": "true", "allow-net": "a.test"}, status=125)
    assert "serving" in github.step({}, phase="post")
    assert github.values("OUTPUT")["a"] == "1" and (github.box.root / "out/made").exists()
    steps = read_report(only(github.temp, "cordon/*.json"))["steps"]
    assert [(step["kind"], step["cause"]) for step in steps] == [
        ("detached", "stopped"), ("exec", "exited")]


def test_a_step_that_lost_its_runner_does_not_hold_up_the_next(github):
    with github.start({"run": "echo ready; exec sleep 600"}) as step:
        assert read_line(step.stdout) == "ready"
    github.step({"run": "! pgrep sleep"})
    steps = read_report(only(github.temp, "cordon/*.json"))["steps"]
    assert [step["cause"] for step in steps] == ["stopped", "exited"]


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


def test_a_pipeline_keeps_its_cache_and_follows_no_link_to_one(user_box, gitlab_job):
    equip(user_box)
    private = user_box.write(user_box.home / "private", "no archive")
    (user_box.project / "cordon-cache.tar").symlink_to(private)
    gitlab_job["variables"]["CORDON_CACHE"] = "~/deps"
    for script in ("mkdir ~/deps", "test -d ~/deps"):
        gitlab_job["script"] = [f"cordon run --ci -- sh -c '{script}'"]
        result = run_gitlab_job(user_box, gitlab_job)
        assert result.returncode == 0, result.stderr
    assert private.read_text() == "no archive"


def test_the_action_unpacks_an_archive_once_in_a_job(github):
    box = github.box
    shutil.copytree(box.binary.parent / "libexec", box.root / "top/libexec/cordon")
    box.write(box.root / "top/bin/cordon", box.binary.read_bytes(), 0o755)
    box.native("tar", "-cf", box.root / "plain.tar", "-C", box.root, "top").check_returncode()
    box.native("gzip", "-1", box.root / "plain.tar").check_returncode()
    github.defaults = {}

    assert "'archive' holds no cordon" in github.step({"run": ":", "archive": "none"}, status=125)
    github.step({"run": "echo made >file", "archive": "../plain.tar.gz"})
    assert "made\n" in github.step({"run": "cat file"})
    (directory,) = github.files["PATH"].read_text().splitlines()
    assert "+made" in box.native(f"{directory}/cordon", "diff", env=github.values("ENV")).stdout
