"""A change copies only the content that it needs, and the rest stays the host's."""

import fcntl
import os

import pytest
from live import detached, inside, shell
from reviewing import apply, expected_after, guest, host, names, stopped, succeeded, tree

SIZE = 6 << 20
CONTENT = ("old\n" * 2).ljust(SIZE - 5, "x") + "\nend\n"
REPLACE = "echo new >next; mv next big"


@pytest.fixture
def project(user_box):
    user_box.write("big", CONTENT)
    user_box.write("dir/small", "small\n")
    return user_box


def digest(value):
    """pytest would take many minutes to show how two such values differ."""
    return hash(frozenset(value.items()) if isinstance(value, dict) else value)


def stored(box):
    """The blocks that all sandboxes take, in whole copies of the large file."""
    return round(sum(path.stat().st_blocks for path in box.state.glob("*/*/data/f*")) * 512 / SIZE)


def cordon(box, *words):
    """For a command that changes the project, or one whose files are too large to compare."""
    return succeeded(box.native(box.binary, *words, timeout=60)).stdout


CHANGES = {
    "chmod 755 big": ["M big"],
    "touch big": [],
    "touch -d @1000000000 big": [],
    "flock -s big true": [],
    "mv big dir/moved": ["R big dir/moved"],
    "mv big moved; chmod 600 moved": ["R big moved"],
    "mv big moved; mv moved big": [],
    "chmod 600 big; mv big dir; mv dir other": ["R big other/big", "R dir/small other/small"],
    "ln big linked": ["A linked"],
    "ln big linked; rm big": ["R big linked"],
}


@pytest.mark.parametrize("script", CHANGES)
def test_a_change_of_name_mode_or_time_copies_nothing(project, script):
    expected, inode = expected_after(project, script), (project.project / "big").stat().st_ino
    look = "for f in $(find . -size +1M | sort); do stat -c '%n %a %s %h' $f; cksum <$f; done"
    wanted = host(project, look, cwd=project.root / "expected")
    assert project.sh(f"{script}; {look}", options=["--name", "work", "--disk", "1M"]) == wanted
    assert guest(project, look) == wanted
    assert [line.replace("R100", "R") for line in names(project)] == CHANGES[script]
    assert stored(project) == 0
    apply(project)
    assert digest(tree(project.project)) == digest(expected)
    assert {path.stat().st_ino for path in project.project.rglob("*")
            if path.stat().st_size == SIZE} == {inode}


def test_its_times_last_and_go_to_the_copy(project):
    guest(project, "touch -d @1000000000 big; mv big moved")
    assert guest(project, "stat -c %Y moved; : <>moved; stat -c %Y moved") == "1000000000\n" * 2


@pytest.mark.parametrize("command", [
    "truncate -s 6 big",
    "chmod 600 big; truncate -s 6 big",
    "python3 -c 'import os; os.truncate(\"big\", 6)'",
    "exec 3<big; truncate -s 6 big; test $(wc -c <&3) = 6",
])
def test_a_truncation_copies_what_is_left(project, command):
    options = ["--name", "work", "--disk", "1M"]
    assert project.sh(f"{command}; cat big", options=options) == "old\nol"
    apply(project)
    assert (project.project / "big").read_text() == "old\nol"


def test_truncate_can_still_lengthen_and_is_still_refused(project):
    assert guest(project, "truncate -s +4 big; stat -c %s big; head -1 big") == f"{SIZE + 4}\nold\n"
    result = project.run("sh", "-c", "ulimit -f 8; truncate -s 7M big")
    assert result.returncode != 0 and "size limit" in result.stderr


@pytest.mark.parametrize("first", ["true", "chmod 600 big"])
def test_racing_writers_share_one_copy(user_box, first):
    user_box.write("big", b"x" * (40 << 20))
    script = f"""{first}
        python3 -c 'if True:
            import os
            gate, opener = os.pipe()
            for _ in range(12):
                if not os.fork():
                    os.close(opener), os.read(gate, 1)
                    os.write(os.open("big", os.O_WRONLY | os.O_APPEND), b"y")
                    os._exit(0)
            os.close(opener)
            assert not any(os.wait()[1] for _ in range(12))'
        tail -c 13 big"""
    assert user_box.sh(script, options=["--disk", "60M"]) == "x" + "y" * 12


@pytest.mark.parametrize("options, script", [
    (["--timeout", "500ms"], "echo ready; : >>big"),
    ([], "echo ready; timeout 0.3 sh -c ': >>big'; true"),
    ([], "echo ready; timeout -s KILL 0.3 sh -c ': >>big'; sleep 1"),
])
def test_a_copy_stops_when_its_caller_is_killed(project, options, script):
    """The host's lock holds the copy up for a second. A busy machine may still be too late."""
    def is_abandoned(name):
        result = project.run("sh", "-c", script, options=["--name", name, *options])
        return result.stdout == "ready\n" and not list(project.state.glob(f"*/{name}/data/f*"))

    with open(project.project / "big") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert any(is_abandoned(f"try{number}") for number in range(8))


