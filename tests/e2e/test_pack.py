"""`pack` and `unpack`."""

import hashlib
import json
import shutil
import stat
import tarfile

import pytest

import images
import packs
from harness import one_line, sandboxes, snapshot
from live import detached, inside
from reviewing import (apply, diff, expected_after, guest, host, make_repository, names, stopped,
                       succeeded, tree)

WORK = """echo more >>a; mv lib library; echo new >library/two; rm b; mkdir -m 700 d; ln -s a link
    echo x >d/x; ln d/x d/y; chmod 600 c; rm -r docs; ln -sfn b old-link"""
OUTSIDE = """mkdir ~/.cache; echo cached >~/.cache/x; echo 1 >/tmp/t; mkfifo /tmp/pipe
    python3 -c "import os; os.setxattr('/tmp/t', 'user.k', b'v')" """
LOOK = r"""find . -type d -printf '%p %m\n' -o -printf '%p %y %m %n %s %l %U\n' | sort
    stat -c '%y %F' a d/x /tmp/t /tmp/pipe; cat a library/* ~/.cache/x /tmp/t
    python3 -c "import os; print(os.getxattr('/tmp/t', 'user.k'))" """


@pytest.fixture
def project(user_box):
    for name in ("a", "b", "c", "lib/one", "docs/readme", "notes"):
        user_box.write(name, name + "\n")
    (user_box.project / "old-link").symlink_to("c")
    user_box.file = user_box.root / "work.pack"
    return user_box


def pack(box, name="work"):
    result = succeeded(box.cordon("pack", name, "-o", box.file, "--json"))
    return json.loads(result.stdout)


def go_elsewhere(box):
    """Another state directory and home, and a copy of the project whose files are all new."""
    copy = box.root / "other-home/src/copy"
    shutil.copytree(box.project, copy, symlinks=True, copy_function=shutil.copy)
    shutil.rmtree(box.project)
    box.project, box.state, box.home = copy, box.root / "other-state", box.root / "other-home"


def unpack(box, *options):
    return succeeded(box.cordon("unpack", box.file, "work", *options))


def refusal(box, *options):
    """What `unpack` says. Nothing may be left of the attempt, anywhere."""
    succeeded(box.cordon("ls"))
    outside = [path for path in box.root.iterdir() if path != box.state]
    before = list(map(snapshot, outside))
    said = one_line(box.cordon("unpack", box.file, "new", *options), 125)
    assert not [path for path in sandboxes(box) if path.name != "work"]
    assert list(map(snapshot, outside)) == before
    return said


def test_a_pack_runs_and_applies_in_another_place(project):
    expected = expected_after(project, WORK)
    before = guest(project, f"{WORK}\n{OUTSIDE}\n{LOOK}")
    patch, digest = diff(project), pack(project)["digest"]
    assert [path.name for path in sandboxes(project)] == ["work"]
    go_elsewhere(project)
    report = json.loads(succeeded(project.cordon(
        "unpack", project.file, "work", "--target", project.project, "--digest", digest, "--json",
        cwd=project.root)).stdout)
    assert (report["sandbox"], report["target"]) == ("work", str(project.project))
    assert diff(project) == patch
    assert project.sh(LOOK, options=("--from", "work", "--rm")) == before
    apply(project)
    assert tree(project.project) == expected


def test_a_file_that_differs_on_the_other_host_is_a_conflict(project):
    guest(project, WORK)
    pack(project)
    go_elsewhere(project)
    project.write("a", "A\n")
    project.write("docs/readme", "docs/README\n")
    unpack(project)
    said = stopped(project)
    assert said.count("changed on the host") == 2 and "docs/readme" in said


def test_commits_and_a_linked_worktree_come_along(project):
    make_repository(project)
    host(project, "git worktree add -q ../tree; git clone -q . ../clone")
    host(project, "git -C ../clone worktree add -q -b tree ../other-tree")
    project.project = project.root / "tree"
    guest(project, "echo 1 >a; git commit -qam one")
    pack(project)
    project.project, project.state = project.root / "clone", project.root / "other-state"
    assert "linked worktree" in refusal(project)
    project.project = project.root / "other-tree"
    unpack(project)
    status = "git status -s; git log --format=%s"
    assert guest(project, status) == "one\nfirst\n"
    apply(project)
    assert host(project, status) == "one\nfirst\n"


def test_a_metacopy_brings_its_content_unless_that_is_withheld(project):
    project.env["CORDON_TEST_METACOPIES"] = "1"
    project.write("notes", "not for guests\n")
    guest(project, "mv a moved; mv notes renamed")
    project.output("true", options=("--name", "work", "--deny-read", "notes"))
    pack(project)
    contents = packs.members(project.file).values()
    assert b"a\n" in contents and not any(b"not for guests" in each for each in contents)
    go_elsewhere(project)
    (project.project / "a").unlink()
    unpack(project)
    assert guest(project, "cat moved; cat renamed || echo refused") == "a\nrefused\n"


