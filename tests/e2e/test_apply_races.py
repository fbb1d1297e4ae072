"""An apply loses nothing that the host writes meanwhile, and two applies take turns."""

import mmap
import re
import signal

import pytest

from faults import held_after, resume, wrapped
from harness import read_line
from reviewing import apply, far_state, guest, host, make_repository, saved, succeeded, tree

COMMIT = "echo {0} >> {0}; git add {0}; git commit -qm {0}"
# How file systems answer that lack RENAME_EXCHANGE and RENAME_NOREPLACE, or hard links as well.
LACKS = {"nothing": "", "flags": "-e inject=renameat2:error=EINVAL",
         "links": "-e inject=renameat2:error=EINVAL -e inject=linkat:error=EPERM",
         "leases": "-e inject=fcntl:error=EINVAL"}


@pytest.fixture
def project(user_box):
    for path in ("first", "edited", "removed", "sub/f"):
        user_box.write(path, "old\n")
    return user_box


@pytest.mark.parametrize("lack", ["nothing", "flags", "links"])
@pytest.mark.parametrize("how", ["echo host >> {0}", "echo host > t; mv t {0}"])
def test_a_write_after_the_last_check_is_saved(project, how, lack):
    guest(project, "echo guest > edited; rm removed; echo guest > new; rm sub/f; rmdir sub")
    # Removals go backwards, so the first to be made is that of sub/f.
    with held_after(project, "unlinkat", "apply", options=f"-P {project.project} {LACKS[lack]}") \
            as process:
        host(project, ";".join(how.format(path) for path in ("edited", "removed", "new")))
    assert process.returncode == 0 and "saved the host's version of 3 files" in process.said
    assert {path: text[-5:] for path, text in saved(project).items()} == dict.fromkeys(
        ("edited", "removed", "new"), "host\n")
    assert host(project, "ls -A; cat edited new") == "edited\nfirst\nnew\nguest\nguest\n"


@pytest.mark.parametrize("lack", LACKS)
@pytest.mark.parametrize("is_far", [False, True], ids=["near", "far"])
@pytest.mark.parametrize("script", ["echo guest > edited", "rm edited"])
def test_a_descriptor_that_is_open_goes_on_writing_to_a_file_that_is_named(project, script, is_far,
                                                                           lack):
    with far_state(project, is_far):
        guest(project, script)
        with project.spawn("bash", "-c", "exec 3>> edited; echo; read; echo late >&3") as writer:
            read_line(writer.stdout)
            said = succeeded(project.native(wrapped(project, "write", LACKS[lack]), "apply")).stderr
            writer.communicate("\n")
        place = re.search(r"'edited' open for writing, .* (/\S+)", said)[1]
        assert host(project, f"find {place} -type f -exec cat {{}} +") == "old\nlate\n"
        succeeded(project.native(project.binary, "undo"))
        assert host(project, "cat edited; ls -A") == "old\nlate\nedited\nfirst\nremoved\nsub\n"


def test_no_guest_reads_a_secret_that_has_stayed_in_the_project(project):
    project.write(".env", "KEY=hunter2\n")
    with far_state(project), open(project.project / ".env", "a"):
        guest(project, "rm .env")
        apply(project, "--allow-risky", ".env")
        assert "hunter2" in host(project, "cat .cordon-kept-*/*")
        assert "hunter2" not in guest(project, "cat .cordon-kept-*/* || true")


@pytest.mark.parametrize("is_far", [False, True], ids=["near", "far"])
def test_export_loses_no_write_either(project, is_far):
    out = project.write("../out/edited", "old\n")
    with far_state(project, is_far), open(out, "a") as file:
        guest(project, "echo guest > edited")
        said = succeeded(project.cordon("export", "edited", out.parent)).stderr
        print("late", file=file, flush=True)
        place = re.search(r"its version is (in |now ')([^'\n]+)", said)[2]
        assert "old\nlate\n" in host(project, f"find {place} -type f -exec cat {{}} +")
    assert out.read_text() == "guest\n"


def test_a_mapping_goes_on_writing_to_the_saved_file(project):
    guest(project, "echo guest > edited")
    with open(project.project / "edited", "r+b") as file:
        mapping = mmap.mmap(file.fileno(), 0)
    with mapping:
        apply(project)
        mapping[:3] = b"NEW"
    assert saved(project) == {"edited": "NEW\n"}


