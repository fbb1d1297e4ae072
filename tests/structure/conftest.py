"""A small tree that passes every check. The project's own Makefile builds it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import check

REPOSITORY = Path(__file__).resolve().parents[2]

FILES = {
    "base/number.h": "int number(void);\n",
    "base/number.c": "int number(void) { return 1; }\n",
    "vfs/open.h": "int vfs_open(void);\n",
    "vfs/open.c": '#include "base/number.h"\nint vfs_open(void) { return number(); }\n',
    "vfs/unused.c": "int vfs_unused(void) { return 0; }\n",
    "supervisor/walls/walls.h": "int walls(void);\n",
    "supervisor/walls/walls.c": "#include <unistd.h>\nint walls(void) { return getpid(); }\n",
    "supervisor/main.c": '#include "supervisor/walls/walls.h"\n#include "vfs/open.h"\n'
                         "int main(void) { return walls() + vfs_open(); }\n",
    "supervisor/rules.mk": "$(call program,libexec/cordon-supervisor,supervisor,vfs base)\n",
    "launcher/main.c": '#include "base/number.h"\nint main(void) { return number(); }\n',
    "launcher/rules.mk": "$(call program,cordon,launcher,vfs base)\n",
    "arch/rules.mk": "",
    "arch/machine.h": "#define NATIVE_ELF_MACHINE EM_X86_64\n",
    "tests/structure/edges.txt": "# Edges.\n\n*: base\narch:\nbase:\nlauncher:\n"
                                 "supervisor: ./walls\n    vfs\nsupervisor/walls:\nvfs:\n",
    "tests/structure/imports.txt": "# Imports.\n\ngetpid\n",
    "tests/structure/budgets.txt": "supervisor: 8\ncore: 2\n"
                                   "only the supervisor links: supervisor vfs\nexcept:\n",
    "tests/structure/core.txt": "vfs/open.c\n",
}


class Sample:
    def __init__(self, root: Path, capture: pytest.CaptureFixture[str]) -> None:
        self.root = root
        self.capture = capture

    def write(self, path: str, text: str) -> None:
        write(self.root / path, text)

    def append(self, path: str, text: str) -> None:
        self.write(path, (self.root / path).read_text() + text)

    def replace(self, path: str, old: str, new: str) -> None:
        text = (self.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def make(self, *variables: str) -> None:
        make(self.root, *variables)

    def run(self, *arguments: str, status: int = 0) -> str:
        """Returns what the tool printed."""
        actual = check.main(["--root", str(self.root), *arguments])
        printed = "".join(self.capture.readouterr())
        assert actual == status, printed
        return printed

    def fault(self, name: str) -> str:
        """Returns the only line with which this check fails."""
        (line,) = self.run("--only", name, status=1).splitlines()
        return line


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make(root: Path, *variables: str) -> None:
    # An outer make's variables, such as BUILD and WERROR, must not reach this one.
    subprocess.run(["make", "-s", "WARNINGS=", *variables], cwd=root, check=True,
                   env={"PATH": os.environ["PATH"]})


@pytest.fixture(scope="session")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("built")
    for path, text in FILES.items():
        write(root / path, text)
    shutil.copy(REPOSITORY / "Makefile", root)
    patterns = (REPOSITORY / "tests/structure/processor.txt").read_text().partition("\n\n")[0]
    write(root / "tests/structure/processor.txt", f"{patterns}\n")
    make(root)
    return root


@pytest.fixture
def sample(built: Path, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> Sample:
    return Sample(Path(shutil.copytree(built, tmp_path / "tree")), capsys)
