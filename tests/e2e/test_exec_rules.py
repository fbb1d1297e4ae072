"""--allow-exec and --deny-exec."""

import shutil

import pytest

from architecture import LINKER
from evidence import digest, reported
from harness import one_line

FROM_MEMORY = ("import os, sys; fd = os.memfd_create('m'); "
               "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['m'], dict())")
WAYS = [
    "/usr/bin/{0}",
    "cp /usr/bin/{0} copy; ./copy",
    "ln -s /usr/bin/{0} link; ./link",
    LINKER + " /usr/bin/{0}",
    "cp " + LINKER + " linker; cp /usr/bin/{0} other; ./linker --library-path /tmp ./other",
    'python3 -c "' + FROM_MEMORY + '" /usr/bin/{0}',
]
TOOLS = [word for name in ("bash", "cp", "ln", "python3") for word in ("--allow-exec", name)]


def every_way(name):
    return "; ".join(f"({way.format(name)}) >/dev/null 2>&1 && echo ran || echo refused"
                     for way in WAYS)


@pytest.mark.parametrize("rules", [["--deny-exec", "/usr/bin/uname"],
                                   TOOLS + ["--allow-exec", "id"]],
                         ids=["deny", "allow"])
def test_only_the_content_counts(box, rules):
    assert box.output("bash", "-c", every_way("uname"), options=rules) == "refused\n" * len(WAYS)
    assert box.output("bash", "-c", every_way("id"), options=rules) == "ran\n" * len(WAYS)


def test_a_refusal_names_the_remedy(box):
    result, report = reported(box, "uname", options=["--allow-exec", "true"])
    assert result.returncode == 126
    assert report["denials"] == [{"action": "execute", "program": "cordon",
                                  "object": "/usr/bin/uname",
                                  "remedy": "--allow-exec /usr/bin/uname"}]
    assert box.run("uname", options=report["denials"][0]["remedy"].split()).returncode == 0


def test_a_deny_rule_wins_and_takes_a_digest(user_box):
    rules = ["--allow-exec", "true", "--deny-exec", "sha256:" + digest("/usr/bin/true").upper()]
    result = user_box.run("true", options=rules)
    assert result.returncode == 126 and "which --deny-exec forbids" in result.stderr


def test_a_script_and_its_interpreter_both_need_a_rule(user_box):
    user_box.write("script", "#!/bin/sh\necho ran\n", 0o755)
    for programs, status in ((["sh"], 126), (["./script"], 126), (["sh", "./script"], 0)):
        options = [word for program in programs for word in ("--allow-exec", program)]
        assert user_box.run("./script", options=options).returncode == status


def test_an_edited_program_is_another(user_box):
    shutil.copy("/usr/bin/true", user_box.project / "tool")
    result = user_box.run("bash", "-c", "./tool && echo >>tool && ./tool",
                          options=["--rm", "--allow-exec", "bash", "--allow-exec", "./tool"])
    assert result.returncode == 126 and "--allow-exec sha256:" in result.stderr


def test_what_is_hashed_is_what_runs(box):
    script = """if 1:
        import mmap, os, subprocess
        fd = os.memfd_create("program")
        os.write(fd, open("/usr/bin/bash", "rb").read())
        view = mmap.mmap(fd, 0)
        shell = subprocess.Popen([f"/proc/self/fd/{fd}", "-c", "read; echo intact"],
                                 stdin=subprocess.PIPE, pass_fds=[fd])
        view[:] = bytes(len(view))
        shell.communicate(b"\\n")
    """
    assert box.output("python3", "-c", script, options=TOOLS) == "intact\n"


@pytest.mark.parametrize("value, said", [
    ("sha256:12", "64 hexadecimal"), ("/usr/bin", "not a regular file"),
    ("nowhere", "cannot hash")])
def test_bad_rules(user_box, value, said):
    assert said in one_line(user_box.run("true", options=["--deny-exec", value]), 125)


def test_a_remedy_says_nothing_of_a_hidden_file(user_box):
    hidden = user_box.write(user_box.home / "pin", "1234\n", 0o755)
    result = user_box.run("sh", "-c", f"echo 1234 >{hidden}; chmod +x {hidden}; {hidden}",
                          options=["--allow-exec", "sh", "--allow-exec", "chmod"])
    assert f"--allow-exec sha256:{digest(hidden)}" in result.stderr


def test_runs_of_one_program_share_its_copy(user_box):
    script = "cp /bin/bash own; ./own -c '%s; ./own -c \"%s\"; :'"
    look = "grep -m1 memfd:own /proc/$$/maps"
    output = user_box.sh(script % (look, look.replace("$", "\\$") + "; :"),
                         options=["--audit", user_box.root / "audit.jsonl"])
    first, second = (line.split()[4] for line in output.splitlines())
    assert first == second
