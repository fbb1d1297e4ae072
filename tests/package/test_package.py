"""A clone of a git URL is installed and packaged, and then deleted. An ordinary user runs both."""

import os
import re
import shutil
import subprocess

import pytest

import harness
import lab
from engines import GitHub

BUILD_SETTINGS = {name: value for name, value in os.environ.items()
                  if re.fullmatch("CC|CFLAGS|WERROR|CCACHE_.*|DEBIAN_.*|ARCHITECTURES", name)}
PROGRAM = """
#include <sys/mount.h>
__attribute__((noinline)) int attempt(void) { return mount("a", "b", "c", 0, 0) + 1; }
int main(void) { return attempt(); }
"""


def output(*command, **options):
    env = {"PATH": harness.SYSTEM_PATH, **BUILD_SETTINGS}
    return subprocess.check_output(command, text=True, env=env, **options)


def clone(path):
    output("git", "clone", "-q", harness.REPOSITORY.as_uri(), path)
    return path


@pytest.fixture(scope="module")
def top():
    os.umask(0o022)
    made = harness.public_directory()
    source = clone(made / "clone")
    output("make", f"-j{os.cpu_count()}", "install", "deb", f"PREFIX={made}/install", cwd=source)
    (package,) = source.glob("build/cordon_*.deb")
    package.rename(made / "cordon.deb")
    shutil.rmtree(source)
    output("dpkg-deb", "-x", made / "cordon.deb", made / "deb")
    yield made
    harness.remove_tree(made)


@pytest.fixture
def box(top, request):
    made = harness.Box(harness.USER, top / getattr(request, "param", "install/bin"))
    yield made
    made.remove()


@pytest.mark.parametrize("box", ["install/bin", "deb/usr/bin"], indirect=True)
def test_the_main_job(box):
    box.write("program.c", PROGRAM)
    with lab.Server(lab.greet) as server:
        policy = box.write(box.root / "policy.yml", f"allow-net: localhost:{server.port}")
        box.sh(f"head -1 </dev/tcp/localhost/{server.port} >greeting",
               options=["--policy", policy, "--audit", box.root / "audit"])
    assert box.cordon("audit", "verify", box.root / "audit").returncode == 0
    assert "+hello" in box.cordon("diff").stdout
    assert box.native(box.binary, "apply").returncode == 0
    assert (box.project / "greeting").read_text() == "hello\n"
    assert "home: codex" in box.cordon("policy", "--agent", "codex").stdout

    traced = box.cordon("trace", "--rm", "--stacks", "--only", "mount", "--",
                        "sh", "-c", "cc program.c && ./a.out")
    assert "a.out(attempt+0x" in traced.stderr
    assert box.cordon("selftest", "--only", "read-absolute").returncode == 0
    assert "not-an-image" in harness.one_line(
        box.run("true", options=["--image", box.write("not-an-image")]), 125)


def test_the_deb_depends_on_every_library_that_its_programs_name(top):
    """Whether they link it or load it with dlopen."""
    depends = re.findall(r"(?:^|, )([\w.+-]+)", output("dpkg-deb", "-f", top / "cordon.deb",
                                                       "Depends"))
    provided = {os.path.basename(path) for path in output("dpkg", "-L", *depends).splitlines()}
    named = {path.name: set(re.findall(r"^lib[\w.-]+\.so\.[\d.]+$", output("strings", path), re.M))
             for path in (top / "deb/usr/bin/cordon", *top.glob("deb/usr/libexec/cordon/*"))}
    assert any(name.startswith("libcrypto") for name in named["cordon"])
    assert set().union(*named.values()) - provided == set()


def test_lintian_accepts_the_deb(top):
    if not shutil.which("lintian"):
        pytest.skip("needs lintian: run scripts/install-packages package")
    output("lintian", "--fail-on", "error,warning", top / "cordon.deb")


def test_the_action_builds_cordon_once_in_a_job(box):
    github = GitHub(box, source=clone(box.root / "action"))
    github.step({"run": "echo built >file"}, timeout=10 * harness.HANG_GUARD)
    assert "built\n" in github.step({"run": "cat file"})
    (directory,) = github.files["PATH"].read_text().splitlines()
    later = box.native(f"{directory}/cordon", "diff", env=github.values("ENV"))
    assert "+built" in later.stdout
