"""Review on file systems with coarse times, and on those that refuse or fold names."""

import os
import time

import pytest

import disks
from reviewing import apply, guest, host, names, succeeded

pytestmark = pytest.mark.disks


@pytest.fixture
def coarse(user_box):
    """The project and the state directory keep times in whole seconds."""
    with disks.mounted(user_box.root / "disk", "ext4-seconds") as disk:
        user_box.project, user_box.state = disk.path / "project", disk.path / "state"
        user_box.project.mkdir()
        time.sleep(1.02 - time.time() % 1)  # so that what follows shares one second
        yield user_box


@pytest.fixture
def exfat(user_box):
    identity = user_box.identity
    with disks.mounted(user_box.root / "disk", "exfat",
                       f"uid={identity.uid},gid={identity.gid}") as disk:
        user_box.project = disk.path / "project"
        user_box.project.mkdir()
        yield user_box


def cordon(box, *arguments):
    """Without the check that the project is untouched: FUSE's inode numbers do not last."""
    return box.native(box.binary, *arguments)


def run(box, script):
    succeeded(cordon(box, "run", "--name", "work", "--", "bash", "-ec", script))


def contents(top):
    return {str(path.relative_to(top)): path.is_file() and path.read_text()
            for path in top.rglob("*")}


@pytest.mark.parametrize("script, result", [
    ("echo new >> f", "old\nnew\n"), ("echo new 1<> f", "new\n"), ("truncate -s 1 f", "o"),
])
def test_a_write_in_the_second_of_the_hosts_is_a_change(coarse, script, result):
    coarse.write("f", "old\n")
    guest(coarse, script)
    assert names(coarse) == ["M f"]
    apply(coarse)
    assert (coarse.project / "f").read_text() == result


@pytest.mark.parametrize("script", ["echo new 1<> d/f", "rm d/f", "mv d ~/.trash"])
def test_a_second_edit_of_the_hosts_in_one_second_is_a_conflict(coarse, script):
    coarse.write("d/f", "old\n")
    guest(coarse, script)
    coarse.write("d/f", "own\n")
    result = cordon(coarse, "apply")
    assert result.returncode == 1 and "conflict: d/f" in result.stderr


def test_make_rebuilds_what_the_host_built_in_the_same_second(coarse):
    coarse.write("Makefile", "out: in\n\tcp in out\n")
    guest(coarse, "echo new > in")
    host(coarse, "echo old > out")
    apply(coarse)
    assert host(coarse, "make -s 2>&1; cat out") == "new\n"


def test_whole_seconds_keep_the_order_of_writing(coarse):
    guest(coarse, "for name in z a m; do echo 1 > $name; done")
    apply(coarse)
    times = [(coarse.project / name).stat().st_mtime for name in "zam"]
    assert times == sorted(set(times)) and times[-1] <= time.time()


def test_many_files_share_seconds_and_the_last_edit_is_the_newest(coarse):
    guest(coarse, "for name in {1..99} last; do echo 1 > $name; done")
    apply(coarse)
    times = [(coarse.project / str(name)).stat().st_mtime for name in [*range(1, 100), "last"]]
    assert times == sorted(times) and times[-2] < times[-1] <= time.time()


@pytest.mark.parametrize("script, result", [
    ("mv readme README", {"README": "text\n", "été": "summer\n"}),
    ("mv été ÉTÉ", {"readme": "text\n", "ÉTÉ": "summer\n"}),
    ("mv README Readme", {"Readme": "text\n", "été": "summer\n"}),
    ("mv README readme", {"readme": "text\n", "été": "summer\n"}),
    ("rm readme; echo new > README", {"README": "new\n", "été": "summer\n"}),
    ("mkdir -p a/b; echo 1 > a/b/f; ln a/b/f g; rm été",
     {"readme": "text\n", "a": False, "a/b": False, "a/b/f": "1\n", "g": "1\n"}),
])
def test_a_project_that_ignores_case(exfat, script, result):
    exfat.write("readme", "text\n")
    exfat.write("été", "summer\n")
    run(exfat, script)
    apply(exfat)
    assert contents(exfat.project) == result


