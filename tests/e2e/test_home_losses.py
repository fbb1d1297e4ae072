"""--home loses nothing: not to an overlapping run, and not in what a plain tree cannot hold."""

import contextlib
import re

import pytest

import disks
from harness import HANG_GUARD, WAIT, read_line, sandboxes

HOME = ["--home", "login"]


def contents(top):
    return {str(path.relative_to(top)): path.read_text()
            for path in top.rglob("*") if path.is_file()}


def overlap(box, slow, quick, then="true"):
    """Returns what the slow run, which starts first and ends last, has said."""
    script = f"cd; {slow}; {WAIT}; {then}"
    with box.start("run", *HOME, "sh", "-ec", script) as process:
        read_line(process.stdout)
        box.sh(f"cd; {quick}", options=HOME)
        _, said = process.communicate("\n", HANG_GUARD)
    assert process.returncode == 0, said
    return said


def saved(box, said):
    [place] = box.state.glob("saved/*")
    assert re.fullmatch(rf"cordon: .* saved in {re.escape(str(place))}\n", said)
    return contents(place)


@pytest.mark.parametrize("slow, quick, in_home, set_aside", [
    ("echo slow >>f", "echo quick >>f", {"f": "0\nslow\n"}, {"f": "0\nquick\n"}),
    ("echo slow >n", "echo quick >n", {"n": "slow\n"}, {"n": "quick\n"}),
    ("rm f", "echo quick >>f", {"f": None}, {"f": "0\nquick\n"}),
    ("rm -r d", "echo quick | tee d/g d/n", {"d/g": None}, {"d/g": "quick\n", "d/n": "quick\n"}),
    ("echo slow >n", "mkdir n; echo quick >n/g", {"n": "slow\n"}, {"n/g": "quick\n"}),
    ("mkdir n; echo slow >n/g", "echo quick >n", {"n/g": "slow\n"}, {"n": "quick\n"}),
    ("mv d n", "mkdir n; echo quick >n/h", {"n/g": "0\n"}, {"n/h": "quick\n"}),
    ("ln -sf d/g f", "echo quick >f", {"f": "0\n"}, {"f": "quick\n"}),
])
def test_the_version_of_an_overlapping_run_is_saved(user_box, slow, quick, in_home, set_aside):
    user_box.sh("cd; mkdir d; echo 0 | tee f d/g", options=HOME)
    assert saved(user_box, overlap(user_box, slow, quick)) == set_aside
    home = contents(user_box.state / "homes/login")
    assert {name: home.get(name) for name in in_home} == in_home


def test_a_file_that_was_read_before_the_other_run_and_replaced_after(user_box):
    user_box.sh("echo 0 >~/f", options=HOME)
    said = overlap(user_box, "cp f draft", "echo quick >>f", then="mv draft f")
    assert saved(user_box, said) == {"f": "0\nquick\n"}


def test_runs_that_agree_or_follow_each_other_save_nothing(user_box):
    named = [*HOME, "--name", "t"]
    user_box.sh("cd; mkdir d e; echo 0 | tee f d/g e/h; ln -s f l", options=HOME)
    assert overlap(user_box, "echo same >n; cat e/h >/dev/null",
                   "echo same >n; rm -r e; echo file >e") == ""
    user_box.sh("cat ~/f", options=named)
    for options in (HOME, named, HOME):
        result = user_box.run("sh", "-ec", "cd; echo 1 >>f; sed -i s/0/1/ d/g; ln -sfn d l",
                              options=options)
        assert (result.returncode, result.stderr) == (0, "")
    assert user_box.sh("cd; cat e; rm -r d l f", options=HOME) == "file\n"
    assert not (user_box.state / "saved").exists()


def test_extended_attributes_are_kept(user_box):
    def python(code):
        return user_box.output("python3", "-Sc", f"import os; os.chdir(os.environ['HOME']); {code}",
                               options=HOME)

    python("os.mkdir('d'); open('f', 'w'); [os.setxattr(n, 'user.a', b'1') for n in 'df']")
    assert python("print([os.getxattr(n, 'user.a') for n in 'df'])") == "[b'1', b'1']\n"
    python("[(os.removexattr(n, 'user.a'), os.setxattr(n, 'user.b', b'2')) for n in 'df']")
    assert python("print([os.listxattr(n) for n in 'df'])") == "[['user.b'], ['user.b']]\n"


def test_files_that_lie_too_deep_are_saved(user_box):
    script = "cd; for i in $(seq 300); do mkdir d; cd d; done; echo deep >file"
    result = user_box.run("sh", "-ec", script, options=HOME)
    assert result.returncode == 0
    assert list(saved(user_box, result.stderr).values()) == ["deep\n"]


@contextlib.contextmanager
def unwritable(directory):
    directory.chmod(0o500)
    yield
    directory.chmod(0o700)


def test_a_home_that_cannot_be_saved_fails_the_run_and_is_saved_later(user_box):
    user_box.sh("true", options=HOME)
    with unwritable(user_box.state / "homes/login"):
        result = user_box.run("sh", "-c", "echo 1 >~/f", options=[*HOME, "--rm"])
        assert result.returncode == 125 and "cannot save home" in result.stderr
        assert len(sandboxes(user_box)) == 1
    assert user_box.sh("cat ~/f", options=HOME) == "1\n"


@pytest.mark.disks
def test_a_change_within_one_second_is_saved_where_times_are_whole_seconds(user_box):
    with disks.mounted(user_box.root / "disk", "ext4-seconds") as disk:
        user_box.state = disk.path / "state"
        user_box.sh("echo 0 >~/f", options=HOME)
        for number in range(1, 5):
            script = f"cat ~/f; echo {number} 1<>~/f"
            assert user_box.sh(script, options=HOME) == f"{number - 1}\n"
