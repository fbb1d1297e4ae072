"""Review has the same rules and the same checks in every format of repository."""

import hashlib
import json
import struct
import zlib

import pytest

from git_formats import (FORMATS, UNUSUAL, formats, inside, make_repository_in, outside, prepare,
                         subjects)
from reviewing import apply, copy_project, diff, host, names, saved, stopped

STATE = """git show-ref --head -d; git symbolic-ref HEAD; git status --porcelain; git stash list
           git ls-files -stv; git reflog --format='%H %gs'; git reflog --format='%H %gs' main"""


@pytest.fixture
def project(request, user_box):
    return make_repository_in(user_box, request.param)


@formats(*UNUSUAL)
@pytest.mark.parametrize("tidy", ["true", "git gc -q"])
def test_plain_work_is_shown_and_arrives_whole(project, tidy):
    seen = inside(project, f"""
        commit one; git tag -am v1 v1; git switch -qc side; commit hidden b; git switch -q main
        for n in 1 2; do echo stashed$n >>a; git stash -q; done
        git switch -qc fix; git rm -q b; commit two in/c; echo staged >>a; git add a; echo a >a
        {tidy}; {STATE}""")
    patch = diff(project)
    assert "risky" not in patch and "#   as shown above: one\n" in patch
    for line in ("hidden", "stashed1", "stashed2", "staged"):
        assert f"# +{line}\n" in patch
    shown = {each["value"] for each in json.loads(diff(project, "--json"))["history"]}
    apply(project)
    assert host(project, STATE) == seen and saved(project) == {}
    assert set(host(project, "git rev-parse HEAD v1 side").split()) <= shown
    outside(project, "commit three; git gc -q")
    assert subjects(project) == ["three", "two", "one", "first"]


@formats("sha256", "reftable", "all at once")
def test_no_option_rewinds_or_deletes_a_ref(project):
    outside(project, "commit second; git branch side; git tag v1")
    refs = "git rev-parse main side v1"
    before = host(project, refs)
    inside(project, "git reset -q --hard HEAD^; git branch -qD side; git tag -f v1; commit other")
    apply(project, "--force", "--allow-risky", "*")
    assert host(project, refs) == before
    assert subjects(project, "refs/cordon/work") == ["other", "first"]


@formats(*UNUSUAL)
def test_where_both_committed_the_guests_commits_get_a_ref(project):
    inside(project, "commit guest; git gc -q")
    outside(project, "commit host; git gc -q")
    apply(project)
    assert subjects(project) == ["host", "first"]
    assert subjects(project, "refs/cordon/work") == ["guest", "first"]
    assert host(project, "git status --porcelain") == "?? guest\n"


@formats(*UNUSUAL)
def test_a_file_that_git_is_told_to_overlook_stops_apply(project):
    inside(project, "git update-index --assume-unchanged a")
    assert "risky: .git/index: it tells Git to overlook files" in stopped(project)


@formats(*UNUSUAL)
def test_a_risky_path_cannot_hide_in_a_commit_or_the_index(project):
    inside(project, """mkdir -p .github/workflows; cd .github/workflows
        git switch -qc side; commit x.yml; echo 1 >y.yml; cd ../..; git switch -q main
        git add --sparse .github; rm -r .github""")
    said = stopped(project)
    assert "risky: .github/workflows/x.yml" in said and "risky: .github/workflows/y.yml" in said


@formats(*UNUSUAL)
def test_a_refreshed_index_is_no_change_and_ignored_files_stay_ignored(project):
    project.write(".git/info/exclude", "*.log\n")
    project.write("tracked.log")
    project.write("other.log")
    host(project, "git add -f tracked.log; git commit -qm log")
    inside(project, "git update-index --really-refresh; echo 1 | tee tracked.log other.log")
    assert names(project) == ["M tracked.log"]


@formats(*UNUSUAL)
def test_a_tracked_secret_shows_what_is_committed(project):
    outside(project, "commit A=committed .env; git gc -q; echo A=staged >.env; git add .env;"
                     "echo A=private >.env")
    assert inside(project, "cat .env") == "A=committed\n"


