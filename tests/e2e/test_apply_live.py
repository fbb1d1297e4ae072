"""`apply` on a sandbox that is running."""

import pytest
from harness import WAIT, one_line, read_line
from live import detached, inside, shell
from reviewing import apply, diff, host, make_repository, names, succeeded


@pytest.fixture
def live(box):
    box.write("a", "a\n")
    box.write("src/deep/one", "one\n")
    with detached(box, "--name", "work"):
        yield box


def test_it_can_be_applied_again_and_again(live):
    for number in range(5):
        inside(live, f"echo {number} >>a; mkdir -p new/{number}; echo {number} >new/{number}/f")
        apply(live)
        assert diff(live) == ""
    assert host(live, "cat a new/4/f") == "a\n0\n1\n2\n3\n4\n4\n"
    host(live, "echo host >a; echo host >new/0/g; rm -r new/1")
    assert inside(live, "cat a new/0/g; ls new") == "host\nhost\n0\n2\n3\n4\n"
    assert [path for path in (live.state / "sandboxes/work/data").glob("f*")] == []


def test_a_file_that_is_open_loses_no_write(live):
    with shell(live) as run:
        run("exec 3>>log 4>>a; echo 1 >&3")
        apply(live)
        assert host(live, "cat log") == "1\n"
        run("echo 2 >&3; echo 2 >&4")
        assert names(live) == ["M a", "M log"]
        apply(live)
        assert host(live, "cat log a") == "1\n2\na\n2\n"
        run("exec 3>&- 4>&-")
        host(live, "echo host >log")
        assert run("cat log") == "host\n"


@pytest.mark.parametrize("script, place", [
    ("mkdir -p new/dir; cd new/dir", "new/dir"),
    ("mv src moved; cd moved/deep", "moved/deep"),
    ("rm -r src; mkdir src; cd src", "src"),
])
@pytest.mark.parametrize("arguments", [(), ("a",)])
def test_a_shell_stays_in_its_directory(live, script, place, arguments):
    with shell(live) as run:
        run(f"echo 1 >>a; {script}; echo before >before")
        apply(live, *arguments)
        assert run("echo after >after; cat before; /bin/pwd") == (
            f"before\n{live.project}/{place}\n")
    apply(live)
    assert host(live, f"cat {place}/before {place}/after") == "before\nafter\n"


def test_a_shell_stays_below_a_moved_directory_that_it_has_not_written_in(live):
    with shell(live) as run:
        run("mv src moved; cd moved/deep")
        succeeded(live.cordon("sync", "work"))
        assert run("echo two >two; cat one two") == "one\ntwo\n"


def test_fifos_sockets_and_files_outside_the_project_stay(live):
    with shell(live) as run:
        run("mkdir run; mkfifo run/pipe; echo 1 >run/f; echo kept >/tmp/t; exec 3<>run/pipe")
        apply(live)
        assert run("echo through >run/pipe; read -r line <&3; echo $line; cat /tmp/t") == (
            "through\nkept\n")
    assert host(live, "ls run") == "f\n"


def test_it_takes_one_moment(live):
    """The guest keeps two files within one step of each other."""
    writer = ("python3 -c \"import os\nwhile not os.path.exists('/tmp/stop'):\n"
              " for name in 'xy':\n  with open(name, 'a') as f: f.write('.')\" &")
    with shell(live) as run:
        run(f"{writer}\nuntil test -s y; do sleep 0.01; done")
        for _ in range(10):
            apply(live)
            assert len(host(live, "cat x")) - len(host(live, "cat y")) in (0, 1)
        run("touch /tmp/stop; wait")
        apply(live)
        assert run("cksum x y") == host(live, "cksum x y")


def test_commits_arrive_and_the_guest_goes_on(live):
    make_repository(live)
    for number in range(3):
        inside(live, f"echo {number} >>a; git commit -qam guest{number}")
        apply(live)
        host(live, f"git commit -qm host{number} --allow-empty")
    assert inside(live, "git status --short; git log --format=%s") == host(
        live, "git status --short; git log --format=%s")
    assert host(live, "git rev-list --count HEAD") == "7\n"


def test_an_unnamed_sandbox_that_runs_is_not_removed(box):
    with detached(box) as name:
        inside(box, "echo 1 >one", name)
        apply(box, name=name)
        assert inside(box, "cat one", name) == "1\n"


def test_one_without_a_journal_is_refused(box):
    with box.start("run", "--name", "work", "--rm", "--", "sh", "-c", WAIT) as run:
        read_line(run.stdout)
        assert "without --rm" in one_line(box.cordon("apply", "work"), 125)
        run.communicate("go on\n")
        assert run.returncode == 0


def revert(box, path):
    succeeded(box.cordon("revert", "work", path))


def test_a_shell_in_a_reverted_directory_does_not_get_into_the_state_directory(box):
    target = box.root / "target"
    host(box, f"mkdir {target}")
    box.state = target / "state"
    with detached(box, "--name", "work", "--target", target), shell(box) as run:
        assert run(f"mkdir -p {box.state}/sandboxes; cd {box.state}/sandboxes") == ""
        revert(box, target)
        assert "work" not in run("ls")


def test_a_reverted_move_does_not_get_around_a_denial(box):
    box.write("private/inner/key", "hunter2\n")
    with detached(box, "--name", "work", "--deny-read", "private/inner/key"), shell(box) as run:
        assert "denied" in run("mv private public; cd public/inner; cat key")
        revert(box, ".")
        assert "hunter2" not in run("cat key")


@pytest.mark.parametrize("script", ["mkdir -p new/deep", "mv src new"])
def test_a_shell_in_a_reverted_directory_cannot_damage_the_journal(live, script):
    with shell(live) as run:
        run(f"{script}; echo 1 >new/kept; cd new/deep")
        revert(live, "new/deep")
        said = run("echo 1 >lost")
    assert "A new/kept" in names(live)
    assert "No such file" in said


def test_an_open_file_whose_move_was_applied_can_have_further_names(live):
    host(live, "ln a ../outside")
    with shell(live) as run:
        run("mv a moved; exec 3<moved")
        apply(live)
        host(live, "ln ../outside again")
        assert run("cat again moved") == "a\na\n"


NEVER_STOPPING = """
import ctypes, os, threading, time
os.mkfifo("/tmp/fifo")
if os.fork() == 0:
    threading.Thread(target=time.sleep, args=(600,)).start()
    ctypes.CDLL(None).pthread_exit(None)
if os.fork() == 0:
    os.execlp("sh", "sh", "-c", 'exec sh -c "$0" "$0"', 'exec sh -c "$0" "$0"')
print("ready", flush=True)
os.posix_spawn("/bin/true", ["true"], {},
               file_actions=[(os.POSIX_SPAWN_OPEN, 3, "/tmp/fifo", os.O_RDONLY, 0)])
"""


def test_a_vfork_an_ended_first_thread_and_endless_execs_do_not_hold_it_up(live):
    with live.spawn(live.binary, "exec", "work", "--", "python3", "-c", NEVER_STOPPING) as process:
        assert read_line(process.stdout) == "ready"
        for number in range(3):
            inside(live, f"echo {number} >>a")
            apply(live)
        process.kill()
    assert host(live, "cat a") == "a\n0\n1\n2\n"
