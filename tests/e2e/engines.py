"""Stand-ins for the runners of GitHub and GitLab, which run the shipped files' own scripts."""

import os
import re
import shutil
import string

import yaml

from harness import HANG_GUARD, REPOSITORY

# A stand-in for npm. Each step needs the one before, and none the network.
NPM = """#!/bin/sh -e
case $1 in
ci) mkdir node_modules; echo app >node_modules/app ;;
test) test -f node_modules/app; echo "passed $NODE_ENV" ;;
run) mkdir dist; cp node_modules/app dist ;;
esac
"""


def load(path):
    return yaml.safe_load((REPOSITORY / path).read_text())


def equip(box):
    """Puts cordon and the stand-in for npm on PATH."""
    box.write("tools/npm", NPM, 0o755)
    box.env["PATH"] = f"{box.binary.parent}:{box.project}/tools:{box.env['PATH']}"


class GitHub:
    """One job. `source` is the runner's copy of the action; by default, only its script."""

    def __init__(self, box, source=None):
        self.box = box
        self.action = load("action.yml")
        self.temp = box.root / "temp"
        self.files = {name: box.write(self.temp / "files" / name)
                      for name in ("ENV", "OUTPUT", "PATH", "STEP_SUMMARY")}
        self.defaults = {} if source else {"program": str(box.binary)}
        if not source:
            source = box.root / "action"
            shutil.copytree(REPOSITORY / "packaging/github", source / "packaging/github")
        box.env.update({f"GITHUB_{name}": path for name, path in self.files.items()},
                       GITHUB_ACTION_PATH=source, GITHUB_RUN_ID="1", GITHUB_JOB="test",
                       RUNNER_TEMP=self.temp, CORDON_STATE_DIR=None)

    def values(self, file):
        return dict(line.split("=", 1) for line in self.files[file].read_text().splitlines())

    def start(self, inputs):
        """The step, as a Popen."""
        declared = self.action["inputs"]
        assert set(inputs) <= set(declared)
        given = {**{name: it.get("default", "") for name, it in declared.items()},
                 **self.defaults, **inputs}

        def expand(text):
            return re.sub(r"\$\{\{ inputs\.(\S+) }}", lambda name: given[name[1]], text)

        (step,) = self.action["runs"]["steps"]
        script = self.box.write(self.temp / "step.sh", expand(step["run"]))
        env = {name: expand(value).replace("${{ runner.temp }}", str(self.temp))
               for name, value in step["env"].items()}
        return self.box.spawn("bash", "--noprofile", "--norc", "-eo", "pipefail", script,
                              env={**self.values("ENV"), **env},
                              cwd=self.box.project / expand(step["working-directory"]))

    def step(self, inputs, status=0, timeout=HANG_GUARD):
        with self.start(inputs) as process:
            output, errors = process.communicate("", timeout)
        assert process.returncode == status, output + errors
        return output + errors


def run_gitlab_job(box, job):
    """Returns the result of the script. As on a runner, after_script gets a shell of its own."""
    os.mkdir(f"{box.project}.tmp")
    env = {"CI_PROJECT_DIR": box.project, "CI_JOB_ID": "1"}
    for name, value in job["variables"].items():
        env[name] = string.Template(value).substitute(env)
    result = box.native("sh", "-ec", "\n".join(job["before_script"] + job["script"]), env=env)
    after = box.native("sh", "-ec", "\n".join(job["after_script"]), env=env)
    assert after.returncode == 0, after.stderr
    return result
