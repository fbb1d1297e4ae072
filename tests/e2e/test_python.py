"""The Python package: its uses, its README, its types and its installation."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import images
from evaluating import give_package
from harness import HANG_GUARD, REPOSITORY
from reviewing import succeeded

CASES = Path(__file__).with_name("python_cases.py")
EXAMPLES = re.findall(r"```python\n(.*?)```", (REPOSITORY / "python/README.md").read_text(),
                      re.DOTALL)


def furnish(box):
    give_package(box)
    shutil.copy(CASES, box.env["PYTHONPATH"])
    box.write("old.txt", "old\n")
    box.write(".env", "KEY=made-up\n")


def run_case(box, name):
    furnish(box)
    if "no_shell" in name:
        box.write("../tiny.tar", images.tar(*images.host_programs("cat")))
    result = box.native(sys.executable, "-W", "error", "-m", "python_cases", name)
    assert succeeded(result).stderr == ""


@pytest.mark.parametrize("name", re.findall(r"def case_(\w+)", CASES.read_text()))
def test_case(user_box, name):
    run_case(user_box, name)


def test_results_for_every_identity(box):
    run_case(box, "results")


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_readme(user_box, example):
    furnish(user_box)
    succeeded(user_box.native(sys.executable, "-c", example, cwd=user_box.root))
    assert not [*user_box.state.glob("sandboxes/*"), *user_box.state.glob("transient/*")]


def on_host(*command, **keywords):
    return succeeded(subprocess.run(command, text=True, capture_output=True, timeout=HANG_GUARD,
                                    **keywords))


@pytest.mark.slow
def test_it_installs_with_no_index(user_box):
    """From a wheel and from a repository, in a virtual environment that has nothing else."""
    box, top = user_box, user_box.root
    on_host("make", "-s", "wheel", f"BUILD={top}/build", cwd=REPOSITORY)
    shutil.copytree(REPOSITORY / "python", top / "clone/python")
    for name in ("pyproject.toml", "Makefile", "LICENSE"):
        shutil.copy(REPOSITORY / name, top / "clone")
    succeeded(box.native("sh", "-ec", "git init -q; git add .; git -c user.name=t "
                         "-c user.email=t@example.test commit -qm all", cwd=top / "clone"))
    succeeded(box.native(sys.executable, "-m", "venv", top / "venv"))
    box.env.update(PATH=f"{top}/venv/bin:{box.binary.parent}:{box.env['PATH']}", PIP_NO_INDEX="1",
                   PIP_CONFIG_FILE="/dev/null", PIP_DISABLE_PIP_VERSION_CHECK="1")
    use = ("import cordon, importlib.metadata as m, importlib.resources as r;"
           "assert r.files('cordon').joinpath('py.typed').is_file() and not m.requires('cordon');"
           "print(cordon.Sandbox().run('echo cordon').stdout.strip(), m.version('cordon'))")
    version = box.cordon("--version").stdout
    for source in (*top.glob("build/python/*.whl"), f"git+file://{top}/clone"):
        assert box.native("python", "-c", "import cordon").returncode != 0
        succeeded(box.native("pip", "install", source))
        assert box.native("python", "-c", use).stdout == version
        shutil.rmtree(*top.glob("venv/lib/*/site-packages/cordon"))
        shutil.rmtree(*top.glob("venv/lib/*/site-packages/cordon-*.dist-info"))
