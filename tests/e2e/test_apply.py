"""`cordon apply`: the result, what is left out, conflicts and risky paths."""

import os
import resource

import pytest

from harness import one_line, sandboxes
from reviewing import (EVERYTHING, apply, changes, diff, expected_after, guest, host,
                       make_repository, names, saved, stopped, succeeded, tree)


@pytest.fixture
def project(user_box):
    return furnish(user_box)


def furnish(box):
    for path in ("a", "b", "src/one", "src/two", "src/deep/three", "lib/one", "lib/four"):
        box.write(path, f"content of {path}\n")
    (box.project / "link").symlink_to("a")
    (box.project / "empty").mkdir()
    return box


SCRIPTS = {
    "files": "echo more >> a; rm b; echo new > c; chmod 600 src/one; chmod +x src/two; : > lib/one",
    "renames": "mv a c; mv b a; mv src/one lib/one; mv link src/link2",
    "directories": "mkdir -p x/y/z x/hollow; echo 1 > x/y/z/f; rm -r src; rmdir empty",
    "moved directory": "mv src moved; echo more >> moved/one; rm moved/two; echo 1 > moved/new",
    "swapped directories": "mv src t; mv lib src; mv t lib; mv lib/deep src/",
    "moved into its successor": "mv src t; mkdir src; mv t src/old; echo 1 > src/one",
    "moved out and back": "mv src/deep t; rm -r src; mkdir src; mv t src/deep",
    "moved out of the project": "mv src ~/src; mv ~/src/one kept",
    "types": "rm a; mkdir a; echo 1 > a/f; rm -r src; echo 1 > src; rm link; echo 1 > link;"
             "rm -r lib; ln -s a lib",
    "closed directories": "mkdir -p ro/in; echo 1 > ro/in/f; chmod 555 ro/in ro; chmod 500 src",
    "odd names": r"touch $'new\nline' $'\xff\e[1m' ' a b ' '\"' -- -rf $(printf %0255d 1)",
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_project_becomes_what_the_guest_saw(project, script):
    expected = expected_after(project, SCRIPTS[script])
    guest(project, SCRIPTS[script])
    apply(project, *EVERYTHING)
    assert tree(project.project) == expected
    assert names(project) == []


@pytest.mark.parametrize("script", ["renames", "moved directory", "swapped directories", "types",
                                    "moved into its successor"])
def test_applying_path_by_path_never_changes_what_the_guest_sees(project, script):
    look = "find . -printf '%p %y %m %l\\n' | sort; find . -type f | sort | xargs cat"
    expected = expected_after(project, SCRIPTS[script])
    seen = guest(project, f"{SCRIPTS[script]}; {look}")
    while left := sorted(changes(project)):
        apply(project, left[len(left) // 2] if script != "types" else left[0].split("/")[0])
        assert len(changes(project)) < len(left)
        assert guest(project, look) == seen
    assert tree(project.project) == expected


def test_a_generated_sandbox_goes_once_all_is_applied(box):
    furnish(box).sh("echo more >> a; mv src moved; echo new > c")
    succeeded(box.native(box.binary, "apply", "c"))
    assert len(sandboxes(box)) == 1 and (box.project / "src").exists()
    result = succeeded(box.native(box.binary, "apply"))
    assert "1 modified, 3 renamed" in result.stderr
    assert sandboxes(box) == []
    assert (box.project / "moved/deep/three").read_text() == "content of src/deep/three\n"


def test_a_named_sandbox_keeps_its_home_and_sees_later_edits(project):
    project.env["CORDON_TEST_FREEZE"] = None
    guest(project, "echo cache > ~/cache; echo guest > a")
    apply(project)
    project.write("a", "host\n")
    assert guest(project, "cat ~/cache a") == "cache\nhost\n"
    assert len(list(project.state.glob("sandboxes/work/data/*"))) == 1


def test_a_home_inside_the_project_is_no_part_of_it(project):
    project.home = project.project / "home"
    project.write("home/.profile", "mine\n")
    guest(project, "echo guest > ~/.profile; echo 1 > c")
    assert names(project) == ["A c"]
    apply(project)
    assert (project.home / ".profile").read_text() == "mine\n"
    assert guest(project, "cat ~/.profile") == "guest\n"


def test_a_path_longer_than_path_max(project):
    guest(project, "for i in {1..30}; do mkdir $(printf %0200d 1); cd 0*; done; echo 1 > f")
    script = f"{project.binary} apply; find . -name f -execdir cat {{}} +; rm -r 0*"
    assert host(project, script) == "1\n"


def test_directories_past_the_depth_limit_are_refused_and_kept(project):
    guest(project, "mkdir -p $(printf 'd/%.0s' {1..600}); echo 1 > c")
    assert "more than 512 deep" in stopped(project, "--force")
    apply(project, "--exclude", "/d")
    assert guest(project, "find d | wc -l") == "600\n"


def test_paths_start_at_the_current_directory(project):
    guest(project, "echo 1 > src/one; echo 1 > lib/one; echo 1 > a")
    succeeded(project.native(project.binary, "apply", "work", "one", "../a",
                             cwd=project.project / "src"))
    assert names(project) == ["M lib/one"]


def test_mistakes_are_named(project):
    guest(project, "echo 1 > a")
    assert "no change at 'b'" in one_line(project.cordon("apply", "work", "b"), 125)
    assert "lies outside" in one_line(project.cordon("apply", "work", "../x"), 125)
    assert "did you mean work?" in one_line(project.cordon("apply", "wrok"), 125)
    assert "did you mean --force?" in one_line(project.cordon("apply", "work", "--forse"), 125)


def test_a_dry_run_lists_and_changes_nothing(project):
    guest(project, "echo 1 > a; rm b")
    assert succeeded(project.cordon("apply", "--dry-run")).stdout == "M\ta\nD\tb\n"
    assert names(project) == ["M a", "D b"]


def test_hard_links_are_carried(project):
    guest(project, "echo 1 > c; ln c d; ln a e")
    apply(project)
    top = project.project
    assert (top / "c").samefile(top / "d") and (top / "a").samefile(top / "e")


def test_a_host_file_with_another_name_outside_is_replaced_and_not_written(project):
    os.link(project.project / "a", project.root / "outside")
    guest(project, "echo guest > a; chmod 777 a")
    apply(project)
    assert tree(project.root)["outside"] == ("-rw-r--r--", b"content of a\n")


def test_set_id_bits_owners_and_special_files_stay_behind(box):
    guest(furnish(box), "cp a c; mkdir d; mkfifo pipe; chown 1234:1234 c || true; chmod 6755 c d")
    assert "1 FIFO or socket" in apply(box)
    assert tree(box.project)["c"][0] == "-rwxr-xr-x" and tree(box.project)["d"][0] == "drwxr-xr-x"
    assert (box.project / "c").stat().st_uid == box.identity.uid
    assert not (box.project / "pipe").exists()


def test_a_hole_stays_a_hole(project):
    guest(project, "truncate -s 1G sparse; echo end >> sparse")
    succeeded(project.native(project.binary, "apply"))
    status = (project.project / "sparse").stat()
    assert status.st_size == 2**30 + 4 and status.st_blocks < 1000


def test_a_read_only_directory_of_the_host(project):
    (project.project / "src").chmod(0o555)
    guest(project, "chmod u+w src; rm src/one; echo 1 > src/new; chmod u-w src")
    apply(project)
    assert sorted(os.listdir(project.project / "src")) == ["deep", "new", "two"]
    assert tree(project.project)["src"][0] == "dr-xr-xr-x"


def test_ignored_files_are_left_out_and_kept(project):
    project.write(".gitignore", "build/\n*.o\n")
    project.write("tracked.o", "old\n")
    project.write("src/stale.o")
    make_repository(project)
    host(project, "git add -f tracked.o")
    guest(project, "mkdir build; touch build/{x,y} a.o c; echo new > tracked.o; mv src moved")
    assert "3 ignored files" in apply(project)
    assert (project.project / "tracked.o").read_text() == "new\n"
    assert (project.project / "moved/stale.o").exists() and not (project.project / "src").exists()
    assert not (project.project / "build").exists()
    apply(project, "--include-ignored")
    assert sorted(os.listdir(project.project / "build")) == ["x", "y"]


CONFLICTS = {
    "both edit": ("echo guest >> a", "echo host >> a", "a"),
    "edit and removal": ("rm a", "echo host >> a", "a"),
    "both create": ("echo guest > c", "echo host > c", "c"),
    "replaced by an editor": ("echo guest > a", "echo host > t; mv t a", "a"),
    "new in a removed directory": ("rm -r src", "echo host > src/deep/new", "src/deep/new"),
    "new in a remade directory": ("rm -r src; mkdir src", "echo host > src/new", "src/new"),
    "edit in a directory moved away": ("mv src ~", "sleep .02; echo host > src/one", "src/one"),
    "edit of a renamed file": ("mv a c", "echo host >> a", "a"),
    "a file for a directory": ("echo guest > c", "mkdir c; echo host > c/f", "c/f"),
}


@pytest.mark.parametrize("case", CONFLICTS)
def test_a_conflict_stops_all_until_forced(project, case):
    in_guest, on_host, path = CONFLICTS[case]
    expected = expected_after(project, f"{in_guest}; echo 1 > other")
    guest(project, f"{in_guest}; echo 1 > other")
    host(project, on_host)
    hosts = (project.project / path).read_text()
    assert f"conflict: {path}: " in stopped(project)
    assert "# conflict: " in diff(project)
    apply(project, "other")
    assert f"conflict: {path}: " in stopped(project)
    assert "saved the host's version of 1 file" in apply(project, "--force")
    assert tree(project.project) == expected
    assert saved(project) == {path: hosts}


def test_a_file_that_the_host_removed_is_a_conflict(project):
    guest(project, "echo guest >> a")
    host(project, "rm a")
    assert "a: removed on the host" in stopped(project)


def test_what_is_no_conflict(project):
    guest(project, "cat a; exec 3<>b; echo same > lib/one; mkdir new; echo 1 > new/guest;"
                   "mv src moved")
    host(project, "echo host > a; echo host > b; echo same > lib/one; mkdir new; echo 1 > new/host;"
                  "echo host > src/one; echo host > src/late")
    apply(project)
    assert host(project, "cat a b moved/one moved/late; ls new") == "host\n" * 4 + "guest\nhost\n"


def test_a_link_that_the_host_has_put_in_the_way_is_not_followed(project):
    outside = project.write(project.root / "outside/one", "outside\n").parent
    before = tree(outside)
    guest(project, "echo guest > src/one; echo guest > src/new")
    host(project, "rm -r src; ln -s ../outside src")
    assert "conflict: src: " in stopped(project)
    apply(project, "--force")
    assert tree(outside) == before
    assert (project.project / "src/new").read_text() == "guest\n"


def test_a_link_that_one_apply_made_is_not_followed_by_the_next(project):
    outside = project.write(project.root / "outside/file").parent
    before = tree(outside)
    guest(project, "ln -s ../outside door")
    guest(project, "mkdir door; echo 1 > door/file", name="second")
    apply(project, "--allow-risky", "door")
    apply(project, "--force", name="second")
    assert tree(outside) == before


RISKY = [".git/hooks/pre-commit", ".git/config", ".git/info/attributes", ".git/commondir",
         ".git/objects/info/alternates", ".git/refs/replace/" + "0" * 40, "src/.git/config",
         "lib/.git", ".GIT/hooks/x", ".envrc", "src/.envrc", ".vscode/tasks.json",
         ".claude/settings.json", ".mcp.json", ".github/workflows/ci.yml", ".gitlab-ci.yml",
         "scripts/hooks/pre-push", "scripts/linked"]


def test_risky_paths_stop_an_apply_until_they_are_named(project):
    make_repository(project)
    host(project, "git config core.hooksPath scripts/hooks; mkdir -p scripts/hooks;"
                  "ln -s ../linked scripts/hooks/pre-commit")
    guest(project, "".join(f"mkdir -p $(dirname {path}); echo '#' >> {path};" for path in RISKY)
          + "echo 1 > c; echo 1 > .github/README")
    assert sorted(path for path, each in changes(project).items() if each["risky"]) == sorted(RISKY)
    said = stopped(project, "--force")
    assert all(f"risky: {path}: " in said for path in RISKY)
    excludes = [f"--exclude=/{path}" for path in RISKY if path != ".envrc"]
    assert "1 path marked 'risky'" in stopped(project, *excludes)
    apply(project, *excludes, "--allow-risky", ".envrc")
    assert sorted(changes(project)) == sorted(set(RISKY) - {".envrc"})
    assert not (project.project / ".vscode").exists()


def test_what_a_moved_directory_brings_is_judged_at_its_new_place(project):
    (project.project / "src/deep/up").symlink_to("../../a")
    guest(project, "mv lib .vscode; mv src/deep deep")
    said = stopped(project)
    assert "risky: .vscode/one: " in said and "risky: deep/up: " in said


def test_a_repository_under_any_name_is_risky(project):
    guest(project, "git init -q --bare --template= src/store")
    assert "risky: src/store/config: " in stopped(project)


def test_links_that_lead_outside(project):
    (project.project / "door").symlink_to("/etc")
    outside = {"absolute": "/etc/passwd", "up": "..", "src/up": "../..", "through": "here/..",
               "via": "door/passwd", "missing": "none/../../x"}
    inside = {"here": ".", "src/side": "../a", "whole": f"{project.project}/a", "loop": "loop",
              "round": "../project/a", "dangling": "none"}
    guest(project, "".join(f"ln -s {text} {path};" for path, text in {**outside, **inside}.items()))
    assert {path for path, each in changes(project).items() if each["risky"]} == set(outside)


@pytest.mark.parametrize("script, result", [
    ("mv src/.env src/public", {"src/public": "-rw-r--r--"}),
    ("mv src www", {"www/.env": "-rw-r--r--"}),
    ("chmod 666 src/.env", {"src/.env": "-rw-rw-rw-"}),
    ("ln src/.env copy", {"src/.env": "-rw-r--r--", "copy": "-rw-r--r--"}),
    ("rm src/.env", {}),
    ("echo guest > t; mv t src/.env", {}),
])
def test_a_file_that_the_guest_could_not_read(project, script, result):
    project.write("src/.env", "secret\n")
    guest(project, f"{script}; echo 1 > c")
    assert "secret" not in diff(project, "--all")
    apply(project, "c")
    assert "secret" not in guest(project, "cat * */* */.env 2>&1 || true")
    assert "not allowed to read" in stopped(project)
    apply(project, "--allow-risky", "*")
    assert {path: mode for path, (mode, content) in tree(project.project).items()
            if content == b"secret\n"} == result


def test_a_directory_moved_in_from_outside_is_risky(project):
    shown = project.write(project.root / "shown/data/file", "outside\n").parents[1]
    project.sh(f"mv {shown}/data .", options=("--name", "work", "--allow-read", shown))
    assert "risky: data/file: " in stopped(project)
    apply(project, "--allow-risky", "data")
    assert (project.project / "data/file").read_text() == (shown / "data/file").read_text()


@pytest.mark.parametrize("script", ["rm -r sub", "mv sub other",
                                    "mkdir sub/state; echo 1 > sub/state/planted"])
def test_the_state_directory_is_never_touched(project, script):
    project.state = project.project / "sub/state"
    project.state.mkdir(parents=True, mode=0o700)
    succeeded(project.native(project.binary, "run", "--name", "work", "--", "sh", "-c", script))
    result = project.native(project.binary, "apply", "work", "--force", *EVERYTHING)
    assert result.returncode == 1 and "cordon's state directory" in result.stderr
    assert not (project.state / "planted").exists() and len(sandboxes(project)) == 1


def test_no_room_changes_nothing(project):
    guest(project, "echo 1 > a; head -c 100000 /dev/urandom > big")
    before = tree(project.project)
    result = project.native(project.binary, "apply", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (50000, 50000)))
    assert "nothing was changed" in one_line(result, 125)
    assert tree(project.project) == before
    assert names(project) == ["M a", "A big"]


@pytest.mark.parametrize("command", ["diff", "apply"])
def test_a_newer_layer_is_left_as_it_is(project, command):
    guest(project, "echo 1 > a; echo 1 > c")
    sandbox = project.state / "sandboxes/work"
    journal = bytearray((sandbox / "journal").read_bytes())
    journal[12] ^= 0x40
    (sandbox / "journal").write_bytes(journal)
    before = tree(sandbox)
    assert "newer" in one_line(project.cordon(command, "work"), 125)
    assert tree(sandbox) == before


def test_ignored_files_of_the_host_never_go_unasked(project):
    project.write(".gitignore", "one\n")
    guest(project, "rm -r src; echo file > src")
    assert "cannot be applied: src: " in stopped(project)
    apply(project, "--include-ignored")


def test_an_edit_does_not_vanish_with_a_move_that_is_left_out(project):
    guest(project, "mv src old; mkdir src; echo guest > src/one")
    host(project, "sleep .02; echo host >> src/one")
    assert "conflict: src/one: " in stopped(project, "src")


def test_a_link_is_judged_in_any_mixture_of_the_two_trees(project):
    guest(project, "rmdir empty; ln -s src/deep empty; ln -s . here; ln -s here/empty/../.. out")
    assert "risky: out: " in stopped(project, "--exclude", "empty")


def test_nothing_hides_among_the_logs_of_a_new_repository(project):
    guest(project, "mkdir -p src/.git/logs/{objects,refs}; ln -s src/.git/logs docs;"
                   "touch src/.git/logs/{HEAD,config,.envrc,objects/x,refs/x}")
    risky = {path for path, each in changes(project).items() if each["risky"]}
    assert risky == {"docs", "src/.git/logs/HEAD", "src/.git/logs/config", "src/.git/logs/.envrc"}


def test_what_the_host_points_at_is_risky(project):
    make_repository(project)
    host(project, "ln -s a .envrc; : > b; git config include.path ../b;"
                  "git config core.hooksPath lib")
    guest(project, "echo '#' | tee a b lib/pre-commit c")
    risky = {path for path, each in changes(project).items() if each["risky"]}
    assert risky == {"a", "b", "lib/pre-commit"}
    assert "risky: lib/pre-commit: " in project.cordon("export", "work", "pre-commit", ".").stderr


def test_a_project_whose_top_is_read_only(project):
    project.project.chmod(0o555)
    guest(project, "echo guest > src/one")
    apply(project)
    assert (project.project / "src/one").read_text() == "guest\n"


def test_a_name_leaves_a_hard_link_though_its_content_stays(project):
    os.link(project.project / "a", project.project / "c")
    guest(project, "cp c t; mv t c")
    apply(project)
    assert not (project.project / "c").samefile(project.project / "a")
