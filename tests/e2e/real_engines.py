"""The shipped examples under act and gitlab-ci-local, for `make test-engines`.

The engines run as an ordinary user, with a clean environment and made-up tokens, in a network
namespace where the npm registry's name leads to a mirror of one package.
"""

import base64
import contextlib
import hashlib
import io
import json
import os
import shutil
import signal
import ssl
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

import harness
from engines import load
from evidence import read_report
from harness import HANG_GUARD, REPOSITORY, read_line
from lab import GOOD, Server, read_head
from reviewing import succeeded
from screens import until

pytest_plugins = ["lab"]

REGISTRY = "registry.npmjs.org"
TOKEN = "made-up-token-0123456789"
ACTION = "./.github/actions/cordon"

# Its install script leaves a mark, which the tests below look for on both sides of the wall.
PACKAGE = {
    "package.json": json.dumps({"name": "answer", "version": "1.0.0",
                                "scripts": {"postinstall": "touch ~/installed"}}),
    "index.js": "module.exports = 42", ".travis.yml": ""}
TEST = """set -e
test -e ~/installed
if env | grep made-up-token; then exit 9; fi
echo '::error file=test.sh,line=1::only an annotation'; echo '::add-mask::answer'
psql -qc "create table t as select $(node -p 'require("answer")') as n"
echo "the answer is $(psql -Atc 'select n from t')"
"""


def pack():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in PACKAGE.items():
            entry = tarfile.TarInfo("package/" + name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture
def mirror(user_box, lab, tmp_path):
    """Makes a project that depends on the mirror's package. Yields the paths that are asked for."""
    tarball, path, asked = pack(), "/answer/-/answer-1.0.0.tgz", []
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=t "
        f"-addext subjectAltName=DNS:{REGISTRY} -keyout key.pem -out cert.pem".split(),
        cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")

    def serve(client):
        with context.wrap_socket(client, server_side=True) as stream:
            asked.append(read_head(stream).split(" ")[1])
            stream.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
                           % (len(tarball), tarball))

    own = {"name": "app", "version": "1.2.3", "dependencies": {"answer": "1.0.0"}}
    digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
    user_box.write("package.json", json.dumps({**own, "scripts": {
        "test": "sh test.sh", "build": "mkdir dist && node -p 'require(\"answer\")' >dist/app"}}))
    user_box.write("package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {
        "": own, "node_modules/answer": {
            "version": "1.0.0", "resolved": f"https://{REGISTRY}{path}",
            "integrity": "sha512-" + digest, "hasInstallScript": True}}}))
    user_box.write("test.sh", TEST)
    user_box.write("cert.pem", (tmp_path / "cert.pem").read_text())
    user_box.write(".npmrc", f"registry=https://{REGISTRY}/\ncafile=cert.pem\naudit=false\n"
                             "update-notifier=false\n")
    lab.zone[REGISTRY] = [GOOD]
    with Server(serve, (GOOD, 443)):
        yield asked


@pytest.fixture
def tools(lab):
    """The engines, where every user can reach them. The mount exists only in the lab."""
    place = harness.public_directory()
    subprocess.run(["mount", "--bind", os.environ["ENGINE_PREFIX"], place], check=True)
    yield place
    subprocess.run(["umount", "--lazy", place], check=True)
    place.rmdir()


