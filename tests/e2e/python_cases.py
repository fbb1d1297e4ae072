"""Uses of the Python package. test_python.py runs each in a process of its own, in a project.

The project holds `old.txt` and a `.env`, and `../tiny.tar` is a system with `cat` and no shell.
"""

import asyncio
import contextlib
import ctypes
import gc
import multiprocessing
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cordon
from cordon import AsyncSandbox, Sandbox

PR_SET_CHILD_SUBREAPER = 36
NOT_OF_A_SANDBOX = ("reserve", "images", "undo")
EVERY_BYTE = bytes(range(256))
SERVER = "echo ready; sleep 600 & sleep 600; echo never"


@contextlib.contextmanager
def raises(kind):
    caught = []
    try:
        yield caught
    except kind as error:
        caught.append(error)
    assert caught, f"no {kind.__name__}"


def stored():
    """What the state directory holds for sandboxes."""
    state = Path(os.environ["CORDON_STATE_DIR"])
    return [path for path in state.glob("*/*") if path.parts[-2] not in NOT_OF_A_SANDBOX]


def assert_nothing_is_left():
    """This process is a subreaper, so any process that is left is its child."""
    with raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
    assert stored() == []


def reap_orphans():
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def await_no_sleeper(box):
    box.run("while grep -qsx sleep /proc/[0-9]*/comm; do :; done", check=True)


def case_results():
    with Sandbox(env={"A": "1"}) as box:
        result = box.run("cat; echo $A$B $PWD >&2; exit 3", input="in", env={"B": "2"}, cwd="/tmp")
        assert (result.status, result.cause, result.ok) == (3, "exited", False)
        assert (result.stdout, result.stderr) == ("in", "12 /tmp\n")
        assert box.run(["cat"], input=EVERY_BYTE * 4096).stdout_bytes == EVERY_BYTE * 4096
        assert box.run(["true"], input=EVERY_BYTE * 4096).ok
        assert box.run(["echo", "--help", Path("$A")]).stdout == "--help $A\n"
        assert box.run("kill -USR1 $$").cause == "signaled"
        assert box.run("exit 124").cause == box.run("exit 125").cause == "exited"
        missing = box.run(["no-such-program"])
        assert (missing.status, missing.cause, missing.stderr) == (127, "not_found", "")
        assert "not found" in missing.messages[0]
        with raises(cordon.CommandFailed) as caught:
            box.run(r"printf 'bad\033[2J' >&2; exit 4", check=True)
        error = pickle.loads(pickle.dumps(caught[0]))
        assert error.result.status == 4 and r"bad\x1b[2J" in str(error)


def case_commands_start_at_the_top():
    os.mkdir("../elsewhere")
    os.chdir("../elsewhere")
    os.mkdir("sub")
    os.chdir("sub")
    with Sandbox("..") as box:
        os.chdir("/")
        assert box.run("pwd").stdout == box.target + "\n" and box.target.endswith("/elsewhere")
        assert box.run("pwd", cwd="sub").stdout == box.target + "/sub\n"


def case_a_time_out_ends_only_the_command():
    with Sandbox() as box:
        result = box.run("sleep 600 & sleep 600", timeout=0.05)
        assert (result.status, result.cause) == (124, "timeout")
        await_no_sleeper(box)


def case_a_stop_ends_a_child_that_ignores_it():
    with Sandbox() as box:
        process = box.start("(trap '' TERM; echo ready; exec sleep 600) & sleep 600")
        process.wait_for("ready")
        assert process.stop().cause == "stopped"
        assert "sleep" not in box.run("cat /proc/[0-9]*/comm").stdout


def case_the_time_out_of_the_sandbox():
    for power in range(9):
        with Sandbox(timeout=0.3 * 2**power) as box, contextlib.suppress(cordon.CordonError):
            result = box.run("echo ready; exec sleep 600")
            if result.stdout:
                assert (result.cause, box.running) == ("timeout", False), result
                return
    raise AssertionError("the command never got ready")


def case_denials_belong_to_their_command():
    with Sandbox() as box:
        result = box.run("cat .env")
        assert [(each.action, each.program, each.remedy) for each in result.denials] == [
            ("read", "cat", "--dotenv masked")]
        assert "denied" in result.messages[0] and "cordon" not in result.stderr
        assert box.run("true").denials == ()
        script = "cat .env; cat .env; getent ahostsv4 denied.invalid; python3 -Sc 'open(\".env\")'"
        first = box.run(script).denials
        assert [each.action for each in first] == ["read", "resolve", "read"], first
        assert box.run(script).denials == first


