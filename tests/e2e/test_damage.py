"""A damaged sandbox names its losses, gives up the rest, and costs the host nothing."""

import json
import shutil
import struct

import pytest

from harness import one_line, sandboxes
from reviewing import apply, diff, guest, host, make_repository, names, succeeded, tree

FILES = ("a", "b", "c", "gone", "lib/one", "lib/two")


@pytest.fixture
def project(user_box):
    for name in FILES:
        user_box.write(name, f"host's {name}\n")
    return user_box


def stored(box, name=""):
    return sandboxes(box)[0] / name


def lose(box, content):
    [path] = [path for path in stored(box, "data").iterdir() if path.read_bytes() == content]
    path.unlink()


def frames(journal):
    """The start and the end of each."""
    start = 16
    while start < len(journal):
        end = start + 16 + struct.unpack_from("<I", journal, start)[0]
        yield start, end
        start = end


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x40]) + data[offset + 1:]


def listed(box):
    [sandbox] = json.loads(succeeded(box.cordon("ls", "--json")).stdout)
    return sandbox


def contents(top):
    return {path: content for path, (_, content) in tree(top).items() if content is not None}


@pytest.mark.parametrize("script, path", [
    ("echo lost >a", "a"), ("echo lost >new", "new"), ("mv a moved; echo lost >moved", "moved"),
    ("rm -r lib; mkdir lib; echo lost >lib/one; echo \"host's lib/two\" >lib/two", "lib/one")])
def test_a_missing_data_file_is_named_and_the_rest_is_taken(project, script, path):
    expected = {**contents(project.project), "b": b"kept\n"}
    del expected["gone"]
    project.sh(f"{script}; echo kept >b; rm gone")
    name = stored(project).name
    lose(project, b"lost\n")
    before = tree(stored(project))
    line = f"is damaged: it has lost the content of {path}\n"
    patch = succeeded(project.cordon("diff")).stdout
    assert line in patch and "+kept\n" in patch and listed(project)["state"] == "damaged"
    assert line in succeeded(project.cordon("export", "b", "../out")).stderr
    assert tree(stored(project)) == before
    for _ in range(2):
        said = apply(project, name=name)
        assert line in said and "nothing to apply" not in said
        assert contents(project.project) == expected
    assert json.loads(project.cordon("apply", "--json").stdout)["damaged"]
    damage = json.loads(project.cordon("diff", "--json").stdout)["damage"]
    assert damage["lost"] == [f"{project.project}/{path}"] and not damage["journal"]


@pytest.mark.parametrize("harm", [
    "rm journal", ": >journal", "truncate -s 20 journal", "rm journal info",
    "head -c 999 /dev/urandom >journal", "rm journal journal.end"])
def test_files_that_no_record_names_are_exported_under_their_numbers(project, harm):
    guest(project, "echo one >a; echo two >new; rm gone")
    data = {f"lost+found/{path.name[1:]}": path.read_bytes()
            for path in stored(project, "data").iterdir()}
    host(project, harm, cwd=stored(project))
    assert listed(project)["state"] == "damaged"
    assert "is damaged" in one_line(project.run("true", options=["--name", "work"]), 125)
    said = succeeded(project.cordon("apply", "work")).stderr
    assert "journal is lost" in said and "nothing to apply" not in said
    succeeded(project.cordon("discard", "--only-ignored", "--all"))
    succeeded(project.cordon("export", "work", "/lost+found", "../out"))
    assert contents(project.root / "out") == data and {b"one\n", b"two\n"} <= {*data.values()}


@pytest.mark.parametrize("harm", ["rm info", "echo junk >info", "truncate -s 30 info",
                                  "echo junk >info.denied"])
def test_the_journal_makes_up_for_the_info(project, harm):
    make_repository(project)
    project.sh("echo new >a; git commit -qam second")
    host(project, harm, cwd=stored(project))
    assert listed(project)["state"] == "damaged"
    assert "is damaged: its" in succeeded(project.cordon("diff")).stdout
    assert "is damaged: its" in succeeded(project.native(project.binary, "apply")).stderr
    assert host(project, "git status --short; git log --format=%s") == "second\nfirst\n"


def test_frames_after_the_damage_are_taken_and_removals_wait_to_be_named(project):
    guest(project, "echo 1 >before; echo 2 >victim; echo 3 >after; rm gone; mv lib library")
    journal = stored(project, "journal").read_bytes()
    stored(project, "journal").write_bytes(flipped(journal, journal.index(b"victim")))
    assert "A victim" not in names(project) and "held back: gone: " in diff(project)
    apply(project)
    assert {*contents(project.project)} == {*FILES, "before", "after", "library/one", "library/two"}
    assert stored(project, "damaged.journal").exists()
    assert guest(project, "cat /lost+found/*").count("2\n") == 1
    assert "held back: gone: " in apply(project)
    assert "held back" not in apply(project, "gone", "lib")
    assert {*contents(project.project)} == {
        "a", "b", "c", "before", "after", "library/one", "library/two"}


