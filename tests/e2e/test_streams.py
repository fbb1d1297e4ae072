"""Standard descriptors: no input is swallowed, no output is lost unsaid, no file is erased."""

import os
import socket
import struct

import pytest

from harness import HANG_GUARD, read_line
from live import detached

ERASE = """python3 -c '
import contextlib, mmap, os, sys
fd = int(sys.argv[1])
for attempt in (lambda: os.pwrite(fd, b"XX", 0), lambda: mmap.mmap(fd, 2).write(b"XX"),
                lambda: os.ftruncate(fd, 0), lambda: open(f"/dev/fd/{fd}", "w"),
                lambda: os.lseek(fd, 0, 0)):
    with contextlib.suppress(OSError, ValueError):
        attempt()
'"""


@pytest.fixture(params=["run", "exec"])
def words(request, user_box):
    """What comes before a command that is to run inside."""
    if request.param == "run":
        yield ["run", "--rm", "--"]
    else:
        with detached(user_box, "--rm") as name:
            yield ["exec", name, "--"]


@pytest.fixture
def shell(user_box, words):
    """Runs a script on the host, outside the project, in which `$inside COMMAND` is sandboxed."""
    def run(script, **keywords):
        inside = " ".join(map(str, ["env", "-C", user_box.project, user_box.binary, *words]))
        return user_box.native("bash", "-c", script, env={"inside": inside}, cwd=user_box.root,
                               **keywords)
    return run


@pytest.mark.parametrize("loop", ["seq 3 | LOOP", "seq 3 >f; LOOP <f", "seq 3 >f; LOOP <>f"])
def test_a_command_that_reads_nothing_takes_nothing(shell, loop):
    script = loop.replace("LOOP", "while read l; do $inside echo $l; done")
    assert shell(script).stdout == "1\n2\n3\n"


@pytest.mark.parametrize("size", [1, 4096, 5000, 65536, 200001])
@pytest.mark.parametrize("form", ["cat f | BOTH", "BOTH <f", "truncate -s 40M f; BOTH <f"])
def test_the_rest_of_the_input_is_left(shell, form, size):
    both = f"{{ $inside head -c {size}; cat; }}"
    result = shell(f"seq 100000 >f; {form.replace('BOTH', both)} | cmp - f")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("redirection", ["<", "<>"])
def test_a_command_can_seek_back_in_a_file(shell, redirection):
    result = shell(f"seq 4 >f; {{ read; $inside head -n 1; echo -; cat; }} {redirection}f")
    assert result.stdout == "2\n-\n3\n4\n"


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_SEQPACKET])
def test_a_socket_keeps_what_was_not_read(shell, kind):
    ours, theirs = socket.socketpair(type=kind)
    with ours, theirs:
        ours.send(b"one\n")
        ours.send(b"two\n")
        ours.shutdown(socket.SHUT_WR)
        result = shell("$inside true; $inside head -c 4; echo -; cat", stdin=theirs)
    assert result.stdout == "one\n-\ntwo\n"


def test_other_commands_leave_the_input_alone(user_box):
    script = """seq 3 | { "$0" run -d --name d --timeout 5m >&2; "$0" stop d
                "$0" learn -o ../p.yml -- true >&2; "$0" run -- touch x; cat; }"""
    assert user_box.native("sh", "-c", script, user_box.binary).stdout == "1\n2\n3\n"


def test_input_that_breaks_off_is_an_error(user_box, words):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ours = socket.create_connection(server.getsockname(), HANG_GUARD)
        theirs = server.accept()[0]
    with theirs, user_box.start(*words, "cat", stdin=theirs) as process:
        ours.sendall(b"half\n")
        assert read_line(process.stdout) == "half"
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        ours.close()
        assert process.wait(HANG_GUARD) == 125
        assert "cannot read standard input" in process.stderr.read()


@pytest.mark.parametrize("command", ["echo ok", "yes", "sh -c 'trap \"\" PIPE; yes; true' 2>&-"])
def test_output_that_cannot_be_written_is_an_error(shell, command):
    result = shell(f"truncate -s 1G log; ulimit -f 1048576; $inside {command} >>log")
    assert result.returncode == 125
    if "2>&-" not in command:
        assert "cannot write the command's standard output: File too large" in result.stderr


def test_errors_that_cannot_be_written_are_an_error(shell):
    script = "truncate -s 1G log; ulimit -f 1048576; $inside sh -c 'echo x >&2' 2>>log"
    assert shell(script).returncode == 125


def test_a_failed_command_keeps_its_status_when_output_is_lost(user_box):
    with open("/dev/full", "w") as full:
        result = user_box.run("sh", "-c", "echo x; exit 3", options=["--max-output", "1M"],
                              stdout=full)
    assert result.returncode == 3 and "No space left on device" in result.stderr


def test_a_pipe_without_a_reader_is_no_error_of_cordons(user_box, words):
    reader, writer = os.pipe()
    os.close(reader)
    result = user_box.cordon(*words, "echo", "x", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.parametrize("form", ["{ echo header; RUN; echo footer; } >log 2>&1",
                                  "echo header >log; { RUN; echo footer; } 1<>log 2>&1",
                                  "echo header >log; { RUN; echo footer; } >>log 2>>log"])
def test_an_output_file_keeps_what_it_held(shell, user_box, form):
    user_box.write("job", f"{ERASE} 1; echo a; {ERASE} 2; echo b >&2; echo c")
    result = shell(form.replace("RUN", "$inside sh job") + "; cat log")
    assert result.stdout == "header\na\nb\nc\nfooter\n"


def test_cordons_lines_cannot_be_erased(shell, user_box):
    user_box.write(".env")
    user_box.write("job", f"echo first >&2; cat .env 2>/dev/null; {ERASE} 2")
    assert shell("$inside sh job 2>log; cat log").stdout.startswith("first\ncordon: denied")


@pytest.mark.parametrize("redirection", ["<>f", "0>>f"])
def test_an_input_file_cannot_be_changed(shell, user_box, redirection):
    user_box.write("job", f"{ERASE} 0; echo more >&0")
    assert shell(f"echo mine >f; $inside sh job {redirection}; cat f").stdout == "mine\n"


def test_a_file_is_not_rewritten_in_place(shell):
    result = shell("echo mine >f; $inside head -c 9 <f 1<>f; echo $?; cat f")
    assert result.stdout == "125\nmine\n" and "another file" in result.stderr


def test_a_command_can_seek_in_its_fresh_output(user_box):
    script = "import os; os.write(1, b'....body'); os.pwrite(1, b'head', 0)"
    with open(user_box.root / "out", "w+") as out:
        user_box.output("python3", "-c", script, stdout=out)
        assert out.tell() == 8 and os.pread(out.fileno(), 9, 0) == b"headbody"


def test_a_log_that_cannot_be_written_is_an_error(user_box):
    result = user_box.run("touch", "new", options=["--log", "/dev/full"])
    assert result.returncode == 125
    assert "cannot write --log '/dev/full': No space left on device" in result.stderr