class Engine:
    """Runs `pipeline`, which a test may edit first."""

    needs_cache = False

    def __init__(self, box, tools, asked):
        self.box, self.tools, self.asked = box, tools, asked
        box.write(box.root / "bin/.keep")
        (box.root / "bin/node").symlink_to(tools / "conda/bin/node")
        box.env.update(CORDON_STATE_DIR=None,
                       PATH=f"{box.root}/bin:{box.binary.parent}:{harness.SYSTEM_PATH}")

    @contextlib.contextmanager
    def start(self):
        self.box.write(self.pipeline_path, yaml.safe_dump(self.pipeline, sort_keys=False))
        succeeded(self.box.native("sh", "-ec", """
            git init -q -b main; git add -A
            git -c user.name=a -c user.email=a@a.test commit -qm test --allow-empty
            git config remote.origin.url https://forge.test/group/app.git"""))
        shutil.rmtree(self.artifacts, ignore_errors=True)
        with self.box.spawn(*self.command(), stderr=subprocess.STDOUT) as process:
            yield process

    def run(self, succeeds=True, timeout=HANG_GUARD):
        with self.start() as process:
            log = process.communicate("", timeout)[0]
        print(log)
        assert (process.returncode == 0) == succeeds
        return log

    def cancel(self, line):
        """Presses Ctrl-C once the job has printed `line`."""
        with self.start() as process:
            while not read_line(process.stdout).rstrip().endswith(line):
                pass
            os.killpg(process.pid, signal.SIGINT)
            print(process.communicate("", HANG_GUARD)[0])
        assert process.returncode != 0

    def steps(self, directory=None):
        """The results in the job's report, once the audit log has been verified against that."""
        (report,) = (directory or self.artifacts).rglob("*.report.json")
        (log,) = report.parent.glob("*.audit.jsonl")
        succeeded(self.box.cordon("audit", "verify", log, "--report", report))
        assert TOKEN not in log.read_text() + report.read_text()
        return [(step["kind"], step["exit_status"], step["cause"])
                for step in read_report(report)["steps"]]

    def processes(self):
        """Those that still work in this test's directory."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if str(self.box.root).encode() in (process / "environ").read_bytes():
                    found.append((process / "comm").read_text())
        return found


class Act(Engine):
    pipeline_path = ".github/workflows/test.yml"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.artifacts = self.box.root / "store/artifacts"
        self.pipeline = load("examples/ci/github-service.yml")
        self.pipeline["on"] = self.pipeline.pop(True)  # YAML 1.1 reads `on` as a boolean
        self.job = self.pipeline["jobs"]["test"]
        for step in self.job["steps"]:
            if step.get("uses") == ACTION:
                step["with"]["program"] = str(self.box.binary)
        self.box.write(f"{ACTION}/action.yml", (REPOSITORY / "action.yml").read_text())
        shutil.copytree(REPOSITORY / "packaging/github",
                        self.box.project / ACTION / "packaging/github")
        shutil.copytree(REPOSITORY / "tests/engines/stand-ins", self.box.root / "stand-ins")

    def command(self):
        stand_ins = [f"--local-repository=actions/{name}@v4={self.box.root}/stand-ins/{name}"
                     for name in ("cache", "upload-artifact")]
        return [self.tools / "conda/bin/act", "push", "-P", "ubuntu-24.04=-self-hosted",
                "--action-offline-mode", "--container-daemon-socket", "-", "--no-cache-server",
                "-s", f"GITHUB_TOKEN={TOKEN}", "--env", f"STORE={self.box.root}/store", *stand_ins]

    def step(self, name):
        (step,) = (each for each in self.job["steps"] if each.get("id") == name)
        return step


class GitLab(Engine):
    pipeline_path = ".gitlab-ci.yml"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.artifacts = self.box.project / ".gitlab-ci-local/artifacts"
        self.pipeline = load("examples/ci/gitlab-service.yml")
        self.job = self.pipeline["test"]
        del self.job["image"]
        self.box.write("ci/cordon.yml", (REPOSITORY / "packaging/gitlab-ci.yml").read_text())
        self.box.write(".gitignore", ".gitlab-ci-local\n")

    def command(self):
        # Only an isolated job gets the cache. But the engine then makes the checkout anew before
        # after_script, which GitLab's runner does not, and so loses what the script has exported.
        isolation = ["--shell-isolation"] if self.needs_cache else []
        return ["node", self.tools / "node_modules/gitlab-ci-local/dist/index.js", "--no-color",
                "--shell-executor-no-image", "--no-artifacts-to-source", *isolation,
                "--variable", f"CI_JOB_TOKEN={TOKEN}"]


@pytest.fixture
def act(user_box, tools, mirror):
    return Act(user_box, tools, mirror)


@pytest.fixture
def gitlab(user_box, tools, mirror):
    return GitLab(user_box, tools, mirror)


@pytest.fixture(params=["act", "gitlab"])
def engine(request):
    return request.getfixturevalue(request.param)


def test_a_job_installs_tests_and_leaves_its_artifacts(engine):
    assert "the answer is 42" in engine.run()
    assert [path.read_text() for path in engine.artifacts.rglob("dist/app")] == ["42\n"]
    steps = engine.steps()
    assert {step for step in steps if step[0] != "detached"} == {
        ("run", 0, "exited"), ("exec", 0, "exited")}
    assert [cause for kind, _, cause in steps if kind == "detached"] == ["stopped"]
    assert engine.processes() == []
    assert not [path for name in ("installed", "node_modules", ".npm")
                for path in engine.box.root.rglob(name)]


def test_the_next_job_installs_from_the_cache(engine):
    engine.needs_cache = True
    for _ in range(2):
        assert "the answer is 42" in engine.run()
        assert engine.asked == ["/answer/-/answer-1.0.0.tgz"]


def test_a_failing_step_fails_the_job_and_leaves_its_evidence(engine):
    engine.box.write("test.sh", "psql -c 'select * from nothing' || exit 3")
    assert '"nothing" does not exist' in engine.run(succeeds=False)
    assert engine.steps()[-1] == ("exec", 3, "exited")
    assert not list(engine.artifacts.rglob("dist")) and engine.processes() == []


def test_the_action_passes_outputs_and_annotations_and_no_other_command(act):
    plain_step = {"run": r"cordon run --ci -- printf '::add-mask::later\nlater on\n'"}
    act.job["steps"].insert(-1, plain_step)
    log = act.run()
    assert "built version 1.2.3" in log and "| later on" in log
    assert "::error file=test.sh,line=1::only an annotation" in log
    assert "database system is ready to accept connections" in log


def test_the_action_builds_cordon_for_the_plain_example(act):
    source = act.box.project / ACTION
    names = subprocess.run(["git", "ls-files", "-z"], cwd=REPOSITORY, check=True,
                           capture_output=True).stdout
    subprocess.run(["rsync", "-0a", "--files-from=-", REPOSITORY, source], input=names, check=True)
    act.job["steps"] = load("examples/ci/github.yml")["jobs"]["test"]["steps"]
    act.box.write("test.sh", 'echo "passed $NODE_ENV"')
    act.box.env["PATH"] = act.box.env["PATH"].replace(f":{act.box.binary.parent}", "")
    assert "passed test" in act.run(timeout=10 * HANG_GUARD)
    assert act.steps() == [("run", 0, "exited")] * 2
    assert (act.artifacts / "out/dist/app").read_text() == "42\n"


SLEEP = "echo now $((6 * 7)); sleep 600"


@pytest.mark.parametrize("name", ["install", "build"])
def test_a_cancelled_workflow_ends_its_guests_and_leaves_its_evidence(act, name):
    act.step(name)["with"]["run"] = SLEEP
    act.cancel("now 42")
    assert act.steps()[-1][2] == "stopped"
    assert act.processes() == []


@pytest.mark.parametrize("line", [0, 3], ids=["run", "exec"])
def test_a_cancelled_pipeline_ends_its_guests_and_leaves_its_evidence(gitlab, line):
    script = gitlab.job["script"]
    script[line] = script[line].split(" -- ")[0] + f" -- sh -c '{SLEEP}'"
    gitlab.cancel("now 42")
    until(lambda: gitlab.processes() == [])
    assert gitlab.steps(gitlab.box.root / "project.tmp")[-1][2] == "stopped"