@pytest.mark.parametrize("script, path", [
    ("echo 2 > log-12:00", "log-12:00"),
    ("mkdir -p new/a?b; echo 2 > new/a?b/f", "new/a?b"),
    ("mkdir new; echo 2 > new/$'\\xff'", "new/\\xff"),
    ("ln -s d/f link", "link"),
    ("echo 1 > Makefile; echo 2 > makefile", "makefile"),
    ("mkdir new; echo 1 > new/É; echo 2 > new/é", "new/é"),
    ("mkdir New new; echo 1 > New/f; echo 2 > new/f", "new"),
    ("echo 1 > d/f; echo 2 > d/F", "d/F"),
    ("mv d/f D/f", "D"),
    ("chmod 600 d/f", "d/f"),
])
def test_what_the_file_system_cannot_hold_is_refused_first(exfat, script, path):
    exfat.write("z", "1\n")
    exfat.write("d/f", "1\n")
    before = contents(exfat.project)
    run(exfat, f"rm z; {script}")
    for options in (["--dry-run"], ["--force"]):
        result = cordon(exfat, "apply", *options)
        assert result.returncode == 1 and f"cannot be applied: {path}: " in result.stderr
        assert contents(exfat.project) == before
    apply(exfat, "z")
    assert not (exfat.project / "z").exists()


def test_a_respelling_cannot_be_applied_by_halves(exfat):
    exfat.write("readme", "text\n")
    run(exfat, "rm readme; echo new > t; mv t README")
    assert "cannot be applied: README: " in cordon(exfat, "apply", "README").stderr
    assert contents(exfat.project) == {"readme": "text\n"}


@pytest.mark.parametrize("script", ["echo 2 > d/A", "echo 2 > d/log-12:00", "ln -s a d/link",
                                    "mkdir D; echo 2 > D/a"])
def test_export_finds_out_first_too(exfat, script):
    out, exfat.project = exfat.project, exfat.root / "project"
    run(exfat, f"mkdir d; echo 1 > d/a; echo 1 > b; {script}")
    result = cordon(exfat, "export", "*", out / "new")
    assert result.returncode == 1 and "nothing was exported" in result.stderr
    assert os.listdir(out) == []
    succeeded(cordon(exfat, "export", "b", out))
    assert contents(out) == {"b": "1\n"}


def test_undo_takes_back_a_respelling(exfat):
    exfat.write("readme", "text\n")
    exfat.write("dir/f", "old\n")
    before = contents(exfat.project)
    run(exfat, "mv readme README; echo new > dir/f; echo new > g")
    apply(exfat)
    after = contents(exfat.project)
    succeeded(cordon(exfat, "undo"))
    assert contents(exfat.project) == before
    apply(exfat)
    assert contents(exfat.project) == after


def test_undo_sees_an_edit_in_the_second_of_the_apply(coarse):
    guest(coarse, "echo new > f")
    apply(coarse)
    host(coarse, "touch -r f ../t; echo own 1<> f; touch -r ../t f")
    assert cordon(coarse, "undo").returncode == 1


def test_what_a_full_state_directory_cannot_take_stays_in_the_project(user_box):
    old = os.urandom(20 << 20)
    user_box.write("large", old)
    with disks.mounted(user_box.root / "disk") as disk:
        user_box.state = disk.path / "state"
        run(user_box, "rm large; seq 1000 | xargs touch")
        disks.fill(user_box, disk.path)
        assert "No space left on device; kept in" in apply(user_box)
        assert len(list(user_box.project.glob("[0-9]*"))) == 1000
        succeeded(cordon(user_box, "discard"))
        succeeded(cordon(user_box, "undo"))
        assert os.listdir(user_box.project) == ["large"]
        assert (user_box.project / "large").read_bytes() == old


def test_a_full_disk_that_holds_the_project_too(user_box):
    with disks.mounted(user_box.root / "disk") as disk:
        user_box.project, user_box.state = disk.path / "project", disk.path / "state"
        user_box.write("f", "old\n")
        run(user_box, "echo new > f; head -c 50M /dev/zero > large")
        disks.fill(user_box, disk.path)
        result = cordon(user_box, "apply")
        assert "No space left on device; nothing was changed" in result.stderr
        assert contents(user_box.project) == {"f": "old\n"}
        apply(user_box, "f")
        assert contents(user_box.project) == {"f": "new\n"}