@formats("sha256", "reftable", "split", "all at once")
def test_a_linked_worktree(project):
    host(project, "git worktree add -q ../linked")
    main, project.project = project.project, project.root / "linked"
    seen = inside(project, f"commit one; git switch -qc fix; commit two; {STATE}")
    apply(project)
    assert host(project, STATE) == seen
    assert subjects(project) == ["two", "one", "first"] and subjects(project, cwd=main) == ["first"]


@formats("reftable")
def test_a_new_worktree_hides_no_commit_in_its_own_tables(project):
    inside(project, "git worktree add -qd new; cd new; commit hidden a; git reset -q --hard HEAD^;"
                    "git update-ref -d ORIG_HEAD")
    assert "# +hidden\n" in diff(project)
    apply(project, "--allow-risky", "*")
    assert subjects(project, "HEAD@{1}", cwd=project.project / "new") == ["hidden", "first"]


@pytest.mark.parametrize("name", ["sha256", "all at once"])
def test_a_submodule(user_box, name):
    project = make_repository_in(user_box, name)
    host(project, f"""git init -q {FORMATS[name][0]} ../library
        git -C ../library commit -qm library --allow-empty
        git submodule -q add ../library sub; git commit -qm sub""")
    head = inside(project, "(cd sub; commit one; git rev-parse HEAD); git commit -qam moved")
    assert f"+Subproject commit {head}" in diff(project)
    apply(project)
    assert subjects(project, cwd=project.project / "sub") == ["one", "library"]
    assert host(project, "git status --porcelain") == ""


@formats("plain", "sha256")
@pytest.mark.parametrize("clone", ["--depth=1", "--filter=blob:none", "--shared"])
def test_a_clone_that_lacks_objects_of_its_own(project, clone):
    outside(project, f"""commit second a; git config uploadpack.allowFilter true; git gc -q
        git clone -q {clone} {"" if clone == "--shared" else "file://"}$PWD ../clone""")
    project.run_options += ["--allow-read", project.project]
    project.project = project.root / "clone"
    inside(project, "commit hidden a; git revert --no-edit HEAD; git gc -q")
    assert "# +hidden\n" in diff(project)
    apply(project)
    assert subjects(project, "-2 HEAD^") == ["hidden", "second"]


@pytest.mark.parametrize("name", ["sha256", "all at once"])
def test_a_new_repository_is_shown_in_its_own_format(user_box, name):
    inside(user_box, f"git init -q --template= {prepare(user_box, name)}; commit hidden a;"
                     "git rm -q a; git commit -qm gone")
    assert "# +hidden\n" in diff(user_box)
    apply(user_box, "--allow-risky", ".git/config")
    assert subjects(user_box) == ["gone", "hidden"]


@formats("plain")
@pytest.mark.parametrize("setting", ["objectFormat sha256", "refStorage reftable"])
def test_a_guest_cannot_change_the_format(project, setting):
    inside(project, f"git config core.repositoryFormatVersion 1; git config extensions.{setting}")
    assert "the sandbox has changed how it stores" in stopped(project, "--allow-risky", "*")


@formats("plain")
def test_a_format_that_is_unknown_is_refused(project):
    inside(project, "commit one")
    host(project, "git config core.repositoryFormatVersion 1; git config extensions.future true")
    assert "# risky: .git: " in diff(project)
    result = project.cordon("apply", "work", "--allow-risky", "*")
    assert result.returncode != 0 and "an extension that cordon does not know" in result.stderr
    apply(project, "--exclude", ".git")


@formats("sha256")
def test_git_takes_a_binary_patch(project):
    copy = copy_project(project, "copy")
    inside(project, r"printf '\0\1' >>a")
    host(project, f"{project.binary} diff work | git -C {copy} apply")
    assert (copy / "a").read_bytes() == b"a\n\0\1"


