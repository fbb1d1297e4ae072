"""`make install` of the build under test, and what its --help promises."""

import re
import subprocess

from harness import BUILD, REPOSITORY


def make(*words):
    """Never builds: other tests are running that build."""
    subprocess.run(["make", "-s", "-C", REPOSITORY, "-o", "all", f"BUILD={BUILD}", *words],
                   check=True, env={"PATH": "/usr/bin:/bin"})


def options_by_command():
    """Read more loosely than packaging/manual does, so that the two do not share a mistake."""
    def ask(*words):
        return subprocess.check_output([BUILD / "cordon", *words, "--help"], text=True)

    found = {command: set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", ask(command), re.MULTILINE))
             for command in re.findall(r"^  (\w+)", ask(), re.MULTILINE)}
    assert "--allow-net" in found["run"] and "--against" in found["selftest"]
    return found
