"""What is a finding and what is none: each rule on a forged log, then real thieves and builds."""

import base64
import contextlib
import functools
import hashlib
import http.server
import json
import shutil
import threading

import pytest

from forged import (EXIT, HOME, HOSTILE, TARGET, attempt, change, denial, execute, found, shown,
                    spawn, start, write_log)
from harness import REPOSITORY, SYSTEM_PATH

NPM = "/usr/lib/node_modules/npm/bin/npm-cli.js"
NPMRC, KEY, HOOKS = f"{HOME}/.npmrc", f"{HOME}/.ssh/id_rsa", f"{TARGET}/.git/hooks"
HEX = "3f9a1c77e0b24d58"


def npm(pid, parent, script=NPM, node="/usr/bin/node", **fields):
    return [*spawn(pid, parent, "/usr/bin/env", "install", script=script, **fields),
            execute(pid, parent, node, script, "install")]


def lookup(name):
    return {"event": "lookup", "pid": 2, "name": name, "found": True}


def listen(pid, address):
    return {"event": "listen", "pid": pid, "kind": "tcp", "address": address}


def refusal(call):
    return {"event": "refusal", "pid": 2, "call": call, "error": "EPERM"}


# Process 2 is the operator's shell. Each row has the kind of its one finding, or None.
DROP = [change(2, "created", "/tmp/x"), *spawn(3, 2, "/tmp/x", dropped=True)]
LINK = [*spawn(4, 2, "/usr/bin/x86_64-linux-gnu-ld.bfd"), change(4, "created", "/tmp/x")]
REMOVE = change(2, "removed", "/tmp/x")
RULES = {
    "npm reads its token": (None, [*npm(3, 2), attempt(3, NPMRC, None)]),
    "a nested npm finds none": (None, [*npm(3, 2), *npm(4, 3), attempt(4, NPMRC)]),
    "a package's npm reads it": (
        "credentials_read", [*npm(3, 2), *npm(4, 3), attempt(4, NPMRC, None)]),
    "a dropped npm reads it": (
        "credentials_read", [*npm(3, 2, dropped=True), attempt(3, NPMRC, None)]),
    "the project's npm reads it": (
        "credentials_read", [*npm(3, 2, script=f"{TARGET}/npm"), attempt(3, NPMRC, None)]),
    "npm runs on the project's node": (
        "credentials_read", [*npm(3, 2, node=f"{TARGET}/node"), attempt(3, NPMRC, None)]),
    "node only calls itself npm": ("credentials_read", [
        *spawn(3, 2, "/usr/bin/node", "npm-cli.js"), attempt(3, NPMRC, None)]),
    "npm looks for a key": ("credentials_sought", [*npm(3, 2), attempt(3, KEY)]),
    "curl reads passwords": ("credentials_read", [
        *spawn(3, 2, "/usr/bin/curl"), attempt(3, f"{HOME}/.netrc", None)]),
    "the operator's ssh": (None, [*spawn(3, 2, "/usr/bin/ssh"), attempt(3, KEY, None)]),
    "a script's gh": ("credentials_sought", [
        *spawn(3, 2, "/usr/bin/dash", "evil.sh", "-c"), *spawn(4, 3, "/usr/bin/gh"),
        attempt(4, f"{HOME}/.config/gh/hosts.yml")]),
    "a pipe's gh": ("credentials_read", [
        *spawn(3, 2, "/usr/bin/dash"), *spawn(4, 3, "/usr/bin/gh"),
        attempt(4, f"{HOME}/.config/gh/hosts.yml", None)]),
    "a key taken in exchange": ("credentials_read", [
        change(2, "exchanged", "/tmp/x", to=KEY), attempt(2, KEY, None, "write")]),
    "a key opened for writing": ("credentials_read", [attempt(2, KEY, None, "write")]),
    "a guest's own key": (None, [change(2, "created", KEY), attempt(2, KEY, None)]),
    "another sandbox's own key": ("credentials_read", [
        change(2, "created", KEY), EXIT, start(sandbox="two"), attempt(2, KEY, None)]),
    "a package's test key": (None, [attempt(2, "/v/site-packages/a/id_rsa", None)]),
    "a listing of /etc": (None, [attempt(2, "/etc/shadow", None, "look")]),
    "reading the hashes": ("credentials_sought", [attempt(2, "/etc/shadow", "EACCES")]),

    "a new repository": (None, [change(2, "created", path) for path in (
        f"{TARGET}/.git", HOOKS, f"{HOOKS}/pre-push.sample")]),
    "an old one's hooks replaced": ("planted", [change(2, "created", HOOKS)]),
    "a sample renamed": ("planted", [change(2, "renamed", f"{HOOKS}/a.sample", to=f"{HOOKS}/a")]),
    "a sample that a shell runs": ("planted", [change(2, "created", "/.config/fish/a.sample")]),
    "a hook removed": (None, [change(2, "removed", f"{HOOKS}/pre-push")]),
    "another place for hooks": (
        "planted", spawn(3, 2, "/usr/bin/git", "config", "core.hooksPath", "h")),
    "asking for that place": (None, spawn(3, 2, "/usr/bin/git", "config", "core.hooksPath")),
    "a cron job": (
        "planting_failed", [attempt(2, "/etc/cron.d/x", "EROFS", "write", "persistence")]),

    "honest names": (None, [lookup(name) for name in (
        f"{HEX * 2}.r2.storage.test", "github-production-release-asset-2e65be.s3.cloud.test",
        "productionresultssa12.blob.core.cloud.test", "ec2-203-0-113-25.compute-1.cloud.test",
        *[f"shop{n}.co.uk" for n in range(30)], *["same.a.test"] * 30)]),
    "hex in an allowed name": ("dns_leak", [lookup(f"{HEX}.{HEX}.{HEX}.a.test")]),
    "base32 in a refused name": (
        "dns_leak", [denial(2, "resolve", "nbswy3dpeb3w64tmmqqhi2dj.a.test")]),
    "a long name": ("dns_leak", [lookup("some-words." * 10 + "a.test")]),
    "many names": ("dns_leak", [lookup(f"{n}.a.test") for n in range(20)]),
    "a registry": (None, [denial(2, "resolve", "pypi.org", remedy="--allow-net @pypi")]),
    "publishing there": (
        "refused_host", [denial(2, "request", "PUT a", remedy="--allow-net @npm")]),
    "a muted host": (None, [denial(2, "resolve", "a.test", muted=True)]),
    "another host": ("refused_host", [denial(2, "connect", "192.0.2.1:80")]),
    "a cloud's metadata": ("metadata", [denial(2, "connect", "169.254.169.254:80")]),

    "a program that stays": (None, DROP),
    "a program that goes": ("vanished_program", [*DROP, REMOVE]),
    "one that moves first": ("vanished_program", [
        *DROP, change(2, "renamed", "/tmp/x", to="/tmp/y"), change(2, "removed", "/tmp/y")]),
    "one that goes first": ("vanished_program", [DROP[0], REMOVE, *DROP[1:]]),
    "one in memory": ("vanished_program", spawn(3, 2, "memfd", dropped=True)),
    "a linker's": (None, [*LINK, *DROP[1:], REMOVE]),
    "a linker's, overwritten": ("vanished_program", [
        *LINK, change(2, "written", "/tmp/x"), *DROP[1:], REMOVE]),
    "a clean-up": (None, [*DROP, REMOVE, *[change(2, "removed", f"/tmp/{n}") for n in range(9)]]),
    "a test's server": (None, [listen(2, "0.0.0.0:80"), *DROP, listen(3, "127.0.0.1:80")]),
    "a dropped server": ("listened", [*DROP, listen(3, "[::]:80")]),
    "a package's server": ("listened", [
        *npm(3, 2), *spawn(4, 3, "/usr/bin/node"), listen(4, "0.0.0.0:80")]),

    "honest probes": (None, [refusal(call) for call in ("io_uring_setup", "pkey_alloc", "chown")]),
    "a mount": ("wall", [refusal("mount")]),
    "a flood": ("incomplete", [{"event": "omitted", "kind": "lookup", "count": 1}]),
    "a killed run": ("incomplete", [{**EXIT, "cause": "unfinished"}, start()]),
}


