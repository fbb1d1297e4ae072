"""What cordon stores or prints holds no value that was passed as a variable."""

import base64
import json
import re
import shlex
import urllib.parse
from pathlib import Path

import pytest

from evidence import read_audit
from harness import WAIT, read_line, walk
from live import detached
from processes import descendants

pytest_plugins = ["lab", "origin"]

VALUE = "Zq7-hunter2Xw9KbT4mPa81vLrd0"
AWKWARD = "p@ss w/rd+%41'\"\\é&Zq7"
LINES = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcw+ggS/jAgEA\n-----END KEY-----\n"


def assert_masked(text, value=VALUE):
    """No six bytes of it are left, in any case."""
    pieces = {value[at:at + 6].lower() for at in range(len(value) - 5)}
    assert not [piece for piece in pieces if piece in text.lower()], text


def stored(box):
    """All that is in the state directory outside the guest's own files, and beside the project."""
    paths = [*box.root.iterdir(), *(path for path in walk(box.state) if path.name == "info")]
    return "".join(path.read_text() for path in paths if path.is_file())


def logged_arguments(box, variables, *words):
    """How the audit log shows these arguments of a program."""
    log = box.root / "audit.jsonl"
    options = [word for name in variables for word in ("-e", name)]
    box.output("true", *words, options=["--rm", "--audit", log, *options], env=variables)
    return read_audit(log, "exec")[-1]["arguments"][1:]


@pytest.mark.parametrize("source", ["passed", "set", "file"])
def test_a_ci_run_leaves_the_value_nowhere(user_box, source):
    root = user_box.root
    policy = user_box.write(user_box.home / "p.yaml", f"env: {{TOKEN: {VALUE}}}")
    given = {"passed": ["-e", "TOKEN"], "set": [f"--env=TOKEN={VALUE}"],
             "file": ["--policy", policy]}[source]
    script = (f'echo {VALUE}; curl -sH "Authorization: Bearer $TOKEN" "http://$TOKEN.test/"; '
              'cp /bin/cat $TOKEN; ./$TOKEN .env 2>&-; mv $TOKEN a-$TOKEN; rm a-$TOKEN')
    user_box.write(".env", "A=b")
    result = user_box.run("sh", "-c", script, env={
        "TOKEN": VALUE if source == "passed" else None, "GITHUB_STEP_SUMMARY": root / "summary",
    }, options=["--ci", "--name", "job", "--audit", root / "audit", "--report", root / "report",
                "--log", root / "log", *given])
    assert (result.returncode, result.stdout) == (0, VALUE + "\n")
    assert_masked(stored(user_box) + user_box.cordon("ls", "--json").stdout)
    assert "Authorization: Bearer ${TOKEN}" in read_audit(root / "audit", "exec")[1]["arguments"]
    for name in ("report", "log", "summary"):
        assert "${TOKEN...}.test" in (root / name).read_text()
    verified = user_box.cordon("audit", "verify", root / "audit", "--report", root / "report")
    assert verified.returncode == 0


@pytest.mark.parametrize("value", [VALUE, AWKWARD, LINES, "hunter2"])
def test_the_usual_spellings(user_box, value):
    spelled = [urllib.parse.quote(value), urllib.parse.quote(value, safe=""),
               urllib.parse.quote_plus(value), json.dumps(value, ensure_ascii=False)[1:-1],
               value.encode().hex(), value.upper().replace("É", "é"), shlex.quote(value).strip("'")]
    assert logged_arguments(user_box, {"X": value}, f"<{value}>") == ["<${X}>"]
    for word in logged_arguments(user_box, {"X": value}, *spelled):
        assert word in ("${X}", "${X...}")
    encoded = [encode(f"{user}:{value}".encode()).decode() for user in ("a", "ab", "abc")
               for encode in (base64.b64encode, base64.urlsafe_b64encode)]
    for word in logged_arguments(user_box, {"X": value}, *encoded):
        assert re.fullmatch(r"\S{2,6}\$\{X\.\.\.\}\S?=*", word)


def test_the_parts_that_programs_take_out(user_box):
    variables = {"PEM": LINES, "URL": "https://me:s3%40cret@registry.test/npm",
                 "JSON": json.dumps({"type": "account", "key": VALUE})}
    assert logged_arguments(
        user_box, variables, LINES.splitlines()[2], "-ps3@cret", VALUE, VALUE[3:20],
        "https://registry.test/other", "account",
    ) == ["${PEM...}", "-p${URL...}", "${JSON...}", "${JSON...}", "https://registry.test/other",
          "account"]


