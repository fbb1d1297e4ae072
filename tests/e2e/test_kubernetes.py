"""The Job, against each control of kubernetes.io/docs/concepts/security/pod-security-standards."""

import os
import re
import shutil

import pytest

import harness
from engines import load
from evidence import read_report
from reviewing import succeeded

STRANGER = 12345
VOLUME_TYPES = {"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral",
                "persistentVolumeClaim", "projected", "secret"}
CONFINED = ("RuntimeDefault", "Localhost")


def at(value, path):
    """All values at a dotted path. Lists are entered, and `*` is every key."""
    if isinstance(value, list):
        return [found for item in value for found in at(item, path)]
    if not path:
        return [] if value is None else [value]
    key, _, rest = path.partition(".")
    if not isinstance(value, dict):
        return []
    return at(list(value.values()) if key == "*" else value.get(key), rest)


def broken_controls(template):
    """For sysctls and SELinux, where the level allows a few values, this allows none."""
    pod = template["spec"]
    containers = [each for kind in ("containers", "initContainers", "ephemeralContainers")
                  for each in at(pod, kind)]

    def anywhere(field):
        return at([pod, containers], "securityContext." + field)

    def for_each(field, allowed, inherited=None):
        return all(at(each, "securityContext." + field) or at(inherited, "securityContext." + field)
                   for each in containers) and all(value in allowed for value in anywhere(field))

    apparmor = [value for key, value in template.get("metadata", {}).get("annotations", {}).items()
                if key.startswith("container.apparmor.security.beta.kubernetes.io/")]
    holds = {
        "HostProcess": not any(anywhere("windowsOptions.hostProcess")),
        "Host Namespaces": not any(map(pod.get, ("hostNetwork", "hostPID", "hostIPC"))),
        "Privileged Containers": not any(anywhere("privileged")),
        "Host Ports": not any(at(containers, "ports.hostPort")),
        "Host Probes": not any(at(containers, "*.*.host") + at(containers, "lifecycle.*.*.host")),
        "AppArmor": all(value in CONFINED for value in anywhere("appArmorProfile.type")) and all(
            value.startswith(("runtime/default", "localhost/")) for value in apparmor),
        "SELinux": not anywhere("seLinuxOptions"),
        "/proc Mount Type": set(anywhere("procMount")) <= {"Default"},
        "Sysctls": not anywhere("sysctls"),
        "Volume Types": all(VOLUME_TYPES & set(volume) for volume in at(pod, "volumes")),
        "Privilege Escalation": for_each("allowPrivilegeEscalation", [False]),
        "Running as Non-root": for_each("runAsNonRoot", [True], pod),
        "Running as Non-root user": 0 not in anywhere("runAsUser"),
        "Seccomp": for_each("seccompProfile.type", CONFINED, pod),
        "Capabilities": set(anywhere("capabilities.add")) <= {"NET_BIND_SERVICE"} and all(
            "ALL" in at(each, "securityContext.capabilities.drop") for each in containers),
    }
    return [control for control, held in holds.items() if not held]


@pytest.fixture
def template():
    return load("packaging/kubernetes-job.yml")["spec"]["template"]


def test_the_job_meets_the_restricted_level(template):
    assert broken_controls(template) == []


OWN = "containers.securityContext."


@pytest.mark.parametrize("control, path, value", [
    ("HostProcess", "securityContext.windowsOptions", {"hostProcess": True}),
    ("Host Namespaces", "hostPID", True),
    ("Privileged Containers", OWN + "privileged", True),
    ("Host Ports", "containers.ports", [{"hostPort": 80}]),
    ("Host Probes", "containers.livenessProbe", {"httpGet": {"host": "a.test"}}),
    ("AppArmor", OWN + "appArmorProfile", {"type": "Unconfined"}),
    ("SELinux", OWN + "seLinuxOptions", {"user": "root"}),
    ("/proc Mount Type", OWN + "procMount", "Unmasked"),
    ("Sysctls", "securityContext.sysctls", [{"name": "kernel.msgmax"}]),
    ("Volume Types", "volumes", [{"name": "root", "hostPath": {"path": "/"}}]),
    ("Privilege Escalation", OWN + "allowPrivilegeEscalation", None),
    ("Running as Non-root", "securityContext.runAsNonRoot", None),
    ("Running as Non-root user", OWN + "runAsUser", 0),
    ("Seccomp", OWN + "seccompProfile", {"type": "Unconfined"}),
    ("Capabilities", OWN + "capabilities.add", ["SYS_PTRACE"]),
    ("Capabilities", OWN + "capabilities.drop", []),
])
def test_each_control_notices_a_breach(template, control, path, value):
    parent, _, key = path.rpartition(".")
    at(template["spec"], parent)[0][key] = value
    assert broken_controls(template) == [control]


@pytest.fixture
def pod(installed):
    """Its project is a repository that belongs to another user, if root runs the tests."""
    box = harness.Box(harness.CONTAINER, installed)
    shutil.copytree(harness.REPOSITORY / "examples/hello", box.project, dirs_exist_ok=True)
    assert box.native("git", "init", "-q").returncode == 0
    (box.project / "lost+found").mkdir(0o700)
    if os.geteuid() == 0:
        for path in harness.walk(box.project):
            os.lchown(path, STRANGER, STRANGER)
    yield box
    box.remove()


def test_it_builds_anothers_checkout_behind_a_containers_refusals(template, pod):
    (copier,), (container,) = (template["spec"][kind] for kind in ("initContainers", "containers"))
    volumes = set(at([copier, container], "volumeMounts.mountPath"))
    for path in volumes:
        (pod.root / path[1:]).mkdir(exist_ok=True)

    def place(word):
        return re.sub(f"(?<![\\w.])({'|'.join(volumes)})",
                      lambda path: f"{pod.root}{path[0]}", word)

    succeeded(pod.native(*map(place, copier["command"] + copier["args"])))
    pod.env.update({each["name"]: place(each["value"]) for each in container["env"]})
    words = map(place, container["command"][1:] + container["args"])
    assert "1 passed" in pod.cordon(*words, cwd=place(container["workingDir"])).stdout
    assert read_report(pod.root / "results/report.json")["exit_status"] == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a checkout away")
def test_git_works_in_anothers_checkout_and_a_failed_write_is_explained(pod):
    (pod.project / "lost+found").rmdir()
    assert "dubious ownership" in pod.native("git", "status").stderr
    assert "?? Makefile" in pod.output("git", "status", "-s")
    assert "belongs to another user" in pod.run("touch", "new").stderr
    succeeded(pod.native("cp", "-R", pod.project, pod.root / "copy"))
    pod.output("touch", "new", options=["-C", pod.root / "copy"])
