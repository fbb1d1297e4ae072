"""The job array of examples/evaluate on a real Slurm, for `make test-slurm`.

The cluster has namespaces of its own for the network, mounts and processes. There, an empty /run
hides the host's services and an empty /sys/fs/cgroup its cgroups. Each node has a disk of its own.
"""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from evaluating import add_patch, prepare, results, verdicts
from harness import HANG_GUARD, REPOSITORY, read_line
from reviewing import succeeded
from screens import until

NODES = ("node1", "node2")
SLURM = "/run/slurm/usr"
LIBRARIES = f"{SLURM}/lib/{os.uname().machine}-linux-gnu"
ENVIRONMENT = {"PATH": f"{SLURM}/bin:{SLURM}/sbin:/usr/sbin:/usr/bin:/sbin:/bin",
               "LD_LIBRARY_PATH": f"{LIBRARIES}:{LIBRARIES}/slurm-wlm",
               "SLURM_CONF": "/run/cluster/slurm.conf"}
CONFIGURATION = f"""
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
PluginDir={LIBRARIES}/slurm-wlm
MailProg=/bin/true
StateSaveLocation=/run/cluster/state
SlurmctldPidFile=/run/cluster/slurmctld.pid
SlurmdPidFile=/run/cluster/%n.pid
SlurmdSpoolDir=/run/cluster/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=head NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=node2 NodeHostname=head NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=all Nodes=node1,node2 Default=YES State=UP
"""
# The first process of the namespaces. When its input ends, the kernel ends all the others.
START = f"""
ip link set lo up
ip address add 192.0.2.1/32 dev lo  # Slurm resolves no address unless the host has one
hostname head
mount -t tmpfs -o mode=755 none /sys/fs/cgroup
mount -t tmpfs -o mode=755 none /run
mkdir -p /run/slurm /run/local /run/munge /run/cluster/state
mount --bind "$1" /run/slurm
printf %s "$CONFIGURATION" >$SLURM_CONF
echo CgroupPlugin=cgroup/v1 >/run/cluster/cgroup.conf
mungekey --create --keyfile /run/cluster/key
munged --key-file /run/cluster/key --log-file /run/cluster/munged.log \\
    --seed-file /run/cluster/seed --pid-file /run/cluster/munged.pid
slurmctld-wlm -D >&2 &
for node in {" ".join(NODES)}; do
    unshare --mount sh -ec 'mount --bind "$1/$0" /run/local
        exec slurmd-wlm -D -N "$0" -d {SLURM}/sbin/slurmstepd-wlm' $node "$2" >&2 &
done
echo ready
read -r line
"""


class Cluster:
    def __init__(self, box, first):
        self.box = box
        self.first = first

    def run(self, *command):
        """As an ordinary user, on the head node."""
        box = self.box
        return subprocess.run(
            ["nsenter", f"--target={self.first}", "--net", "--mount", "--pid", "--uts", "--ipc",
             f"--setuid={box.identity.uid}", f"--setgid={box.identity.gid}", "env", "-C", box.root,
             *command],
            env={**box.env, **ENVIRONMENT, "PATH": f"{box.env['PATH']}:{ENVIRONMENT['PATH']}",
                 "HOME": box.home, "TMPDIR": "/run/local"},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=HANG_GUARD)

    def output(self, *command):
        return succeeded(self.run(*command)).stdout

    def submit(self, tasks):
        return self.output("sbatch", "--parsable", f"--array={tasks}", "array.sbatch",
                           "--pack", "prepared.pack", "--target", self.box.root / "moved",
                           "--test", "sh check.sh", "--chunk-size", "2", "patches",
                           "results").strip()

    def states(self, job):
        listing = self.output("squeue", "--noheader", "--array", "--states=all", f"--jobs={job}",
                              "--format=%K %T")
        return [state for _, state in sorted(map(str.split, listing.splitlines()))]

    def await_states(self, job, *wanted):
        def has_settled():
            states = self.states(job)
            return all(state == goal or state not in ("PENDING", "RUNNING", "COMPLETING")
                       for state, goal in zip(states, wanted, strict=True)) and states

        assert until(has_settled) == list(wanted)

    def programs(self):
        """Those that the user runs, on any node."""
        listing = self.output("ps", "--no-headers", "-o", "comm", "-u", str(self.box.identity.uid))
        return [name for name in listing.split() if name != "ps"]

    def local_files(self):
        return [path for node in NODES for path in (self.box.root / node).iterdir()]


@pytest.fixture
def cluster(user_box):
    if os.geteuid() != 0:
        pytest.skip("only root can make the cluster's namespaces")
    box = user_box
    unpacked = Path(os.environ.get("SLURM_PREFIX", REPOSITORY / "build/tests/slurm"), "root")
    for node in NODES:
        (box.root / node).mkdir()
    with subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child",
             "--mount-proc", "bash", "-ec", START, "start", unpacked, box.root],
            env={**ENVIRONMENT, "CONFIGURATION": CONFIGURATION}, umask=0o022,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert read_line(keeper.stdout) == "ready"
        first = int(Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text())
        made = Cluster(box, first)
        until(lambda: made.run("sinfo", "-Nho", "%T").stdout.split() == ["idle"] * len(NODES))
        yield made
        for log in box.root.glob("evaluate-*.log"):
            with contextlib.suppress(OSError):
                print(log.name, log.read_text())


def test_the_array_survives_a_cancelled_task(cluster):
    box = cluster.box
    prepare(box)
    succeeded(box.cordon("pack", "prepared", "-o", "../prepared.pack"))
    succeeded(box.cordon("discard", "prepared"))
    box.project = box.project.rename(box.root / "moved")
    expected = {f"p{number}": "failed" if number % 3 else "passed" for number in range(8)}
    for name, verdict in expected.items():
        add_patch(box, name, "ANSWER=42" if verdict == "passed" else "ANSWER=41")
    # The second patch of task 1 waits until the host's project has that file.
    add_patch(box, "p3", "test -e go || sleep 3600; ANSWER=42")
    box.expect_project_as_it_is()

    job = cluster.submit("0-3")
    cluster.await_states(job, "COMPLETED", "RUNNING", "COMPLETED", "COMPLETED")
    until(lambda: "sleep" in cluster.programs())
    assert len(cluster.local_files()) == 1
    cluster.output("scancel", f"{job}_1")
    cluster.await_states(job, "COMPLETED", "CANCELLED", "COMPLETED", "COMPLETED")
    assert cluster.programs() == [] and cluster.local_files() == []
    assert verdicts(box) == {name: each for name, each in expected.items() if name != "p3"}
    earlier = results(box)
    assert {result["node"] for result in earlier.values()} == set(NODES)
    box.assert_project_untouched()

    box.write("go")
    cluster.await_states(cluster.submit("1"), "COMPLETED")
    assert verdicts(box) == expected and earlier.items() <= results(box).items()
    assert cluster.programs() == [] and cluster.local_files() == []