@formats("sha256")
@pytest.mark.parametrize("offsets", ["true", "false"])
def test_long_chains_of_deltas_are_read(project, offsets):
    inside(project, f"""seq 30000 >a; for n in {{1..20}}; do sed -i "${{n}}000s/.*/edit$n/" a;
        git commit -qam $n; done; git -c repack.useDeltaBaseOffset={offsets} repack -qadf""")
    assert "# +edit7\n" in diff(project)
    apply(project)
    inside(project, "git switch -qc old HEAD~15; commit more a; git switch -q main")
    assert "# +more\n" in diff(project)


@formats("sha256")
def test_a_pack_whose_index_misnames_an_object_is_refused(project):
    inside(project, """echo one | git hash-object -w --stdin |
        git pack-objects -q .git/objects/pack/pack
        chmod u+w .git/objects/pack/*.idx; python3 -c "if 1:
            import glob, hashlib
            path, = glob.glob('.git/objects/pack/*.idx')
            index = bytearray(open(path, 'rb').read()[:-32])
            index[8 + 1024 + 31] ^= 1
            open(path, 'wb').write(index + hashlib.sha256(index).digest())" """)
    assert "is not the Git object that its name says" in stopped(project, "--allow-risky", "*")


@formats("sha256")
def test_an_id_that_only_starts_like_an_objects_is_missing(project):
    near = bytes.fromhex(host(project, "git rev-parse :a")[:40] + "0" * 24)
    entry = b"100644 z\0" + near
    tree = b"tree %d\0" % len(entry) + entry
    name = hashlib.sha256(tree).hexdigest()
    project.write("tree", zlib.compress(tree))
    inside(project, f"install -D tree .git/objects/{name[:2]}/{name[2:]};"
                    f"git branch side $(git commit-tree -p HEAD -m x {name})")
    assert "a Git object that is missing" in stopped(project, "--allow-risky", "*")


@formats("split")
def test_the_shared_part_of_an_index_is_never_replaced_or_removed(project):
    shared = {path: path.read_bytes() for path in project.project.glob(".git/sharedindex.*")}
    inside(project, "git -c splitIndex.sharedIndexExpire=now -c splitIndex.maxPercentChange=0 "
                    "rm -q a")
    apply(project)
    assert shared and all(path.read_bytes() == old for path, old in shared.items())
    assert host(project, "git status --porcelain") == "D  a\n"
    inside(project, f"cp {next(iter(shared))} .git/sharedindex.{'1' * 40}")
    assert "is not the Git object that its name says" in stopped(project, "--allow-risky", "*")


@formats("sparse")
def test_what_a_sparse_index_leaves_out_is_checked_too(project):
    outside(project, "git switch -qc side; mkdir -p out; commit theirs out/new; git switch -q main")
    inside(project, "git merge -q --squash side; git branch -qD side")
    assert "# +theirs\n" in diff(project)
    apply(project)
    assert host(project, "git status --porcelain") == "A  out/new\n" and saved(project) == {}


def extension(name, content):
    return name + struct.pack(">I", len(content)) + content


@formats("plain")
@pytest.mark.parametrize("added", [
    extension(b"news", b""),
    extension(b"link", b"\1" * 20),
    extension(b"IEOT", struct.pack(">III", 1, 76, 5)),
    extension(b"EOIE", struct.pack(">I", 12) + b"\0" * 20),
], ids=["unknown", "no shared part", "entries elsewhere", "extensions elsewhere"])
def test_an_index_that_git_may_read_otherwise_stops_apply(project, added):
    index = (project.project / ".git/index").read_bytes()[:-20]
    project.write("forged", index + added + b"\0" * 20)
    inside(project, "cp forged .git/index")
    assert "risky: .git/index: " in stopped(project)


@formats("reftable")
def test_a_damaged_reftable_is_refused(project):
    inside(project, "commit one; truncate -s -1 .git/reftable/$(tail -1 .git/reftable/tables.list)")
    result = project.cordon("apply", "work", "--allow-risky", "*")
    assert result.returncode != 0 and "--exclude .git" in result.stderr