@pytest.mark.parametrize("script, listed", [
    ("touch huge", []), (": <>huge", []), ("chmod 600 huge; : <>huge", ["M\thuge"]),
    ("printf x | dd of=huge bs=1 seek=900G conv=notrunc", ["M\thuge"]),
])
def test_the_review_reads_no_holes(user_box, script, listed):
    os.truncate(user_box.write("huge", "start"), 1 << 40)
    cordon(user_box, "run", "--name", "work", "--", "sh", "-c", script)
    cordon(user_box, "ls")
    assert cordon(user_box, "diff", "work", "--name-status").splitlines() == listed
    cordon(user_box, "diff", "work")
    cordon(user_box, "apply", "work")


@pytest.mark.parametrize("script, name", [("chmod 755 big", "big"), ("mv big moved", "moved"),
                                          ("ln big linked", "linked")])
def test_an_edit_in_place_shows_and_is_kept(project, script, name):
    with detached(project, "--name", "work"), shell(project) as run:
        assert run(script) == ""
        host(project, "echo host >>big")
        assert run(f"tail -1 {name}; stat -c %s {name}") == f"host\n{SIZE + 5}\n"
    apply(project)
    assert digest((project.project / name).read_text()) == digest(CONTENT + "host\n")


@pytest.mark.parametrize("script, name", [("chmod 755 big", "big"), ("mv big moved", "moved")])
def test_a_write_is_made_from_what_the_host_has_by_then(project, script, name):
    guest(project, script)
    host(project, "echo host >>big")
    guest(project, f"echo guest >>{name}")
    host(project, "sed -i 1s/old/first/ big")
    stopped(project)
    apply(project, "--merge")
    merged = "first" + CONTENT[3:] + "host\nguest\n"
    assert digest((project.project / name).read_text()) == digest(merged)


@pytest.mark.parametrize("script", ["chmod 600 big; echo guest >big",
                                    "mv big old; echo guest >big", "mv big /tmp/away"])
def test_what_replaces_it_conflicts_with_the_hosts_edit(project, script):
    guest(project, script)
    host(project, "echo host >>big")
    assert "big: changed on the host" in stopped(project)


def test_a_mode_outlasts_the_hosts_replacement_but_not_its_removal(project):
    guest(project, "chmod 755 big")
    host(project, REPLACE)
    assert guest(project, "cat big; stat -c %a big") == "new\n755\n"
    assert names(project) == ["M big"]
    guest(project, "mv big moved")
    assert guest(project, "cat moved; mv moved big") == "new\n"
    host(project, "rm big")
    assert (names(project), guest(project, "ls")) == ([], "dir\n")


def test_an_open_descriptor_does_not_get_the_replacement(project):
    with detached(project, "--name", "work"), shell(project) as run:
        assert run("chmod 755 big; exec 3<big") == ""
        host(project, REPLACE)
        assert run("echo guest >>big; cat big; head -1 <&3") == "new\nguest\nold\n"


@pytest.mark.parametrize("action", [REPLACE, "rm big", "rm big; ln -s dir/small big"])
@pytest.mark.parametrize("script", ["mv big other", "ln big other"])
def test_content_that_the_host_took_away_is_an_error_everywhere(project, script, action):
    guest(project, script)
    host(project, action)
    result = project.run("cat", "other", options=["--name", "work"])
    assert (result.stdout, result.returncode) == ("", 1) and "Stale file" in result.stderr
    assert "has lost its content" in cordon(project, "diff", "work")
    assert "cordon revert" in stopped(project, "--force")
    result = project.cordon("export", "work", "other", project.root / "out")
    assert result.returncode == 1 and not (project.root / "out/other").exists()
    cordon(project, "revert", "work", "other")
    assert "other" not in guest(project, "ls")


def test_lost_content_can_be_overwritten_or_brought_back(project):
    guest(project, "mv big other")
    host(project, "mv big ../aside")
    project.native(project.binary, "sync", "work")
    host(project, "mv ../aside big")
    assert guest(project, "head -1 other") == "old\n"
    host(project, "rm big")
    assert guest(project, "echo guest >other; cat other") == "guest\n"


def test_a_sync_gives_the_hosts_replacement_the_new_name(project):
    with detached(project, "--name", "work"):
        inside(project, "mv big moved")
        host(project, REPLACE)
        assert "--merge would succeed" in stopped(project)
        cordon(project, "sync", "work")
        assert inside(project, "cat moved; ls") == "new\ndir\nmoved\n"
    apply(project)
    assert host(project, "cat moved; ls") == "new\ndir\nmoved\n"