def test_settings_hide_nothing(user_box):
    variables = {"CI": "1", "NODE_ENV": "production", "PATH": "/usr/bin:/bin", "PORT": "8080",
                 "MODE": "development", "TOOL": "/usr/bin/curl", "USE_TOKEN": "true", "EMPTY": ""}
    assert logged_arguments(user_box, variables, *variables.values()) == list(variables.values())
    assert logged_arguments(user_box, {"DB_PASS": "8080"}, "8080") == ["${DB_PASS}"]


def test_a_plain_word_spoils_no_path(user_box):
    user_box.write("postgres.conf")
    user_box.write("postgres/init.sql")
    variables = {"DB_PASSWORD": "postgres", "APP": "project", "TOKEN": VALUE}
    paths = ["/usr/lib/postgresql/bin", "-C=/tmp/Postgres", "postgres.conf", "postgres/init.sql",
             "~/postgres", str(user_box.project), "./new-project/a"]
    assert logged_arguments(user_box, variables, *paths) == paths
    others = ["postgres", "-ppostgres", "db://me:postgres@host/a", "https://host/postgres",
              "GET /hook/postgres", "scott/postgres", "/usr/bin/login postgres", f"/tmp/{VALUE}"]
    assert logged_arguments(user_box, variables, *others) == [
        word.replace("postgres", "${DB_PASSWORD}").replace(VALUE, "${TOKEN}") for word in others]


def test_a_branchs_name_hides_nothing(user_box):
    log = user_box.root / "audit"
    user_box.output("true", "evil.example", options=["--ci", "--rm", "--audit", log],
                    env={"GITHUB_REF_NAME": "evil.example"})
    assert read_audit(log, "exec")[0]["arguments"] == ["true", "evil.example"]


def test_a_sandbox_named_after_a_variable_can_be_found(user_box):
    report = user_box.root / "report"
    user_box.output("true", options=["--name", "feature-x", "-e", "BRANCH=feature-x",
                                     "--report", report])
    assert json.loads(report.read_text())["sandbox"]["name"] == "feature-x"


def test_text_that_is_cut_in_a_value(user_box):
    log, summary = user_box.root / "audit", user_box.root / "summary"
    user_box.output("true", "x" * 185 + VALUE, "y" * (65536 - 229) + VALUE,
                    options=["--name", "a", "--audit", log, "-e", f"TOKEN={VALUE}"])
    (event,) = read_audit(log, "exec")
    assert event["arguments_cut"] and event["arguments"][-1].endswith("y${TOKEN...}")
    user_box.run("x" * 190 + VALUE, options=["--ci", "--rm", "-e", f"TOKEN={VALUE}"],
                 env={"GITHUB_STEP_SUMMARY": summary})
    assert "x${TOKEN}" in summary.read_text()
    assert_masked(stored(user_box))


@pytest.mark.parametrize("value", [VALUE, AWKWARD, LINES])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_trace(user_box, value, form):
    script = ('printf "Authorization: Bearer %s" "$TOKEN" >f; dd if=f bs=9 status=none >g; '
              f'cat f; env true {"x" * 248}"$TOKEN"; ln -s -- "$TOKEN" l; readlink l >h')
    result = user_box.cordon("trace", "--rm", *form, "-e", "TOKEN", "--", "sh", "-c", script,
                             env={"TOKEN": value})
    assert (result.returncode, result.stdout) == (0, "Authorization: Bearer " + value)
    assert "Authorization: Bearer ${TOKEN}" in result.stderr and "${TOKEN...}" in result.stderr
    assert_masked(result.stderr, value)


def test_a_request_through_the_broker(user_box, origin):
    log = user_box.root / "audit"
    result = user_box.run("sh", "-c", "curl -s $URL/$HOOK; curl -sX DELETE $URL/$HOOK", options=[
        "--rm", "--audit", log, "-e", f"HOOK={VALUE}", "--ca-file", origin.certificate,
        "-e", f"URL=https://localhost:{origin.port}",
        "--allow-http", f"GET localhost:{origin.port}/*"])
    assert [line["path"] for line in read_audit(log, "request")] == ["/${HOOK}"] * 2
    assert "denied" in result.stderr
    assert_masked(log.read_text() + result.stderr)