def test_a_write_during_staging_stops_it(project):
    guest(project, "echo guest > edited")
    with held_after(project, "fdatasync", "apply") as process:
        host(project, "echo host >> edited")
    assert process.returncode == 1 and "changed on the host during the apply" in process.said
    assert host(project, "cat edited") == "old\nhost\n"


def test_a_signal_calls_staging_off_and_waits_for_the_rest(project):
    guest(project, "echo guest > edited")
    before = tree(project.project)
    for call, status in (("fdatasync", 125), ("renameat2", 0)):
        assert tree(project.project) == before
        binary = wrapped(project, "write", f"-e inject={call}:signal=TERM:when=1")
        assert project.native(binary, "apply").returncode == status
    assert host(project, "cat edited") == "guest\n"


@pytest.mark.parametrize("directory, state", [(".", "state"), (".", "second"), ("sub", "second"),
                                              ("..", "second")])
def test_the_second_apply_waits_and_then_sees_a_conflict(project, directory, state):
    project.write("top/sub/f", "old\n")
    project.project /= "top"
    path, cwd = project.project / "sub/f", (project.project / directory).resolve()
    other = {"cwd": cwd, "env": {"CORDON_STATE_DIR": project.root / state}}
    guest(project, f"echo first >> {path}")
    succeeded(project.native(project.binary, "run", "--name", "other", "sh", "-c",
                             f"echo second >> {path}", **other))
    with held_after(project, "fdatasync", "apply", "work") as first, \
            project.spawn(project.binary, "apply", "other", **other) as second:
        assert "waiting for another cordon command" in read_line(second.stderr)
        resume(first)
        assert "conflict: " in second.communicate()[1] and second.returncode == 1
    assert first.returncode == 0 and path.read_text() == "old\nfirst\n"


def test_worktrees_of_one_repository_take_turns_and_other_projects_do_not(project):
    make_repository(project)
    host(project, "git worktree add -q ../linked; mkdir ../apart")
    guest(project, COMMIT.format("a"))
    for name in ("linked", "apart"):
        succeeded(project.native(project.binary, "run", "--name", name, "touch", "new",
                                 cwd=project.root / name))
    with held_after(project, "fdatasync", "apply", "work"):
        assert "waiting" not in apply(project, name="apart")
        with project.spawn(project.binary, "apply", "linked") as second:
            assert "waiting for another cordon command" in read_line(second.stderr)
            second.terminate()
            assert second.wait() == -signal.SIGTERM
    assert not (project.root / "linked/new").exists()


def test_a_commit_during_the_apply_is_refused_by_git(project):
    make_repository(project)
    guest(project, COMMIT.format("a"))
    with held_after(project, "renameat2", "apply") as process:
        for command in ("git commit --allow-empty -m host", "git update-ref HEAD HEAD^0^{commit}"):
            assert ".lock': File exists" in project.native(*command.split()).stderr
    assert process.returncode == 0
    assert host(project, "git log --format=%s; git status -s") == "a\nfirst\n"
    assert not list(project.project.rglob("*.lock"))


@pytest.mark.parametrize("then", ["true", "git pack-refs --all"])
def test_a_commit_between_the_plan_and_the_locks_stops_it(project, then):
    make_repository(project)
    host(project, "git pack-refs --all")
    guest(project, "git commit -q --allow-empty -m guest")
    with held_after(project, "fdatasync", "apply") as process:
        host(project, f"git update-ref HEAD $(git commit-tree -p HEAD -m host HEAD:); {then}")
    assert process.returncode == 1 and "refs/heads/main' changed on the host" in process.said
    assert host(project, "git log --format=%s; find . -name '*.lock'") == "host\nfirst\n"


def test_a_lock_of_gits_stops_it_and_stays(project):
    make_repository(project)
    guest(project, COMMIT.format("a"))
    lock = project.write(".git/index.lock")
    before = tree(project.project)
    result = project.native(project.binary, "apply")
    assert result.returncode == 1 and f"'{lock}' exists" in result.stderr
    assert tree(project.project) == before