@formats("reftable", "all at once")
def test_many_refs_arrive(project):
    many = "printf 'create refs/{}/%s HEAD\\n' {{1..1500}} | git update-ref --stdin"
    host(project, many.format("heads/old"))
    state = "git for-each-ref; git reflog show heads/new/777"
    seen = inside(project, f"commit one; {many.format('heads/new')}; {state}")
    apply(project)
    assert host(project, state) == seen
    assert host(project, f"git refs verify; git pack-refs; {state}") == seen


@formats("reftable")
@pytest.mark.parametrize("meanwhile", ["true", "git branch other; git pack-refs"])
def test_an_interrupted_apply_loses_no_ref(project, meanwhile):
    guests = inside(project, "commit one; git rev-parse HEAD").strip()
    project.native("strace", "-fo", project.root / "trace", "-P", project.project / ".git/reftable",
                   "-e", "inject=renameat2:signal=KILL:when=2", project.binary, "apply")
    assert subjects(project) == ["first"]
    host(project, f"rm .git/reftable/tables.list.lock; {meanwhile}")
    assert "interrupted apply" in project.native(project.binary, "diff", "work").stderr
    ref = "main" if meanwhile == "true" else f"refs/cordon/work-{guests}"
    host(project, "git branch later; git pack-refs; git refs verify")
    assert subjects(project, ref) == ["one", "first"]
    assert len(host(project, "git for-each-ref").splitlines()) == (2 if ref == "main" else 4)


@formats("reftable")
def test_an_unfinished_cherry_pick_arrives(project):
    inside(project, "git switch -qc side; commit theirs a; git switch -q main; commit ours a;"
                    "! git cherry-pick side 2>&1")
    apply(project)
    assert host(project, "git rev-parse CHERRY_PICK_HEAD") == host(project, "git rev-parse side")
    inside(project, "git cherry-pick --abort")
    apply(project)
    assert project.native("git", "rev-parse", "-q", "--verify", "CHERRY_PICK_HEAD").returncode == 1


@pytest.fixture
def lfs(user_box):
    project = make_repository_in(user_box, "plain")
    host(project, "git lfs install --skip-repo; echo '*.bin filter=lfs -text' >.gitattributes;"
                  "git -c filter.lfs.process= -c filter.lfs.required=false add .gitattributes;"
                  "git -c filter.lfs.process= commit -qm lfs")
    return project


def test_an_lfs_commit_is_shown_and_arrives_without_its_hooks(lfs):
    inside(lfs, "commit hidden x.bin; git rm -q x.bin; commit kept y.bin;"
                "test -x .git/hooks/pre-push; echo 1 >.git/lfs/tmp/left")
    patch = diff(lfs)
    assert "# +hidden\n" in patch and "#   as shown above: y.bin\n" in patch
    assert "git lfs install" in apply(lfs)
    assert not (lfs.project / ".git/hooks/pre-push").exists()
    assert not (lfs.project / ".git/lfs/tmp/left").exists()
    assert host(lfs, "git lfs fsck >&2; git checkout -q HEAD^; cat x.bin") == "hidden\n"


def test_lfs_commits_of_both_sides_are_merged_and_taken_back(lfs):
    inside(lfs, "commit guest x.bin")
    outside(lfs, "commit host y.bin")
    apply(lfs, "--merge")
    assert host(lfs, "git lfs fsck >&2; git status -s; git lfs ls-files -n") == "x.bin\ny.bin\n"
    host(lfs, f"{lfs.binary} undo; git lfs prune >&2")
    apply(lfs, "--branch", "agent")
    assert host(lfs, "git switch -q agent; cat x.bin") == "guest\n"


@pytest.mark.parametrize("script, said", [
    ("echo other | tee .git/lfs/objects/*/*/*", "is not the Git object that its name says"),
    ("echo true >>.git/hooks/pre-push", "risky: .git/hooks/pre-push"),
    ("git config lfs.customtransfer.x.path true", "risky: .git/config"),
    ("git show :x.bin >odd; commit more odd", "risky: odd: it is an unusual Git LFS pointer"),
], ids=["forged", "hook", "setting", "pointer"])
def test_what_git_lfs_would_not_write_stops_apply(lfs, script, said):
    inside(lfs, f"commit one x.bin; {script}")
    assert said in stopped(lfs)
