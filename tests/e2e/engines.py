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
    """One job. `source` is the runner's copy of the action; by default, only its scripts."""

    def __init__(self, box, source=None):
        self.box = box
        self.action = load("action.yml")
        self.temp = box.root / "temp"
        self.files = {name: box.write(self.temp / "files" / name)
                      for name in ("ENV", "OUTPUT", "PATH", "STATE", "STEP_SUMMARY")}
        self.defaults = {} if source else {"program": str(box.binary)}
        self.source = source or box.root / "action"
        if not source:
            shutil.copytree(REPOSITORY / "packaging/github", self.source / "packaging/github")
        box.env.update({f"GITHUB_{name}": path for name, path in self.files.items()},
                       GITHUB_RUN_ID="1", GITHUB_JOB="test", RUNNER_TEMP=self.temp,
                       CORDON_STATE_DIR=None)

    def values(self, file):
        text = self.files[file].read_text()
        return {name: value for name, _, value
                in re.findall(r"^(\S+?)<<(\S+)\n(.*?)\n\2$", text, re.DOTALL | re.MULTILINE)}

    def start(self, inputs, env=None, phase="main"):
        """The step, as a Popen."""
        declared = self.action["inputs"]
        assert set(inputs) <= set(declared)
        given = {**{name: it.get("default", "") for name, it in declared.items()},
                 **self.defaults, **inputs}
        return self.box.spawn("node", self.source / self.action["runs"][phase], env={
            **self.values("ENV"), **(env or {}),
            **{f"STATE_{name}": value for name, value in self.values("STATE").items()},
            **{f"INPUT_{name.upper()}": value.replace("${{ runner.temp }}", str(self.temp))
               for name, value in given.items()}})

    def step(self, inputs, status=0, timeout=HANG_GUARD, **keywords):
        with self.start(inputs, **keywords) as process:
            output, errors = process.communicate("", timeout)
        assert process.returncode == status, output + errors
        return output + errors


def run_gitlab_job(box, job):
    """Returns the result of the script. As on a runner, after_script gets a shell of its own."""
    os.makedirs(f"{box.project}.tmp", exist_ok=True)
    env = {"CI_PROJECT_DIR": box.project, "CI_JOB_ID": "1", "CI_JOB_STATUS": "running"}
    for name, value in job["variables"].items():
        env[name] = string.Template(value).substitute(env)
    result = box.native("sh", "-ec", "\n".join(job["before_script"] + job["script"]), env=env)
    env["CI_JOB_STATUS"] = "failed" if result.returncode else "success"
    after = box.native("sh", "-ec", "\n".join(job["after_script"]), env=env)
    assert after.returncode == 0, after.stderr
    return result