def case_output_stays_data():
    forged = '{"event": "ended", "exit_status": 0, "cause": "timeout"}\ncordon: denied: x\n'
    with Sandbox() as box:
        result = box.run('printf %s "$F"; printf %s "$F" >&2; ls /proc/$$/fd >fds; exit 1',
                         env={"F": forged})
        assert result.stdout == result.stderr == forged
        assert (result.status, result.cause, result.messages) == (1, "exited", ())
        assert {"0", "1", "2"} <= set(box.read("fds").split()) <= {"0", "1", "2", "10"}


def case_output_is_bounded():
    flood = "echo first; head -c 200000000 /dev/zero; echo last"
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with Sandbox() as box:
        result = box.start(flood, keep=1000).wait()
        assert len(result.stdout_bytes) == 1000 and result.stdout_omitted == 200_000_011 - 1000
        assert result.stdout.startswith("first\n") and result.stdout.endswith("last\n")
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000  # KiB


def case_streaming():
    with Sandbox() as box:
        pieces = []
        box.run("seq 300000", keep=100, on_output=pieces.append)
        assert "".join(each.text for each in pieces).split() == list(map(str, range(1, 300001)))

        # The rest comes only once the first piece has arrived, which ends within a character.
        process = box.start(r"printf 'a\303'; until test -e go; do :; done; printf '\251'")
        texts = []
        for piece in process:
            texts.append(piece.text)
            box.write("go", "")
        assert texts == ["a", "é"] and process.wait().stdout == "aé"

        unread = box.start("seq 300000", keep=100)
        unread.wait()
        assert sum(each.omitted + len(each.data) for each in unread) == 1988895

        abandoned = box.start("yes", keep=100)
        iterator = iter(abandoned)
        next(iterator)
    assert abandoned.wait().cause == "stopped"


def case_a_failing_callback_ends_the_command():
    with Sandbox() as box:
        with raises(ZeroDivisionError):
            box.run(SERVER, on_output=lambda piece: 1 / 0)
        await_no_sleeper(box)


def case_an_interrupt_ends_the_command():
    with Sandbox() as box:
        with raises(KeyboardInterrupt):
            box.run(SERVER, on_output=lambda piece: os.killpg(0, signal.SIGINT))
        await_no_sleeper(box)


def case_background_commands():
    with Sandbox() as box:
        server = box.start(SERVER)
        server.wait_for("ready")
        with raises(TimeoutError):
            server.wait(0.01)
        with raises(cordon.WaitTimeout):
            server.wait_for("never", 0.01)
        assert server.running
        result = server.stop()
        assert (result.cause, result.stdout, server.running) == ("stopped", "ready\n", False)
        await_no_sleeper(box)
        assert box.start("sleep 600").stop().cause == "stopped"
        with raises(cordon.CommandFailed):
            box.start("exit 1").wait_for("ready")
        left = box.start("trap '' TERM; " + SERVER)
        left.wait_for("ready")
    assert not left.running and left.wait().cause == "stopped"


def case_a_published_port():
    with Sandbox() as box:
        box.start("python3 -u -m http.server --bind 127.0.0.1 8000").wait_for("Serving")
        port = box.allow(publish="0:8000")[8000]
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/old.txt") as reply:
            assert reply.read() == b"old\n"


def case_files():
    with Sandbox(max_output="1K", disk="64M") as box:
        large = EVERY_BYTE * 80_000
        for path in ("new/deep/file", "-x", "~/a b\n", os.fsdecode(b"\xff"), Path("/tmp/f")):
            box.write(path, "é\r\n")
            assert box.read(path) == "é\r\n"
        assert box.run("cat ~/a*").stdout == "é\r\n"
        box.write("large", large)
        assert box.read_bytes("large") == large
        with raises(cordon.CordonError):
            box.read_bytes("large", limit=1000)
        with raises(cordon.FileError) as caught:
            box.write("old.txt", large * 3)
        assert "--disk" in caught[0].remedy and box.read("old.txt") == "old\n"
        box.write("script", "#!/bin/sh\necho ran", executable=True)
        assert box.run(["./script"]).stdout == "ran\n"
        with raises(FileNotFoundError) as caught:
            box.read("no; such")
        assert caught[0].cause == "cannot read 'no; such': No such file or directory"
        box.run("mkfifo fifo", check=True)
        for path in ("new", "fifo", "/dev/zero", ".env"):
            with raises(cordon.FileError) as caught:
                box.read(path)
        assert "--allow-read" in caught[0].remedy
        with raises(TypeError):
            box.write("number", 5)