def test_the_same_rename_on_the_host_is_no_change(project):
    guest(project, "mv big moved")
    host(project, "mv big moved")
    assert (names(project), guest(project, "head -1 moved")) == ([], "old\n")


def test_a_sync_or_a_partial_apply_copies_nothing(project):
    guest(project, "mv big moved; echo guest >>dir/small")
    cordon(project, "sync", "work")
    apply(project, "dir")
    assert (stored(project), guest(project, "head -1 moved")) == (0, "old\n")


@pytest.mark.parametrize("script, paths, name", [
    ("mv big old; echo guest >big", ["big"], "old"),
    ("mv big /tmp/away", [], "/tmp/away"),
    ("ln big /tmp/away; echo guest >next; mv next big", [], "/tmp/away"),
])
def test_an_apply_that_takes_the_hosts_file_leaves_a_copy(project, script, paths, name):
    guest(project, script)
    apply(project, *paths)
    assert digest(guest(project, f"cat {name}")) == digest(CONTENT)


def test_an_undo_that_takes_the_hosts_file_leaves_a_copy(project):
    guest(project, "cp big made")
    apply(project)
    guest(project, "mv made moved")
    cordon(project, "undo")
    assert digest(guest(project, "cat moved")) == digest(CONTENT)


def test_a_rename_is_undone_and_exported(project):
    before = tree(project.project)
    guest(project, "mv big moved; chmod 600 moved")
    cordon(project, "export", "work", "moved", project.root / "out")
    assert digest((project.root / "out/moved").read_text()) == digest(CONTENT)
    apply(project)
    cordon(project, "undo")
    assert digest(tree(project.project)) == digest(before)
    assert digest(guest(project, "cat moved")) == digest(CONTENT)


def test_a_descriptor_follows_the_file_through_an_apply(project):
    with detached(project, "--name", "work"), shell(project) as run:
        assert run("mv big moved; exec 3<moved") == ""
        apply(project)
        assert run("echo guest >>moved; tail -1 <&3") == "guest\n"


def test_a_home_gets_a_copy(project):
    project.sh("mv big moved; mv moved ~/big", options=["--name", "work", "--home", "h"])
    host(project, "rm big")
    assert digest(project.sh("cat ~/big", options=["--home", "h"])) == digest(CONTENT)


@pytest.mark.parametrize("options, action", [(["--deny-read", "big"], "true"),
                                             ([], "ln -s big .env")])
@pytest.mark.parametrize("name", ["moved", "/tmp/away"])
def test_it_is_withheld_as_the_hosts_file_is(project, options, action, name):
    guest(project, f"mv big {name}")
    host(project, action)
    for script in (f"cat {name}", f"truncate -s 4 {name}; cat {name}", f"cat 0<>{name}"):
        result = project.run("sh", "-c", script, options=["--name", "work", *options])
        assert result.stdout == "" and "Permission denied" in result.stderr
    exported = project.cordon("export", "work", name, project.root / "out")
    assert exported.returncode != 0 and not list(project.root.glob("out/*"))


@pytest.mark.parametrize("path, prepare", [
    ("db", "sqlite3 db 'create table t as select zeroblob(6000000)'"),
    ("twin", "ln big twin"),
    (".git/objects/pack/big", "git init -q; mv big .git/objects/pack"),
])
def test_some_files_are_copied_all_the_same(project, path, prepare):
    host(project, prepare)
    wanted = host(project, f"cksum <{path}")
    guest(project, f"ln {path} /tmp/away")
    host(project, f"rm {path}")
    assert guest(project, "cksum </tmp/away") == wanted


@pytest.mark.parametrize("kind", ["MAP_PRIVATE", "MAP_SHARED"])
@pytest.mark.parametrize("name", ["dir/small", "moved"])
def test_a_mapping_with_no_descriptor_follows_the_copy(project, kind, name):
    script = f"""if True:
        import ctypes, mmap, os
        libc = ctypes.CDLL(None)
        libc.mmap.restype = ctypes.c_void_p
        os.rename("big", "moved")
        fd = os.open("{name}", os.O_RDONLY)
        page = libc.mmap(None, 4096, mmap.PROT_READ, mmap.{kind}, fd, 0)
        os.close(fd)
        assert ctypes.string_at(page, 3) != b"new"
        os.write(os.open("{name}", os.O_WRONLY), b"new")
        print(ctypes.string_at(page, 3).decode())"""
    assert project.output("python3", "-c", script) == "new\n"
    assert host(project, f"python3 - <<'END'\n{script}\nEND") == "new\n"


