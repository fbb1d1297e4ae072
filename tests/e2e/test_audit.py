"""--audit, `audit verify` and --report."""

import json
import resource
import shutil

import pytest

from evidence import digest, read_audit, reported
from harness import REPOSITORY, WAIT, one_line, read_line


def audited(box, *command, options=(), **keywords):
    log = box.root / "audit.jsonl"
    return (*reported(box, *command, options=["--audit", log, *options], **keywords), log)


def test_a_run_from_start_to_exit(box):
    box.write(".env", "secret")
    box.write("old", "old")
    script = box.write("script", "#!/bin/bash\ncat .env; echo a >>old; echo b >>old; mkdir d\n"
                       "mv old d/new; chmod 600 d/new; : >empty; rm empty; exit 3\n", 0o755)
    _, report, log = audited(box, "./script", "a b", options=["-e", "TOKEN=hidden", "--pids", "9"])
    start, _, first, *_, end = read_audit(log)
    assert start["policy"]["env"] == ["TOKEN"] and "hidden" not in log.read_text()
    assert (start["command"], start["limits"]["pids"]) == (["./script", "a b"], 9)
    assert (first["path"], first["sha256"]) == ("/usr/bin/bash", digest("/usr/bin/bash"))
    assert first["script"] == {"path": str(script), "sha256": digest(script)}
    assert first["arguments"] == ["./script", "a b"]
    assert [(line["arguments"][0], line["parent"]) for line in read_audit(log, "exec")[1:]] == [
        (name, first["pid"]) for name in ("cat", "mkdir", "mv", "chmod", "rm")]
    assert [(line["change"], *(line[key].removeprefix(f"{box.project}/")
                               for key in ("path", "to") if key in line))
            for line in read_audit(log, "file")] == [
        ("written", "old"), ("created", "d"), ("renamed", "old", "d/new"), ("attributes", "d/new"),
        ("created", "empty"), ("removed", "empty")]
    assert [(line["program"], line["object"]) for line in read_audit(log, "denial")] == [
        ("cat", f"{box.project}/.env")]
    assert (end["event"], end["exit_status"], end["changes"]) == ("exit", 3, report["changes"])
    assert report["audit"] == {"lines": end["line"], "hash": end["hash"]}


def test_guest_text_stays_text(user_box):
    script = r"""touch $'a\n{"event":"exit"}\xff\e[2J'; /bin/true "$(printf %099999d 0)" """
    log = audited(user_box, "bash", "-c", script)[2]
    assert read_audit(log, "file")[0]["path"].endswith(r'/a\n{"event":"exit"}\xff\x1b[2J')
    assert read_audit(log, "exec")[-1]["arguments_cut"] and log.read_bytes().isascii()


def test_a_flood_of_denials_is_counted(user_box):
    for number in range(150):
        user_box.write(f".env{number}.local")
    _, report, log = audited(user_box, "bash", "-c", "for n in {1..20}; do cat .env*; done 2>&-")
    assert len(report["denials"]) == 100 and len(read_audit(log, "denial")) == 3000
    assert read_audit(log)[-1]["denials_omitted"] == report["denials_omitted"] == 2900


def test_limits_are_logged(user_box):
    audited(user_box, "sh", "-c", "true & wait", options=["--pids", "1"])
    log = audited(user_box, "sleep", "600", options=["--timeout", "50ms"])[2]
    assert [(line["limit"], line["effect"]) for line in read_audit(log, "limit")] == [
        ("pids", "refused"), ("timeout", "killed")]


def test_a_guests_own_124_is_no_timeout(user_box):
    report = reported(user_box, "sh", "-c", "exit 124", options=["--timeout", "1h"])[1]
    assert (report["cause"], report["limits_hit"]) == ("exited", [])


def test_a_failed_start_is_logged(user_box):
    _, report, log = audited(user_box, "true", options=["--allow-read", "/nowhere"])
    assert [line["event"] for line in read_audit(log)] == ["start", "exit"]
    assert read_audit(log)[1]["error"] == report["error"] and "/nowhere" in report["error"]