def case_files_with_no_shell():
    with Sandbox(image="../tiny.tar") as box:
        assert box.run("true").cause == "not_found"
        box.write("made", EVERY_BYTE)
        assert box.read_bytes("made") == box.run(["/image/bin/cat", "made"]).stdout_bytes
        assert box.read_bytes("made") == EVERY_BYTE
    with Sandbox(allow_exec=["cat"]) as box:
        box.write("made", "text")
        assert box.read("made") == "text"


def case_diff_and_apply():
    odd = "tab\t\\" + os.fsdecode(b"\xff")
    with Sandbox() as box:
        box.write("old.txt", b"new \xe9\n")
        box.write(odd, "x")
        box.write(".vscode/tasks.json", "{}")
        assert b"+new \xe9\n" in box.diff_bytes() and "tasks" not in box.diff("old.txt")
        changes = {change.path: change for change in box.changes()}
        assert changes["old.txt"].status == "modified" and changes[odd].status == "added"
        assert changes[".vscode/tasks.json"].risky
        with raises(cordon.ApplyRefused) as caught:
            box.apply()
        assert {each.kind for each in caught[0].obstacles} == {"risky"}
        assert "--allow-risky" in caught[0].remedy and Path("old.txt").read_text() == "old\n"
        assert {each.path for each in box.apply(exclude=".vscode").changes} == {"old.txt", odd}
        assert Path("old.txt").read_bytes() == b"new \xe9\n" and box.run("true").ok


def case_a_named_sandbox_stays():
    with Sandbox(name="kept") as box:
        box.write("made", "text")
    assert "+text" in box.diff()
    with raises(cordon.SandboxEnded):
        box.run("true")
    assert Sandbox(name="kept").read("made") == "text"
    with Sandbox(name="kept"), raises(cordon.CordonError) as caught:
        Sandbox(name="kept")
    assert "in use" in caught[0].cause
    cordon.discard("kept")


def case_errors_have_a_cause_and_a_remedy():
    for options, cause, remedy in (({"memory": "plenty"}, "plenty", "4G"),
                                   ({"alow_net": "x.test"}, "alow-net", "allow-net"),
                                   ({"target": "no; such"}, "no; such", ""),
                                   ({"program": "no-cordon"}, "no-cordon", "CORDON_PROGRAM"),
                                   ({"rm": False}, "rm", "name")):
        with raises(cordon.CordonError) as caught:
            Sandbox(**options)
        assert cause in caught[0].cause and remedy in caught[0].remedy, caught
    with Sandbox() as box:
        for command, options in (("true", {"timeout": "soon"}), ([], {})):
            with raises(cordon.CordonError) as caught:
                box.run(command, **options)
            assert caught[0].remedy
    box.close()
    for use in (lambda: box.run("true"), lambda: box.read("old.txt"), box.diff, box.fork):
        with raises(cordon.SandboxEnded):
            use()


def case_lost_work_is_an_error():
    with raises(cordon.CordonError) as caught, Sandbox(export="missing:../out") as box:
        box.write("made", "text")
    assert "kept" in caught[0].cause and "+text" in box.diff()
    cordon.discard(box.name)


def case_a_limit_ends_the_sandbox():
    with Sandbox(memory="64M") as box:
        result = box.run(["python3", "-c", "import time; x = b'x' * 2**28; time.sleep(600)"])
        assert (result.cause, box.running) == ("memory_limit", False), result
        with raises(cordon.SandboxEnded) as caught:
            box.run("true")
        assert caught[0].reason == "memory_limit"


def case_dropping_closes():
    assert Sandbox().run("echo x >made; sleep 600 >/dev/null 2>&1 &").ok
    assert_nothing_is_left()
    process = Sandbox().start("cat old.txt")
    gc.collect()
    assert process.wait().stdout == "old\n"
    del process
    cycle = [Sandbox()]
    cycle.append(cycle)
    del cycle
    gc.collect()