@pytest.mark.parametrize("name", ["big", "dir/small"])
def test_a_read_counts_although_the_file_was_touched_before_it(project, name):
    with detached(project, "--name", "work"):
        inside(project, f"touch {name}; cp {name} /tmp/old")
        host(project, f"echo host >>{name}")
        inside(project, f"echo guest >>/tmp/old; cat /tmp/old >{name}")
        assert f"{name}: changed on the host" in stopped(project)


def test_it_follows_the_project_to_a_copy(project):
    project.write("linked", CONTENT)
    project.write("edited", CONTENT)
    guest(project, "touch -d @1000000000 big; mv big moved; ln linked twin; mv edited lost")
    host(project, "cp -a . ../copy; sed -i 1s/old/new/ ../copy/edited")
    project.project = project.root / "copy"
    cordon(project, "retarget", "work")
    assert guest(project, "head -qn1 moved twin; stat -c %Y moved") == "old\nold\n1000000000\n"
    said = stopped(project)
    assert "cannot be applied: lost" in said and "cordon sync" in said
    apply(project, "big", "moved", "twin")
    assert host(project, "head -qn1 moved twin; ls") == \
        "old\nold\ndir\nedited\nlinked\nmoved\ntwin\n"


@pytest.mark.parametrize("script, name", [("mv big other", "other"), ("chmod 4700 big", "big")])
def test_a_set_id_bit_is_neither_moved_by_apply_nor_lost_by_undo(project, script, name):
    host(project, "chmod 4755 big")
    guest(project, script)
    apply(project, "--allow-risky", "*")
    assert not (project.project / name).stat().st_mode & 0o6000
    cordon(project, "undo")
    assert host(project, "stat -c %a big") == "4755\n"


@pytest.mark.parametrize("first", ["true", "touch big"])
@pytest.mark.parametrize("other", ["other", "dir/small"])
@pytest.mark.parametrize("steps", [[["apply"]], [["apply", "--merge"]], [["sync"], ["apply"]]],
                         ids=["apply", "merge", "sync"])
def test_what_replaces_it_gets_the_mode_that_the_host_gave_it(project, first, other, steps):
    project.write("other", CONTENT + "other\n")
    wanted = host(project, f"cksum <{other}")
    guest(project, f"{first}; mv {other} big")
    host(project, "chmod 600 big")
    for command, *options in steps:
        cordon(project, command, "work", *options)
    assert host(project, "stat -c %a big; cksum <big") == "600\n" + wanted


@pytest.mark.parametrize("script, name", [("mv big other", "other"),
                                          ("mv big dir/small", "dir/small"),
                                          ("mkdir new; mv big new", "new/big")])
def test_lost_content_costs_no_other_work(project, script, name):
    guest(project, f"{script}; echo work >work")
    host(project, "mv big ../aside")
    for words in (["diff"], ["diff", "--name-status"], ["diff", "--stat"]):
        result = succeeded(project.cordon(*words, "work"))
        assert "large file" in result.stdout + result.stderr, words
    for options in ([], ["--merge"], ["--merge", "--force"]):
        said = stopped(project, *options)
        assert f"cannot be applied: {name}" in said and "would succeed" not in said
    apply(project, "--exclude", name)
    assert host(project, "cat work dir/small") == "work\nsmall\n"
    host(project, "mv ../aside big")
    apply(project)
    assert digest((project.project / name).read_text()) == digest(CONTENT)
    assert not (project.project / "big").exists()


@pytest.mark.parametrize("script, action", [("ln big linked", "rm big"),
                                            ("ln -s /etc/passwd link", "true")])
def test_no_success_is_promised_while_another_path_is_in_the_way(project, script, action):
    host(project, "seq 9 >lines")
    guest(project, f"{script}; sed -i 1s/1/guest/ lines")
    host(project, f"{action}; sed -i 9s/9/host/ lines")
    assert "--merge would settle the conflicts, but" in stopped(project)
    stopped(project, "--merge")
    assert "--merge would succeed" in stopped(project, "lines")


@pytest.mark.parametrize("name", ["big", "dir/small"])
@pytest.mark.parametrize("script", ["true", "chmod 600 $f", "mv $f moved"])
@pytest.mark.parametrize("action", ["rm $f", "echo new >next; mv next $f"])
def test_an_open_file_can_be_reopened_whatever_the_host_does(project, name, script, action):
    wanted = host(project, f"cksum <{name}")
    with detached(project, "--name", "work"), shell(project) as run:
        assert run(f"f={name}; exec 3<$f; {script}") == ""
        host(project, f"f={name}; {action}")
        assert run("cksum </proc/self/fd/3") == wanted
