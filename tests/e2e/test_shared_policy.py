"""A policy that cordon writes serves other jobs, machines and checkouts."""

import shutil

import pytest
import yaml


def job(box, number):
    temporary = box.root / f"temp{number}"
    box.write(temporary / "output")
    return {"GITHUB_RUN_ID": number, "GITHUB_SHA": f"{number:040}", "RUNNER_TEMP": temporary,
            "GITHUB_OUTPUT": temporary / "output"}


@pytest.mark.parametrize("words", [["policy"], ["learn", "-o", "/dev/stdout"]],
                         ids=lambda words: words[0])
def test_later_jobs_share_nothing_with_the_one_that_wrote_it(user_box, words):
    command = ["--", "sh", "-c", "test $CI = true"] if words[0] == "learn" else []
    written = user_box.cordon(*words, "--ci", "--timeout", "5m", *command, env=job(user_box, 1))
    assert yaml.safe_load(written.stdout) == {"ci": True, "timeout": "5m"}
    options = ["--policy", user_box.write(user_box.root / "p.yaml", written.stdout)]
    user_box.sh("touch left", options=options, env=job(user_box, 2))
    assert user_box.sh("ls", options=options, env=job(user_box, 2)) == "left\n"
    assert user_box.sh("ls", options=options, env=job(user_box, 3)) == ""


def test_the_effective_policy_has_what_the_job_adds(user_box):
    result = user_box.cordon("policy", "--ci", "--effective", env=job(user_box, 1))
    policy = yaml.safe_load(result.stdout)
    assert policy["name"].startswith("ci-") and policy["pids"] == 4096 and "memory" in policy


@pytest.mark.parametrize("file", ["p.yaml", "ci/p.yaml"])
def test_a_learned_file_moves_with_its_project(user_box, file):
    user_box.write("ci/notes")
    user_box.write("app/source")
    user_box.write(user_box.home / "data")
    learn = [user_box.binary, "learn", "-o", file]
    first = user_box.native(*learn, "-C", "app", "--export", "made:../out", "--log", "log",
                            "--allow-read", user_box.home / "data", "--", "touch", "made")
    second = user_box.native(*learn, "--policy", file, "--force", "--", "touch", "made")
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    text = (user_box.project / file).read_text()
    assert str(user_box.root) not in text and "~/data" in text

    moved = user_box.root / "elsewhere/checkout"
    shutil.copytree(user_box.project, moved)
    result = user_box.cordon("run", "--policy", moved / file, "--", "sh", "-c", "pwd; touch made")
    assert result.stdout == f"{moved}/app\n"
    assert (moved.parent / "out/made").exists()