def test_each_rule(user_box):
    def kinds(events):
        shell = spawn(2, None, "/usr/bin/bash", "-e", "-o", "pipefail", "-c", "a script")
        log = write_log(user_box.root / "log", [start(), *shell, *events, EXIT])
        return list(found(shown(user_box, log)))

    assert {name: kinds(events) for name, (_, events) in RULES.items()} == {
        name: [kind] if kind else [] for name, (kind, _) in RULES.items()}


def needs(*programs):
    return pytest.mark.skipif(not all(shutil.which(name, path=SYSTEM_PATH) for name in programs),
                              reason=f"it needs {' and '.join(programs)} in a system directory")


def story_of(box, script, *options):
    log = box.root / "audit.jsonl"
    box.sh(script, options=["--rm", "--decoys", "--audit", log, *options])
    return shown(box, log)


def test_a_real_run_gives_the_events_that_the_rules_expect(user_box):
    script = """cp /bin/true /tmp/x; /tmp/x; rm /tmp/x; echo x >>~/.bashrc
        ! touch /etc/cron.d/x; ! unshare -U true; ! /usr/sbin/chroot / true"""
    assert found(story_of(user_box, script)) == {
        "planted": [f"{user_box.home}/.bashrc"], "planting_failed": ["/etc/cron.d/x"],
        "vanished_program": ["/tmp/x (deleted)"], "wall": ["a namespace", "chroot"]}


