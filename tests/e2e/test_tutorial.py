"""The tutorial's commands, typed in order, print what it shows and nothing else."""

import contextlib
import re
import shutil
import subprocess

from harness import REPOSITORY, read_line
from test_readme import examples
from test_toolchains import need

PAGE = "docs/tutorial.md"
PORT = "8000"


@contextlib.contextmanager
def web_server(box):
    """The server of the tutorial's second terminal, on a free port. Yields that port."""
    command = re.search(r"^python3 -m http.server .*", (REPOSITORY / PAGE).read_text(), re.M)[0]
    with box.spawn("sh", "-c", "exec " + command.replace(PORT, "0"),
                   env={"PYTHONUNBUFFERED": "1"}) as server:
        yield re.search(r" port (\d+) ", read_line(server.stdout))[1]


def comparable(text):
    """cordon's lines, then the rest, without what differs from run to run.

    The two are compared apart, because a line of cordon's may land inside one of the guest's.
    """
    text = re.sub(r"\b[0-9a-f]{8}\b", "SANDBOX", text)
    text = re.sub(r"\b\d+\w ago\b", "now", text)
    text = re.sub(r"\b[\d.]+[BK](?= +- )", "SIZE", text)  # it depends on the file system
    text = re.sub(" +", " ", text)  # the columns of `cordon ls` are as wide as the home's path
    return re.findall("cordon: .*\n", text), re.sub("cordon: .*\n", "", text)


def test_the_tutorial(user_box):
    need("cc", "curl", "make", "python3")
    box = user_box
    shutil.copytree(REPOSITORY / "examples/hello", box.project / "examples/hello",
                    ignore=shutil.ignore_patterns("hello", "*.o"))
    box.env["PATH"] = f"{box.binary.parent}:{box.env['PATH']}"
    assert box.cordon("doctor").stdout.splitlines()[-1].startswith("cordon runs here")
    directory = box.project
    with web_server(box) as port:
        for command, shown in examples(PAGE):
            if command.startswith("cd "):
                directory = box.native("sh", "-c", f"{command} && pwd").stdout.strip()
                continue
            result = box.native("sh", "-c", command.replace(PORT, port), cwd=directory,
                                stderr=subprocess.STDOUT)
            printed = result.stdout.replace(str(box.home), "/home/me")
            printed = printed.replace(f":{port}", f":{PORT}")
            expected = "".join(line + "\n" for line in shown)
            assert comparable(printed) == comparable(expected), command
    assert box.cordon("ls").stdout == ""
