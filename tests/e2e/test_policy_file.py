"""--policy, `cordon policy` and `cordon why`."""

import json
import shutil

import jsonschema
import pytest

from harness import REPOSITORY, one_line

SCHEMA = REPOSITORY / "docs/schemas/policy.schema.json"
DEFAULTS = "pids: 16384\ndisk: 64G\ninodes: 2000000\n"
SAMPLE = "rm: yes\nallow-net: '@npm'\nenv:\n  A: é b\n  PASSED:\ntimeout: 90\n"
PRINTED = ('rm: true\nallow-net:\n  - "@npm"\nenv:\n  - "A=é b"\n  - PASSED\ntimeout: 1m30s\n'
           + DEFAULTS)


def printed(box, *options, **keywords):
    result = box.cordon("policy", *options, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("content", [
    SAMPLE, SAMPLE.replace("\n", "\r\n"), SAMPLE.encode("utf-8-sig"), SAMPLE.encode("utf-16"),
    f"---\n# remark\n{SAMPLE}deny-net:\nquiet: false\n...\n",
    json.dumps({"rm": True, "allow-net": ["@npm"], "env": ["A=é b", "PASSED"], "timeout": "1.5m"}),
], ids=["plain", "crlf", "bom", "utf-16", "markers", "json"])
def test_every_spelling_of_a_file_means_the_same(user_box, content):
    user_box.write("p.yaml", content)
    assert printed(user_box, "--policy", "p.yaml", env={"PASSED": "hidden"}) == PRINTED


def test_options_add_to_a_file_and_beat_its_single_values(box):
    box.write(box.root / "etc/data", "beside\n")
    box.write(box.home / "data", "home\n")
    path = box.write(box.root / "etc/p.yaml", "no-target: true\ntimeout: 1ms\nrm: true\n"
                     "allow-read: [data, ~/data]\nenv: {A: file, B: file}\n")
    options = ["-e", "B=option", "--timeout", "1h", "-C", ".", "--policy", path]
    assert box.sh("cat ../etc/data ~/data; echo $A $B $PWD", options=options) == \
        f"beside\nhome\nfile option {box.project}\n"


def test_a_later_file_beats_an_earlier_one(user_box):
    user_box.write("a.yaml", "rm: true\nquiet: true\nname: one\n")
    assert printed(user_box, "--policy", "a.yaml", "--policy", "/dev/stdin",
                   input="rm: false\nname: two\n") == f"name: two\n{DEFAULTS}quiet: true\n"


@pytest.mark.parametrize("content, expected", [
    ("rm: true\nallow_net: a.test\n", ":2: unknown key 'allow_net'; did you mean 'allow-net'?"),
    ("rm: true\n\nmemory: lots\n", ":3: --memory 'lots' is not a size"),
    ("allow-net:\n- a.test\n- https://b.test\n- c.test\n", ":3: --allow-net 'https://b.test'"),
    ("rm: true\nexport: dist\nquiet: true\n", ":2: --export 'dist' needs"),
    ("with: [rust, pyton]\n", ":1: --with 'pyton' is neither a preset nor in PATH; did you"),
    ("target: .\nno-target: true\n", ":2: --target and --no-target contradict"),
    ("allow-read:\n- .\n- missing\n", ":3: cannot use --allow-read"),
    ("rm: true\ntarget: missing\n", ":2: cannot use the target"),
    ("rm: true\naudit: missing/log\n", ":2: cannot"),
    ("rm: maybe\n", ":1: 'rm' cannot be 'maybe'"),
    ("timeout: [1, 2]\n", ":1: 'timeout' takes a single value"),
    ("timeout:\n", ":1: 'timeout' has an empty value"),
    ("allow-read: ~\n", ":1: '~' is ambiguous"),
    ("allow-net:\n- @npm\n", "quote a value that starts with @"),
    ("deny-net: a.test\ndeny-net: b.test\n", ":2: 'deny-net' is given twice"),
    ("rm: true\n---\nquiet: true\n", ":3: a second document"),
    ("policy: other.yaml\n", ":1: a policy cannot include another"),
    ('deny-read: "a\\0b"\n', ":1: a value holds a NUL"),
    (b"rm: true\nname: \xe9\n", "save the file as UTF-8"),
    ("- rm\n", ":1: a policy is made of 'key: value' lines"),
    ("env: &a [A]\nwith: [*a, *a]\n", ":2: a policy has no aliases"),
    ("env: " + "[" * 500000, ":1: 'env' takes a list"),
    ("env: [" + "A," * 30000 + "]", "at most 20000 values"),
    ("#" * (2 << 20), "larger than 1 MiB"),
], ids=lambda value: repr(value[:24]))
def test_a_bad_file_is_refused_with_its_line(user_box, content, expected):
    user_box.write("p.yaml", content)
    report = user_box.root / "report"
    result = user_box.run("echo", "ran", options=["--policy", "p.yaml", "--report", report])
    line = one_line(result, 125)
    assert "p.yaml" in line and expected in line and not result.stdout
    assert expected in json.loads(report.read_text())["error"]


def test_a_bad_option_is_not_blamed_on_the_file(user_box):
    user_box.write("p.yaml", "allow-net: a.test\n")
    result = user_box.cordon("policy", "--policy", "p.yaml", "--allow-net", "b.test:0")
    assert one_line(result, 125).startswith("cordon: --allow-net 'b.test:0'")


def test_the_printed_policy_reads_back_from_anywhere(user_box):
    first = printed(user_box, "--allow-read", "../a #b", "--name", "123", "--home", "no",
                    "--export", "dist/*:out", "--deny-read", "*.pem", "--memory", "1.5GiB",
                    "-e", 'CC=x\n"\x1b\\\u202e', "--allow-net", "[2001:db8::1]:22")
    assert f"dist/*:{user_box.project}/out" in first and "\x1b" not in first
    path = user_box.write(user_box.home / "p.yaml", first)
    assert printed(user_box, "--policy", path, cwd=user_box.root) == first


def test_the_published_schema_is_current(user_box):
    schema = json.loads(SCHEMA.read_text())
    assert json.loads(printed(user_box, "--schema")) == schema, \
        f"run: cordon policy --schema >{SCHEMA}"
    jsonschema.validate({"rm": True, "with": "go", "env": {"A": 1}, "timeout": "1h30m"}, schema)
    for wrong in ({"allow_net": []}, {"policy": "a"}, {"memory": "lots"}, {"pids": 0}):
        assert not jsonschema.Draft7Validator(schema).is_valid(wrong)


@pytest.mark.parametrize("options, path, expected", [
    ([], "plain", "allowed: {project}/plain lies in the target"),
    ([], "/etc/passwd", "allowed: /etc/passwd lies in a system directory"),
    ([], ".env", "denied: {project}/.env is withheld"),
    (["--allow-read", ".env"], ".env", "shown by --allow-read .env"),
    (["--deny-read", "pl*"], "link", "denied: {project}/plain is covered by --deny-read pl*"),
    ([], "../home/notes", "show it with --allow-read {home}/notes"),
    (["--allow-read", "../home"], "../home/notes", "shown by --allow-read ../home"),
    ([], "../home/.cargo/bin/tool", "show it with --with rust"),
    (["--with", "rust"], "../home/.cargo/bin/tool", "shown by --with rust"),
])
def test_why_read_agrees_with_a_run(user_box, options, path, expected):
    for name in ("plain", ".env", "../home/notes", "../home/.cargo/bin/tool"):
        user_box.write(name)
    (user_box.project / "link").symlink_to("plain")
    result = user_box.cordon("why", *options, "read", path)
    assert expected.format(project=user_box.project, home=user_box.home) in result.stdout
    assert result.returncode == user_box.run("cat", path, options=options).returncode


@pytest.mark.parametrize("destination, status, expected", [
    ("a.good.test:443", 0, "covered by --allow-net *.good.test"),
    ("a.good.test:22", 1, "allow it with --allow-net a.good.test:22"),
    ("bad.good.test:443", 1, "covered by --deny-net bad.good.test"),
    ("pinned.good.test:443", 1, "covered by --deny-net 192.0.2.0/24"),
    ("localhost:5432", 0, "covered by --allow-net localhost:5432"),
    ("api.test:443", 0, "only the requests of --allow-http"),
    ("pypi.org", 1, "allow it with --allow-net @pypi"),
    ("*.good.test:443", 125, "is not HOST:PORT"),
])
def test_why_net_names_the_rule(user_box, destination, status, expected):
    user_box.write("p.yaml", "allow-net: ['*.good.test', 'localhost:5432']\n"
                   "deny-net: [bad.good.test, 192.0.2.0/24]\n"
                   "add-host: pinned.good.test:192.0.2.1\nallow-http: GET api.test/*\n")
    result = user_box.cordon("why", "--policy", "p.yaml", "net", destination)
    assert result.returncode == status and expected in result.stdout + result.stderr


@pytest.mark.parametrize("options, program, expected", [
    ([], "true", "allowed: no --allow-exec or --deny-exec restricts /usr/bin/true"),
    (["--deny-exec", "true"], "./copy", "denied: ./copy has the content of --deny-exec true"),
    (["--allow-exec", "true"], "./copy", "allowed: ./copy has the content of --allow-exec true"),
    (["--allow-exec", "false"], "true", "allow it with --allow-exec /usr/bin/true"),
    (["--allow-exec", "./script"], "./script", "needs an interpreter: no rule covers /bin/sh"),
    (["--deny-read", "copy"], "./copy", "is covered by --deny-read copy"),
])
def test_why_exec_agrees_with_a_run(user_box, options, program, expected):
    shutil.copy("/usr/bin/true", user_box.project / "copy")
    user_box.write("script", "#!/bin/sh\n", 0o755)
    result = user_box.cordon("why", *options, "exec", program)
    assert expected in result.stdout
    assert {0: 0, 1: 126}[result.returncode] == user_box.run(program, options=options).returncode