def test_a_secret_is_masked_only_whole_so_that_guesses_tell_nothing(user_box):
    log = user_box.root / "audit"
    user_box.output("true", VALUE, VALUE[:-1], env={"TOKEN": VALUE}, options=[
        "--rm", "--audit", log, "--allow-net", "api.test", "--secret", "TOKEN@api.test"])
    assert read_audit(log, "exec")[0]["arguments"] == ["true", "${TOKEN}", VALUE[:-1]]


def test_the_variables_of_exec(user_box):
    log = user_box.root / "audit"
    with detached(user_box, "--rm", "--audit", log) as name:
        first = user_box.cordon("exec", name, "-e", "TOKEN", "--", "sh", "-c",
                                "echo $TOKEN >f; getent hosts $TOKEN.test", env={"TOKEN": VALUE})
        later = user_box.cordon("exec", name, "--", "sh", "-c", "env echo $(cat f)")
        missing = user_box.cordon("exec", name, "-e", f"TOKEN={VALUE}", "--", VALUE)
    assert later.stdout == VALUE + "\n" and "'${TOKEN}': command not found" in missing.stderr
    assert read_audit(log, "exec")[-1]["arguments"] == ["echo", "${TOKEN}"]
    assert_masked(log.read_text() + first.stderr)


def test_the_variables_of_mcp(user_box):
    log = user_box.root / "audit"
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
            "params": {"name": "run_command", "arguments": {"command": "env echo $TOKEN"}}}
    with user_box.start("mcp", "--rm", "--audit", log, "-e", f"TOKEN={VALUE}") as server:
        print(json.dumps(call), file=server.stdin, flush=True)
        assert VALUE in read_line(server.stdout)
        assert_masked(command_lines(server.pid))
        server.communicate()
    assert read_audit(log, "exec")[-1]["arguments"] == ["echo", "${TOKEN}"]


def command_lines(pid):
    """What `ps` shows of a process and of those below it."""
    def read(each):
        try:
            return Path(f"/proc/{each}/cmdline").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return ""
    return "\n".join(read(each) for each in [pid, *descendants(pid)])


@pytest.mark.parametrize("words", [["run", "--rm"], ["learn", "-o", "../p.yaml"], ["exec"]],
                         ids=lambda words: words[0])
def test_the_process_list(user_box, words):
    with detached(user_box, "--rm"), user_box.start(
            *words, "-e", f"TOKEN={VALUE}", "--", "sh", "-c", "echo $TOKEN; " + WAIT) as process:
        assert [read_line(process.stdout) for _ in range(2)] == [VALUE, "ready"]
        shown = command_lines(process.pid)
        process.communicate("\n")
    assert "TOKEN=***" in shown
    assert_masked(shown)


@pytest.mark.parametrize("words", [["policy"], ["learn", "-o", "/dev/stdout"]],
                         ids=lambda words: words[0])
def test_a_written_policy_names_the_variable(user_box, words):
    command = ["--", "sh", "-c", "curl -s $TOKEN.test"] if words[0] == "learn" else []
    result = user_box.cordon(*words, "-e", f"TOKEN={VALUE}", "-e", "NODE_ENV=production",
                             "--allow-http", f"POST hooks.test/{VALUE}", *command)
    assert "env:\n  - TOKEN\n  - NODE_ENV=production\n" in result.stdout
    assert not command or '  # - "${TOKEN...}.test' in result.stdout
    assert "left out the value of TOKEN" in result.stderr
    assert_masked(result.stdout + result.stderr)
    again = user_box.cordon("policy", "--policy", "/dev/stdin", input=result.stdout)
    assert again.returncode == 0, again.stderr


def test_learning_again_keeps_a_value_that_the_file_held(user_box):
    path = user_box.write(user_box.root / "p.yaml", "env: {REGION: eu-central-1}")
    result = user_box.cordon("learn", "-o", path, "--policy", path, "--force",
                             "-e", f"TOKEN={VALUE}", "--", "true")
    assert result.returncode == 0
    assert path.read_text().endswith("env:\n  - REGION=eu-central-1\n  - TOKEN\n")