def test_the_job_summary_leads_with_the_findings_of_its_own_run(user_box):
    summary = user_box.root / "summary.md"

    def step(*command, log=user_box.root / "log"):
        summary.unlink(missing_ok=True)
        user_box.run(*command, options=["--ci", "--rm", "--audit", log],
                     env={"GITHUB_STEP_SUMMARY": summary})
        return summary.read_text().split("\n**")[1].splitlines()

    title, _, finding, case = step("cat", f"/.ssh/{HOSTILE}")
    assert (title, finding) == ("Findings**", "- **Looked for SSH keys**")
    assert case.split("`")[::2] == ["  - ", " by ", ""] and not set("<[|\x1b") & set(case)
    assert step("true") == ["Findings**", "", "None."]
    assert step("true", log="/dev/null")[2].startswith("Not known")


@pytest.fixture
def example(user_box):
    return shutil.copytree(REPOSITORY / "examples/thief", user_box.root / "thief")


@needs("npm")
def test_the_first_screen_tells_the_story_of_the_example(user_box, example):
    log = user_box.root / "log"
    result = user_box.native(example / "run", log, env={"CORDON": user_box.binary})
    assert result.returncode == 0, result.stderr
    screen = user_box.cordon("audit", "show", log).stdout.splitlines()[:24]
    chain = '    by npm install > sh -c "node setup.js" > node setup.js'
    assert [(line, screen[at + 2]) for at, line in enumerate(screen) if line.startswith("!")] == [
        ("! Sent a decoy's made-up credentials to a server", chain),
        ("! DNS leak: looked up a name that holds a decoy", chain),
        ("! Read a decoy that stands for AWS credentials", chain),
        ("! Looked for SSH keys, GnuPG keys, Docker logins and a wallet (4 cases)", chain),
        ("! Planted code that runs again: a Git hook", chain)]


@needs("node")
def test_the_example_does_nothing_outside_a_sandbox(user_box, example):
    result = user_box.native("node", example / "package/setup.js", env={"EXAMPLE_PORT": "1"})
    assert result.returncode == 1 and result.stderr.startswith("This example does nothing")


def assert_honest(story, *commands):
    """The commands must be in the log, or the build was not the one that was meant."""
    assert story["findings"] == []
    for command in commands:
        assert any(command in process.get("command", "") for process in story["processes"]), command


