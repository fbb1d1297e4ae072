"""The Python package and the example that evaluates patches, for a user who lacks the checkout."""

import json
import shutil

from harness import REPOSITORY
from reviewing import succeeded

# It needs what was prepared, and fails if it sees another run's traces.
CHECK = """set -e
test -e ~/installed -a ! -e ~/ran
touch ~/ran
. ./answer.sh
test "$ANSWER" = 42
"""


def give_package(box):
    shutil.copytree(REPOSITORY / "python/cordon", box.root / "site/cordon")
    box.env.update(PYTHONPATH=box.root / "site", PATH=f"{box.binary.parent}:{box.env['PATH']}")


def prepare(box):
    give_package(box)
    shutil.copytree(REPOSITORY / "examples/evaluate", box.root, dirs_exist_ok=True)
    box.write("answer.sh", "ANSWER=0\n")
    box.write("check.sh", CHECK)
    succeeded(box.run("sh", "-c", "touch ~/installed", options=["--name", "prepared"]))


def add_patch(box, name, new, old="ANSWER=0"):
    box.write(f"../patches/{name}.patch",
              f"--- a/answer.sh\n+++ b/answer.sh\n@@ -1 +1 @@\n-{old}\n+{new}\n")


def results(box):
    """By file name, so that a stray file shows too."""
    return {path.name: json.loads(path.read_text()) for path in box.root.glob("results/*")}


def verdicts(box):
    return {name.removesuffix(".json"): result["verdict"] for name, result in results(box).items()}
