"""An ordinary user unpacks the archive in a root that has nothing else of cordon's, and uses it."""

import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

import harness
import lab
import roots
from origin import TOKEN

DIST = Path(os.environ["CORDON_DIST"])
(ARCHIVE,) = DIST.glob(f"cordon-*-linux-{platform.machine()}.tar.gz")
KINDS = [*roots.SUITES, "like-fedora", "bare", "musl"]
# Through a link, into a folder with a space and characters that glob(3) gives a meaning.
INSTALL = """
cd; mkdir 'my [tools]' bin
tar -xzf /archive.tar.gz -C 'my [tools]'
ln -s "$HOME/my [tools]"/cordon-*/bin/cordon bin/cordon
"""


@pytest.fixture(scope="module")
def busybox(tmp_path_factory):
    packages = tmp_path_factory.mktemp("busybox")
    roots.unpack(packages, "bookworm", "busybox-static", options=["--no-depends"])
    return packages / "bin/busybox"


@pytest.fixture(scope="module", params=KINDS)
def root(request, busybox):
    top = harness.public_directory()
    try:
        made = roots.make(request.param, top, busybox)
        made.write("etc/resolv.conf", f"nameserver {lab.NAME_SERVER}\n")
        shutil.copy(ARCHIVE, made.at("archive.tar.gz"))
        made.run(INSTALL)
        yield made
    finally:
        harness.remove_tree(top)


class Project:
    """A repository with one commit, and a state directory of its own."""

    def __init__(self, root):
        self.root = root
        self.path = Path(tempfile.mkdtemp(dir=root.at(roots.HOME))) / "project"
        self.inside = Path("/") / self.path.relative_to(root.path)
        self.path.mkdir()
        (self.path / "notes").write_text("one\ntwo\nthree\nfour\nfive\n")
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
            self.git(*words)
        with open(self.path / ".git/config", "a") as config:
            config.write("[user]\nname = A\nemail = a@example.org\n")

    def git(self, *words):
        return subprocess.check_output(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "safe.directory=*",
             *words], cwd=self.path, text=True)

    def sh(self, script, uid=roots.USER, owner=roots.USER, **variables):
        subprocess.run(["chown", "-R", f"{owner}:{owner}", self.path.parent], check=True)
        return self.root.run(f"cd {self.inside}; PATH={roots.HOME}/bin:$PATH\n{script}", uid=uid,
                             CORDON_STATE_DIR=f"{self.inside.parent}/state",
                             **{**self.root.variables, **variables})


@pytest.fixture
def project(root, lab):
    """In a network that has no way out."""
    return Project(root)


def test_doctor(project):
    assert project.sh("cordon doctor").splitlines()[-1].startswith("cordon runs here")


def test_run_diff_apply_and_undo(project):
    shown = project.sh("""
        echo SECRET=1 >.env
        cordon run -- sh -ec 'sed -i s/one/ONE/ notes; echo new >añadido; ! cat .env'
        test ! -e añadido
        cordon diff""")
    assert "+ONE" in shown and "+new" in shown and "SECRET" not in shown
    project.sh("sed -i s/five/FIVE/ notes; cordon apply --merge")
    assert (project.path / "notes").read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n"
    assert (project.path / "añadido").read_text() == "new\n"
    project.sh("cordon undo; test ! -e añadido")


def test_a_packed_sandbox_becomes_a_branch(project):
    project.sh("""
        cordon run --name first -- sh -c 'echo six >>notes'
        cordon pack first -o ../first.pack
        cordon discard first
        cordon unpack ../first.pack second
        cordon apply --branch work""")
    assert project.git("show", "work:notes").endswith("five\nsix\n")


def test_a_server_is_reached_by_name_and_no_other(project):
    fetch = "fetch" if project.root.kind == "musl" else "busybox nc"
    with lab.Server(lambda client: client.sendall(b"hello\n"), (lab.GOOD, 0)) as server:
        assert project.sh(f"""
            cordon run --rm --allow-net good.test:{server.port} -- sh -ec '
                {fetch} good.test {server.port}
                ! {fetch} evil.test {server.port}'""") == "hello\n"


def test_the_broker_trusts_the_systems_roots(project, origin):
    root = project.root
    if not root.bundle:
        pytest.skip("this root has no client for TLS")
    root.write(root.bundle, origin.certificate.read_text())
    assert project.sh(f"""
        cordon run --rm --add-host api.test:127.0.0.1 --allow-net {origin.host} \
            --secret TOKEN@api.test -- sh -ec 'curl -sS -H "Authorization: $TOKEN" {origin.url}/'
        """, TOKEN=TOKEN) == "ok\n"
    assert origin.tokens() == [TOKEN]


def test_a_policy_a_limit_and_the_evidence(project):
    shown = project.sh("""
        echo 'memory: 1G' >../policy.yml
        cordon run --rm --policy ../policy.yml --audit ../audit -- /bin/sh -c 'cat /proc/stat'
        cordon audit verify ../audit
        cordon audit show ../audit
        cordon policy --agent codex""")
    assert "btime" in shown and "home: codex" in shown
    shell = project.root.at("bin/sh").resolve()
    assert hashlib.sha256(shell.read_bytes()).hexdigest() in (
        project.path.parent / "audit").read_text()


def test_a_stack_and_a_core_file(project):
    shown = project.sh("""
        cordon trace --rm --stacks --only mkdir,mkdirat -- busybox mkdir made 2>&1
        mkdir ../cores
        cordon run --rm --core-dir ../cores -- sh -c 'kill -SEGV $$' || true""")
    assert len(re.findall(r"(busybox|libc\S+)\(", shown)) > 1, shown
    (core,) = (project.path.parent / "cores").iterdir()
    assert core.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("compression", ["gz", "xz", "bz2"])
def test_an_image_keeps_names_that_are_not_ascii(project, busybox, compression):
    with tarfile.open(project.path.parent / "image", f"w:{compression}") as image:
        image.add(busybox, "bin/cat")
        entry = tarfile.TarInfo("größe-日本")
        entry.size = 3
        image.addfile(entry, io.BytesIO(b"ok\n"))
    assert project.sh("cordon run --rm --image ../image -- /bin/cat /größe-日本") == "ok\n"


def test_guests_get_nothing_of_the_archive(project):
    variables, descriptors, maps = project.sh("""
        cordon run --rm -- sh -c 'env; echo; ls /proc/self/fd; echo; cat /proc/self/maps'
        """).split("\n\n")
    assert not re.search(r"tools|^(LD_|GCONV|OPENSSL|SSL_)", variables + maps, re.MULTILINE)
    assert descriptors.split() == ["0", "1", "2", "3"]


def test_a_user_that_only_nss_knows(project):
    if project.root.kind not in roots.SUITES:
        pytest.skip("this root has no such user")
    shown = project.sh("cordon run --rm --user remote -- sh -c 'id -u; id -G; echo $HOME'",
                       uid=0, owner=2000)
    assert shown == "2000\n2000 2001\n/home/remote\n"
    shown = project.sh("unset HOME; cordon run --rm -- sh -c 'echo $USER $HOME'",
                       uid=2000, owner=2000)
    assert shown == "remote /home/remote\n"


def test_selftest(project):
    report = json.loads(project.sh("cordon selftest --json"))
    untested = {probe["name"] for probe in report["probes"] if probe["verdict"] == "untested"}
    print(untested)
    assert report["broken"] == 0 and report["held"] > 200 and len(untested) < 10