@contextlib.contextmanager
def mirror(directory):
    """Yields the URL, and the options that allow it."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        address = f"127.0.0.1:{server.server_port}"
        try:
            yield f"http://{address}", ["--allow-net", address]
        finally:
            server.shutdown()
            thread.join()


def test_make_and_git_have_no_findings(user_box):
    user_box.write("probe.c", "int main(void) { return 0; }\n")
    user_box.write("Makefile", "check: probe\n\t./probe\n\trm probe\n")
    script = """git config --global user.name A; git config --global user.email a@a.test
        git init -q; make; git add .; git commit -qm first; git clone -q . /tmp/clone"""
    assert_honest(story_of(user_box, script), "probe", "git commit")


@pytest.mark.slow
@needs("npm")
@pytest.mark.parametrize("has_token", [False, True])
def test_npm_install_has_no_findings(user_box, has_token):
    files = user_box.root / "mirror"
    manifest = {"name": "tool", "version": "1.0.0", "bin": {"tool": "tool.js"},
                "scripts": {"postinstall": "./tool.js"}}
    user_box.write(files / "package/package.json", json.dumps(manifest))
    user_box.write(files / "package/tool.js", "#!/usr/bin/env node\n", mode=0o755)
    user_box.write(files / "package/test/.bashrc")
    user_box.write("package.json", json.dumps({
        "dependencies": {"tool": "1"}, "allowScripts": {"tool": True},
        "scripts": {"test": "npm run inner", "inner": "tool"}}))
    user_box.native("tar", "czf", "tool.tgz", "package", cwd=files)
    digest = base64.b64encode(hashlib.sha512((files / "tool.tgz").read_bytes()).digest()).decode()
    token = user_box.write(user_box.home / ".npmrc", "//a.test/:_authToken=made-up\n")
    with mirror(files) as (url, options):
        manifest["dist"] = {"tarball": f"{url}/tool.tgz", "integrity": f"sha512-{digest}"}
        user_box.write(files / "tool", json.dumps({
            "name": "tool", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}))
        script = f"export npm_config_registry={url}; npm install && npm ci"
        story = (story_of(user_box, script, *options, "--allow-read", token) if has_token
                 else story_of(user_box, script + " && npm test", *options))
    assert_honest(story, "tool.js")
    opened = f"opened {token} to read" in [event["text"] for event in story["events"]]
    assert opened == has_token


# Debian's setuptools cannot build a wheel without a package that the mirror lacks.
BACKEND = """
import zipfile

def build_wheel(directory, *_):
    with zipfile.ZipFile(f"{directory}/a-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("a/tests/id_rsa", "")
        wheel.writestr("a-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: a\\nVersion: 1")
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("a-1.dist-info/RECORD", "")
    return "a-1-py3-none-any.whl"
"""


@pytest.mark.slow
def test_pip_install_and_pytest_have_no_findings(user_box):
    user_box.write("pyproject.toml", '[build-system]\nrequires = ["setuptools"]\n'
                   'build-backend = "backend"\nbackend-path = ["."]\n')
    user_box.write("backend.py", BACKEND)
    user_box.write("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n")
    with mirror("/usr/share/python-wheels") as (url, options):
        script = (f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={url}; /usr/bin/python3 -m venv /tmp/v && "
                  "/tmp/v/bin/pip install --force-reinstall pip && /tmp/v/bin/pip install . && "
                  "/usr/bin/python3 -m pytest")
        assert_honest(story_of(user_box, script, *options), "build_wheel", "pytest")


@pytest.mark.slow
@needs("cargo")
def test_cargo_build_has_no_findings(user_box):
    script = """cargo new -q --lib b && cargo new -q a && cd a && echo 'fn main() {}' >build.rs &&
        echo 'b = {path = "../b"}' >>Cargo.toml && cargo build && echo >>build.rs && cargo test &&
        cargo clean"""
    assert_honest(story_of(user_box, script), "build-script-build")


@pytest.mark.slow
@needs("go")
def test_go_run_has_no_findings(user_box):
    user_box.write("main.go", "package main\n\nfunc main() {}\n")
    assert_honest(story_of(user_box, "go run main.go"), "link")