def test_deny_rules_come_along_and_paths_of_the_host_do_not(project):
    project.output("touch", "new", options=(
        "--name", "work", "--deny-read", "notes", "--deny-read", project.project / "lib/*",
        "--deny-exec", "id", "--deny-exec", "/usr/bin/env", "--deny-read", "~/private",
        "--allow-read", project.binary))
    assert pack(project)["left_out"] == ["--deny-read '~/private'", "--deny-exec /usr/bin/env"]
    go_elsewhere(project)
    assert "--deny-exec /usr/bin/env" in unpack(project).stderr
    assert guest(project, f"cat notes lib/one a {project.binary} || :; /usr/bin/id || :") == "a\n"


def test_a_running_sandbox_with_no_target_goes_through_a_pipe(project):
    with detached(project, "--no-target", "--rm") as name:
        inside(project, "echo hello >file; truncate -s 20M sparse; echo end >>sparse", name)
        host(project, f"{project.binary} pack {name} -o - | {project.binary} unpack - work")
    assert project.sh("cat file; tail -c 4 sparse; stat -c %s sparse; du -m sparse",
                      options=("--from", "work", "--rm")) == "hello\nend\n20971524\n1\tsparse\n"


def test_standard_tools_can_check_it_and_any_damage_is_found(project):
    guest(project, WORK)
    digest = pack(project)["digest"]
    whole, files = project.file.read_bytes(), packs.members(project.file)
    sums = files.pop("SHA256SUMS")
    assert (sums, digest) == (packs.sums(files), "sha256:" + hashlib.sha256(sums).hexdigest())
    assert digest in succeeded(project.cordon("unpack", "--check", project.file)).stderr
    assert "--digest" in refusal(project, "--digest", "sha256:" + "0" * 64)
    assert "--max-size" in refusal(project, "--max-size", "5")
    last = list(files)[-1]
    for damage in (lambda: project.file.write_bytes(whole[:len(whole) // 2]),
                   lambda: project.file.write_bytes(b""),
                   lambda: packs.write(project.file, {**files, last: b"other", "SHA256SUMS": sums}),
                   lambda: packs.write(project.file, {**files, "SHA256SUMS": sums, "more": b"x"}),
                   lambda: packs.write(project.file, dict(list(files.items())[:-1]))):
        damage()
        assert "not a whole pack" in refusal(project)
        one_line(project.cordon("unpack", "--check", project.file), 125)


def test_mistakes_get_a_remedy(project):
    guest(project, "echo 1 >a")
    pack(project)
    for words, remedy in [
        ("pack work", "-o FILE"), ("pack work -o ../work.pack", "--force"),
        ("pack work -o ../missing/file", "another -o"), ("pack none -o ../new", "cordon ls"),
        ("pack work -o - --json", "drop --json"), ("unpack ../work.pack", "FILE NAME"),
        ("unpack ../work.pack work", "another name"), ("unpack ../none new", "cannot read"),
        ("unpack .. new", "cannot read"), ("unpack ../work.pack new --digest 12", "sha256:HEX"),
        ("unpack ../work.pack new --target ../none", "none"),
    ]:
        assert remedy in one_line(project.cordon(*words.split()), 125), words
    assert [path.name for path in sandboxes(project)] == ["work"]


def honest():
    journal = packs.Journal()
    journal.name(journal.target, "new", journal.node(content=b"hello\n"))
    return journal


def test_a_forged_pack_that_keeps_the_rules_is_taken_and_hides_nothing(project):
    """The tests below differ from this one only in their fault."""
    journal = honest()
    journal.name(journal.anchor("/.cordon/target/lib", shown=False), "x", journal.node(content=b""))
    ring = [journal.node(stat.S_IFDIR | 0o755) for _ in range(2)]
    journal.name(ring[0], "ring", ring[1])
    journal.name(ring[1], "ring", ring[0])
    packs.write(project.file, journal.files())
    unpack(project)
    assert names(project) == ["A lib/x", "A new"]
    assert guest(project, "cat new; stat -c %u new") == f"hello\n{project.identity.uid}\n"


def test_a_forged_pack_reaches_nothing_through_the_projects_links(project):
    project.write(project.root / "outside/inner/file", "private\n")
    (project.project / "away").symlink_to(project.root / "outside")
    journal = honest()
    journal.move("/.cordon/target/away/inner", "here")
    packs.write(project.file, journal.files())
    unpack(project)
    assert "file" not in diff(project, "--name-status") + guest(project, "ls here || :")


FOREIGN = "no part of the project"
FAULTS = {
    "a moved directory": (FOREIGN, lambda j, box: j.move(str(box.root / "outside"), "in")),
    "the home moved": (FOREIGN, lambda j, box: j.move("/.cordon/home/.ssh", "in")),
    "the state moved": (FOREIGN, lambda j, box: j.move("/.cordon/target/state/homes", "in")),
    "the target moved": ("its own target", lambda j, box: j.move("/.cordon/target", "in")),
    "a metacopy": ("content from the host", lambda j, box: j.name(
        j.target, "in", j.node(origin=(j.target, "notes"), more_flags=2))),
    "a withheld file": ("content from the host", lambda j, box: j.name(
        j.target, "in", j.node(origin=(j.anchor("/etc"), "passwd"), flags=16))),
    "a device": ("a device", lambda j, box: j.name(j.target, "in", j.node(stat.S_IFCHR | 0o666))),
    "shared content": ("one member for two", lambda j, box: j.name(
        j.target, "in", j.node(backing=4))),
    "a name with a slash": ("damaged journal", lambda j, box: j.name(j.target, "../in", j.last_id)),
    "a frozen layer": ("damaged journal", lambda j, box: setattr(
        j, "records", b"\x06" + b"\x01".ljust(8 * 8, b"\0") + b"\xff" + j.records)),
    "a long path": ("too long", lambda j, box: j.anchor("/.cordon/target" + "/a" * 2100)),
    "a false target": ("files of its own", lambda j, box: j.name(
        j.anchor(str(box.root)), "project", j.node(stat.S_IFDIR | 0o755))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_forged_layer_is_refused(project, fault):
    project.write(project.root / "outside/file")
    journal, (reason, forge) = honest(), FAULTS[fault]
    forge(journal, project)
    packs.write(project.file, journal.files())
    if fault == "the state moved":
        project.state = project.project / "state"
        said = one_line(project.native(project.binary, "unpack", project.file, "new"), 125)
    else:
        said = refusal(project)
    assert reason in said


def test_forged_members_and_manifests_are_refused(project):
    journal, rules = honest(), packs.MANIFEST["rules"]
    link = {"type": tarfile.SYMTYPE, "linkname": str(project.project / "a")}
    for files in (
        *({**journal.files(), name: b"x"} for name in (
            "../escape", str(project.root / "escape"), "info", "data/f04", "data/../info.rules")),
        {**journal.files(), "data/f4": link},
        {**journal.files(), "data/f4": {**link, "type": tarfile.LNKTYPE}},
        *(journal.files(**{key: "/"}) for key in ("target", "home", "policy", "allow-read")),
        *(journal.files(rules={**rules, key: value}) for key, value in {
            "allow-net": ["example.invalid"], "image": "/", "syscalls": "./file",
            "deny-read": ["a, /etc"], "deny-exec": ["/usr/bin/id"],
            "deny-net": ["not a rule"]}.items()),
    ):
        packs.write(project.file, files)
        assert "not a whole pack" in refusal(project)
    packs.write(project.file, journal.files(version=2))
    assert "newer cordon" in refusal(project)


def test_the_files_of_an_image_run_on_no_other_system(project):
    def run(*options):
        return project.run("cat", "/etc/made", options=options)

    image = images.layout(project).path
    other = project.write("../other.tar", images.tar(*images.host_programs("cat")))
    project.output("sh", "-c", "echo 1 >/etc/made",
                   options=("--name", "work", "--root", "--image", image))
    for _ in range(2):
        assert pack(project)["left_out"] == [f"--image {image}"]
        succeeded(project.cordon("discard", "work"))
        assert "runs only once you name" in unpack(project).stderr
        project.file.unlink()
    copy = image.rename(project.root / "copy")
    for start in (["--name", "work"], ["--from", "work", "--rm"]):
        assert f"prepared with --image {image}" in one_line(run(*start), 125)
        assert "name a copy of its own" in one_line(run(*start, "--image", other), 125)
    assert run("--from", "work", "--rm", "--forget").stdout == "1\n"
    assert run("--name", "work", "--image", copy).stdout == "1\n"
    assert run("--name", "work").stdout == "1\n"


def test_a_pack_cannot_have_the_operator_told_to_grant_something(project):
    packs.write(project.file, honest().files(left_out=["--allow-read /"]))
    assert "not a whole pack" in refusal(project)
    packs.write(project.file, honest().files(left_out=[
        "--deny-read x --allow-read /", "--deny-exec 'x' --allow-read '/'", "--deny-read $(id)"]))
    told = json.loads(unpack(project, "--json").stdout)
    assert told["left_out"] == ["--deny-read", "--deny-exec"]