def test_verify_finds_every_damage(user_box):
    audited(user_box, "touch", "first")
    log = audited(user_box, "touch", "second")[2]
    lines = log.read_text().splitlines(keepends=True)
    first_run = [json.loads(line)["event"] for line in lines].index("exit") + 1
    assert "2 runs" in user_box.cordon("audit", "verify", log).stdout
    for damaged, said in [
        ([*lines[:2], lines[2].replace("first", "fir5t"), *lines[3:]], "line 3 was edited"),
        ([*lines[:-1], lines[-1].replace(":0,", ":1,", 1)], f"line {len(lines)} was edited"),
        (lines[:2] + lines[3:], "line 3 has another number"),
        (lines[first_run:], "line 1 has another number"),
        ([*lines[:-1], lines[-1][:-9]], "cut short"),
        (lines[:-1], "has no exit"),
        (lines[:first_run], "does not end with the expected hash"),
        ([], "is empty"),
    ]:
        log.write_text("".join(damaged))
        result = user_box.cordon("audit", "verify", log, "--report", user_box.root / "report.json")
        assert said in one_line(result, 1)


def test_a_stored_log_verifies_and_continues(user_box):
    log = shutil.copy(REPOSITORY / "tests/fixtures/audit-1.jsonl", user_box.root / "audit.jsonl")
    audited(user_box, "true")
    assert "2 runs" in user_box.cordon("audit", "verify", log).stdout


def test_another_file_is_left_alone(user_box):
    notes = user_box.write(user_box.root / "notes", "mine\n")
    assert "name a new file" in one_line(user_box.run("true", options=["--audit", notes]), 125)
    assert notes.read_text() == "mine\n"


def test_two_runs_cannot_share_a_log_at_once(user_box):
    options = ["--audit", user_box.root / "log"]
    with user_box.start("run", *options, "--", "sh", "-c", WAIT) as first:
        assert read_line(first.stdout) == "ready"
        assert "another run" in one_line(user_box.run("true", options=options), 125)


@pytest.mark.parametrize("room", [0, 1 << 17])
def test_a_log_that_cannot_be_written_ends_the_run(user_box, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    log = user_box.root / "log" if room else "/dev/full"
    result = user_box.run("bash", "-c", "mkdir /tmp/{1..2000}; sleep 600",
                          options=["--rm", "--audit", log], preexec_fn=limit if room else None)
    assert "cannot write --audit" in one_line(result, 125)
    assert not room or read_audit(log)[-1]["event"] == "file"


def test_a_minting_command_is_not_logged(user_box):
    log = user_box.root / "audit.jsonl"
    user_box.sh(":", options=["--audit", log, "--allow-net", "api.test", "--secret", "K@api.test",
                              "--secret-from", "K=VAULT_TOKEN=canary true"])
    assert read_audit(log, "start")[0]["policy"]["secret-from"] == ["K"]


@pytest.mark.parametrize("option", ["--audit", "--report", "--log", "--keep-programs",
                                    "--core-dir"])
def test_a_link_in_the_project_does_not_choose_where_evidence_goes(user_box, option):
    (user_box.project / "out").symlink_to(user_box.home / ".profile")
    (user_box.project / "here").symlink_to(".")
    result = user_box.run("true", options=["--rm", option, "out"])
    assert result.returncode == 125 and "the project's link" in result.stderr
    assert not (user_box.home / ".profile").exists()
    kept = user_box.home / "kept"
    assert user_box.run("true", options=["--rm", option, kept]).returncode == 0 and kept.exists()


@pytest.mark.parametrize("option", ["--audit", "--report", "--log"])
def test_nor_does_it_have_a_file_of_the_project_overwritten(user_box, option):
    mine = user_box.write("src/data.json", '{"version": 1}\n')
    user_box.write(".git/HEAD", "ref: refs/heads/main\n")
    (user_box.project / "data.json").symlink_to("src/data.json")
    (user_box.project / "build").symlink_to("src")
    (user_box.project / "out").symlink_to(".git")
    for path in ("data.json", "build/data.json", "out/commondir"):
        result = user_box.run("true", options=["--rm", option, path])
        assert result.returncode == 125 and "the project's link" in result.stderr
    assert mine.read_text() == '{"version": 1}\n'
    assert not (user_box.project / ".git/commondir").exists()
    for _ in range(2):
        result = user_box.native(user_box.binary, "run", "--rm", option, "build/new", "missing")
        assert result.returncode == 127 and (user_box.project / "src/new").read_text()


def test_nor_where_a_page_goes(user_box):
    log = audited(user_box, "true")[2]
    (user_box.project / "page.html").symlink_to(user_box.write(user_box.home / ".profile", "mine"))
    result = user_box.cordon("audit", "show", log, "--html", "page.html")
    assert result.returncode == 125 and (user_box.home / ".profile").read_text() == "mine"