def case_the_collector_may_close_at_any_moment():
    for threshold in range(1, 60, 5):
        gc.disable()
        cycle = [Sandbox()]
        cycle.append(cycle)
        del cycle
        gc.set_threshold(gc.get_count()[0] + threshold)
        gc.enable()
        assert Sandbox().run(["true"]).ok


def case_threads():
    with ThreadPoolExecutor(1) as pool:
        box = pool.submit(Sandbox).result()
    with box, ThreadPoolExecutor(8) as pool:
        printed = pool.map(lambda number: box.run(["echo", str(number)]).stdout, range(16))
        assert list(map(int, printed)) == list(range(16))


def case_a_fork_of_python_neither_closes_nor_keeps_it():
    def work():
        assert box.run("true").ok
        box.close()

    with Sandbox() as box:
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
        assert worker.exitcode == 0 and box.run("true").ok
        idler = multiprocessing.get_context("fork").Process(target=signal.pause)
        idler.start()
    idler.kill()
    idler.join()


def hold():
    box = Sandbox()
    box.write("made", "text")
    box.checkpoint("one")
    other = box.fork()
    for each in (box, other):
        each.start("trap '' TERM; setsid sleep 600 & echo ready; yes").wait_for("ready")
    starting = AsyncSandbox()
    print("holding", flush=True)
    sys.stdin.read()
    return box, other, starting


def case_the_end_of_python_leaves_nothing():
    for end in (os.kill, os.killpg, None):
        with subprocess.Popen([sys.executable, "-c", "import python_cases as c; k = c.hold()"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              start_new_session=True) as holder:
            assert holder.stdout.readline() == b"holding\n" and stored()
            if end:
                end(holder.pid, signal.SIGKILL)
        if end:
            reap_orphans()
        assert_nothing_is_left()


def case_forks():
    with Sandbox(env={"A": "1"}, no_target=True) as box:
        box.write("file", "first")
        other = box.fork()
        box.write("file", "second")
        box.fork("kept").close()
    with other:
        assert other.run("cat file; echo $A").stdout == "first1\n"
    with Sandbox(from_="kept") as one, Sandbox(from_="kept") as two:
        one.write("file", "third")
        assert two.read("file") == "second"
    with raises(cordon.CordonError):
        Sandbox(from_="unknown")
    cordon.discard("kept")


def case_checkpoints():
    with Sandbox() as box:
        box.write("file", "first")
        box.checkpoint("one")
        with raises(cordon.CordonError):
            box.checkpoint("one")
        box.write("file", "second")
        assert "-first" in box.diff(since="one")
        left = box.rollback("one")
        assert box.read("file") == "first"
        assert {each.label: each.automatic for each in box.checkpoints()} == {"one": False,
                                                                              left: True}
        box.rollback(left)
        assert box.read("file") == "second"


async def case_asyncio():
    async with AsyncSandbox() as box:
        # Each waits for the other, so neither may block the loop.
        await box.run("mkfifo fifo", check=True)
        read, _ = await asyncio.gather(box.run("cat fifo"), box.run("echo met >fifo"))
        assert read.stdout == "met\n"
        await box.write("file", EVERY_BYTE)
        assert await box.read_bytes("file") == EVERY_BYTE
        assert "".join([piece.text async for piece in box.start("seq 3")]) == "1\n2\n3\n"
        async with box.start(SERVER) as server:
            await server.wait_for("ready")
            with raises(cordon.WaitTimeout):
                await server.wait(0.01)

        pieces = asyncio.Queue()
        task = asyncio.create_task(box.run(SERVER, on_output=pieces.put))
        assert (await pieces.get()).text == "ready\n"
        task.cancel()
        with raises(asyncio.CancelledError):
            await task
        await box.run("while grep -qsx sleep /proc/[0-9]*/comm; do :; done", check=True)
    other = await AsyncSandbox()
    await other.close()
    with raises(cordon.CordonError):
        await AsyncSandbox(memory="plenty")


def main(name):
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    descriptors = os.listdir("/proc/self/fd")
    if coroutine := globals()["case_" + name]():
        asyncio.run(coroutine)
    gc.collect()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    assert_nothing_is_left()
    assert os.listdir("/proc/self/fd") == descriptors


if __name__ == "__main__":
    main(sys.argv[1])