def test_no_lost_frame_makes_an_apply_remove_or_truncate(project):
    guest(project, """mv a a.old; echo new a >a; echo more >>b; mv b spare; : >spare; echo new b >b
        rm c; echo new c >c; mv lib old; mkdir lib; cp old/* lib; rm -r old; rm gone; mkdir gone
        echo inner >gone/inner""")
    original = contents(project.project)
    pristine = shutil.copytree(stored(project), project.root / "pristine")
    written = {b"new a\n", b"new b\n", b"new c\n", b"inner\n"}
    journal = (pristine / "journal").read_bytes()
    for number, (start, end) in enumerate(frames(journal)):
        harmed = [flipped(journal, end - 2), flipped(journal, start),
                  journal[:start] + b"\x55" * (end - start) + journal[end:]][number % 3]
        shutil.rmtree(stored(project))
        shutil.copytree(pristine, project.state / "sandboxes/work")
        stored(project, "journal").write_bytes(harmed)
        assert "is damaged" in apply(project, "--force"), number
        now = contents(project.project)
        assert all(now.get(name) for name in FILES), number
        found = guest(project, "find . /lost+found -type f -exec cat {} + 2>/dev/null || :")
        assert all(text.decode() in found for text in written), number
        host(project, "rm -r ./*")
        for name, content in original.items():
            project.write(name, content)


def test_a_lost_git_object_stops_only_the_repository(project):
    make_repository(project)
    blob = guest(project, "echo new >a; git commit -qam second; git rev-parse HEAD:a").strip()
    path = f".git/objects/{blob[:2]}/{blob[2:]}"
    succeeded(project.cordon("export", "work", path, "../out", "--allow-risky", ".git"))
    lose(project, (project.root / "out" / path).read_bytes())
    result = project.cordon("apply", "work")
    assert result.returncode == 1 and f"lost the content of {path}" in result.stderr
    apply(project, "--exclude", ".git")
    assert host(project, "git fsck --no-progress; git status --short") == " M a\n"


def lose_frames(pristine):
    journal = (pristine / "journal").read_bytes()
    for _, end in [*frames(journal)][::13]:
        yield lambda sandbox: (sandbox / "journal").write_bytes(flipped(journal, end - 2))


def lose_files(pristine):
    for path in (pristine / "data").iterdir():
        yield lambda sandbox: (sandbox / "data" / path.name).unlink()


@pytest.mark.parametrize("harms", [lose_frames, lose_files])
def test_no_loss_harms_the_repository(project, harms):
    make_repository(project)
    host(project, "git tag v1; git pack-refs; git branch other")
    guest(project, "echo new >a; git commit -qam second")
    original = shutil.copytree(project.project, project.root / "original")
    pristine = shutil.copytree(stored(project), project.root / "pristine")
    for harm in harms(pristine):
        for source, place in ((pristine, stored(project)), (original, project.project)):
            shutil.rmtree(place)
            shutil.copytree(source, place)
        harm(stored(project))
        result = project.native(project.binary, "apply", "work", "--force")
        assert result.returncode in (0, 1), result.stderr
        assert host(project, """git fsck --no-progress --no-dangling; git ls-files
                                git log --format=%s HEAD v1 other""").split() in (
            [*FILES, "first"], [*FILES, "second", "first"]), result.stderr


def test_a_run_names_a_lost_file_and_goes_on_with_the_hosts(project):
    guest(project, "echo lost >a; echo kept >b")
    lose(project, b"lost\n")
    result = succeeded(project.run("cat", "a", "b", options=["--name", "work"]))
    assert result.stdout == "host's a\nkept\n"
    assert "lost the content of a\n" in result.stderr and "deleted" not in result.stderr


@pytest.mark.parametrize("how", [["--merge"], ["--branch", "new"]])
def test_no_other_way_to_apply_takes_a_doubtful_removal(project, how):
    make_repository(project)
    guest(project, "rm gone; echo new >a; echo 1 >victim")
    host(project, "echo more >>b; git commit -qam host")
    journal = stored(project, "journal").read_bytes()
    stored(project, "journal").write_bytes(flipped(journal, journal.rindex(b"victim")))
    assert "is damaged" in apply(project, *how)
    assert (project.project / "gone").exists()
    if "--branch" in how:
        assert host(project, "git show new:gone new:a") == "host's gone\nnew\n"
