"""What is left of a sandbox when the power fails, on real file systems."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

import pytest

import disks
import faults
import scenes
import power_guest
from harness import HANG_GUARD, WAIT, read_line

pytestmark = pytest.mark.disks

NAMED = ["--name", "t"]
TEXT = "".join(f"line {number}\n" for number in range(3000))
POWER_CUTS = int(os.environ.get("POWER_CUTS", 10))


@pytest.fixture(params=["ext4", "xfs", "btrfs"])
def disk(request, user_box):
    """Holds the state directory."""
    with disks.mounted(user_box.root / "disk", request.param) as mounted:
        user_box.state = mounted.path / "state"
        user_box.state.mkdir(0o700)
        user_box.native("true")  # hands the directories over
        mounted.sync()
        yield mounted


def flush(*paths):
    """Writes these files out, as the kernel may at any time and in any order."""
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            fd = os.open(path, os.O_RDONLY)
            os.fsync(fd)
            os.close(fd)


def flush_all_but_the_data(box, disk):
    sandbox = box.state / "sandboxes/t"
    flush(*sandbox.glob("info*"), sandbox / "journal")
    disk.commit()
    if disk.kind == "btrfs":  # there, fsync writes a log of its own, and commits nothing else
        disks.tool("btrfs", "subvolume", "create", disk.path / f"commit{random.random()}")
        disk.commit()


@contextlib.contextmanager
def killed_after(box, *command, options=NAMED):
    """Runs a command until it prints a line. The block's end kills cordon and its guests."""
    with box.start("run", *options, "--", *command) as process:
        read_line(process.stdout)
        yield process
        os.killpg(process.pid, signal.SIGKILL)
    box.native("flock", box.state / "sandboxes/t", "true")


def run_and_kill(box, script, options=NAMED):
    with killed_after(box, "bash", "-ec", f"{script}\n{WAIT}", options=options):
        pass


def apply(box):
    result = box.native(box.binary, "apply", "t")
    assert result.returncode == 0, result.stderr
    return result.stderr


def contents(top):
    return {str(path.relative_to(top)): path.read_text()
            for path in top.rglob("*") if path.is_file()}


def without_drafts(top):
    """A new file that replaces nothing can be kept without its data, as it can natively."""
    return {name: text for name, text in contents(top).items() if not name.startswith("sed")}


@pytest.mark.parametrize("ends", [True, False], ids=["ended", "killed"])
@pytest.mark.parametrize("script", [
    ": <>f; chmod +x g; mv h h2",
    "mv h h2; echo new >h",
    "ln f link; rm f",
    "echo more >>f",
    "truncate -s 9000 f",
    "sed -i s/line/LINE/ f",
    "mv sparse moved",
    "truncate -r g sed; dd if=g of=sed conv=notrunc,ucase; mv sed f",
])
def test_data_that_never_reached_the_disk_is_not_applied(user_box, disk, script, ends):
    model = user_box.root / "model"
    for top in (user_box.project, model):
        for name in "fgh":
            user_box.write(top / name, TEXT)
        with user_box.write(top / "sparse", TEXT).open("r+") as sparse:
            sparse.seek(1 << 20)
            sparse.write(TEXT)
    states = [without_drafts(model)]
    for step in script.split("; "):
        user_box.native("sh", "-ec", step, cwd=model)
        states.append(without_drafts(model))
    states.append({**states[-1], "h": ""} if "echo new" in script else states[-1])
    if ends:
        user_box.sh(script, options=NAMED)
    else:
        run_and_kill(user_box, script)
    flush_all_but_the_data(user_box, disk)
    disk.cut_power()
    apply(user_box)
    assert without_drafts(user_box.project) in states


def test_a_file_that_was_rewritten_is_not_applied_empty(user_box, disk):
    user_box.write("f", TEXT)
    user_box.sh("exec 3>f; echo new >&3; exec 4>g", options=NAMED)
    flush_all_but_the_data(user_box, disk)
    disk.cut_power()
    apply(user_box)
    assert (user_box.project / "f").read_text() in (TEXT, "new\n")


def test_a_loss_is_told_once_and_the_sandbox_goes_on(user_box, disk):
    user_box.write("f", TEXT)
    user_box.sh("echo kept >g; sync; mv f moved", options=NAMED)
    flush_all_but_the_data(user_box, disk)
    disk.cut_power()
    result = user_box.run("sh", "-c", "echo 1 >h", options=NAMED)
    # The kernel was free to write the copy out, if something else on the machine has synced.
    name = "f" if "had not reached the disk" in result.stderr else "moved"
    assert "had not reached the disk" not in apply(user_box)
    assert contents(user_box.project) == {name: TEXT, "g": "kept\n", "h": "1\n"}


PYTHON_SYNCS = {
    "fsync": "fd = os.open(name, FLAGS); os.write(fd, b'x'); os.fsync(fd)",
    "fdatasync": "fd = os.open(name, FLAGS); os.write(fd, b'x'); os.fdatasync(fd)",
    "sync": "os.write(os.open(name, FLAGS), b'x'); os.sync()",
    "sync again": "open(name, 'a').close(); os.sync(); os.write(os.open(name, FLAGS), b'x'); "
                  "os.sync()",
    "syncfs": "fd = os.open(name, FLAGS); os.write(fd, b'x'); ctypes.CDLL(None).syncfs(fd)",
    "O_SYNC": "os.write(os.open(name, FLAGS | os.O_SYNC), b'x')",
    "O_DSYNC": "os.write(os.open(name, FLAGS | os.O_DSYNC), b'x')",
    "RWF_SYNC": "os.pwritev(os.open(name, FLAGS), [b'x'], 0, os.RWF_SYNC)",
    "RWF_DSYNC": "os.pwritev(os.open(name, FLAGS), [b'x'], 0, os.RWF_DSYNC)",
    "msync": "fd = os.open(name, FLAGS); os.write(fd, b'y'); map = mmap.mmap(fd, 1); "
             "map[0] = ord('x'); map.flush()",
}


@pytest.mark.parametrize("how", PYTHON_SYNCS)
def test_what_a_guest_has_synced_is_kept(user_box, disk, how):
    user_box.write("old", TEXT)
    user_box.write("secret", "secret")
    user_box.write("../guest.py", f"""if True:
        import ctypes, mmap, os
        FLAGS = os.O_RDWR | os.O_CREAT
        for name in ("new", "old"):
            {PYTHON_SYNCS[how]}""")
    options = [*NAMED, "--deny-read", "secret", "--allow-read", user_box.root / "guest.py"]
    run_and_kill(user_box, "python3 -S ../guest.py", options)
    disk.cut_power()
    apply(user_box)
    assert contents(user_box.project) == {"new": "x", "old": "x" + TEXT[1:], "secret": "secret"}


def test_syncing_a_directory_keeps_a_rename_with_its_content(user_box, disk):
    user_box.write("f", TEXT)
    run_and_kill(user_box, "mv f moved; sync .")
    disk.cut_power()
    apply(user_box)
    assert contents(user_box.project) == {"moved": TEXT}


def test_a_sync_covers_what_an_earlier_run_did(user_box, disk):
    user_box.write("f", TEXT)
    user_box.sh("mv f moved; echo x >new", options=NAMED)
    run_and_kill(user_box, "sync new .")
    disk.cut_power()
    apply(user_box)
    assert contents(user_box.project) == {"moved": TEXT, "new": "x\n"}


def test_continuing_a_sandbox_does_not_put_it_at_risk(user_box, disk):
    user_box.sh("echo x >f", options=NAMED)
    disk.sync()
    user_box.sh("true", options=[*NAMED, "--deny-read", "secret", "--allow-read", user_box.home])
    disk.commit()
    disk.cut_power()
    apply(user_box)
    assert contents(user_box.project) == {"f": "x\n"}


@pytest.mark.parametrize("ends", [True, False], ids=["ended", "killed"])
def test_a_synced_file_that_is_replaced_is_old_or_new(user_box, disk, ends):
    script = "echo old >f; sync f .; echo new >draft; sync draft; mv draft f"
    if ends:
        user_box.sh(script, options=NAMED)
    else:
        run_and_kill(user_box, script)
    disk.commit()
    disk.cut_power()
    assert user_box.sh("cat f", options=NAMED) in ("old\n", "new\n")


def test_a_new_sandbox_that_never_reached_the_disk_leaves_its_name_free(user_box, disk):
    user_box.sh("echo x >f", options=NAMED)
    disk.commit()
    disk.cut_power()
    assert "unreadable" not in user_box.cordon("ls").stdout
    assert user_box.sh("echo y >g; cat g", options=NAMED) == "y\n"


def test_a_compacted_journal_names_no_lost_data(user_box, disk):
    user_box.write("f", TEXT)
    grow = "import os\nfor _ in range(6000): os.setxattr('.', 'user.k', b'x' * 3000)"
    with killed_after(user_box, "bash", "-ec", f'mv f moved; python3 -Sc "{grow}"; {WAIT}'):
        deadline = time.monotonic() + HANG_GUARD
        while (user_box.state / "sandboxes/t/journal").stat().st_size >= 16 << 20:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    disk.cut_power()
    assert user_box.sh("cat moved", options=NAMED) == TEXT


@pytest.mark.parametrize("synced_later", [False, True])
def test_a_gap_in_the_journal_is_a_cut_unless_it_was_synced(user_box, disk, synced_later):
    journal = user_box.state / "sandboxes/t/journal"
    user_box.sh("echo x >kept; sync kept .", options=NAMED)
    gap = journal.stat().st_size // 4096 * 4096 + 4096
    user_box.sh("mkdir $(seq 100)" + "; mkdir -p d; touch d; sync ." * 2 * synced_later,
                options=NAMED)
    with journal.open("r+b") as file:
        file.seek(gap)
        file.write(bytes(4096))
    disk.sync()
    disk.cut_power()
    result = user_box.run("cat", "kept", options=NAMED)
    assert "damaged" in result.stderr if synced_later else result.stdout == "x\n"


@pytest.mark.parametrize("ends", [True, False], ids=["ended", "killed"])
def test_nothing_is_taken_for_lost_after_an_orderly_restart(user_box, disk, ends):
    script = """truncate -s 10 a; truncate -s 0 b; truncate -s 50000 b; echo 1 >>c; echo 2 >c
        fallocate --punch-hole -l 8192 d; dd if=/dev/zero of=e bs=8k count=1 conv=notrunc
        perl -e 'truncate "f", 5'; fallocate -l 1M new; cat new >/dev/null; mv new g
        echo 12345 >new; mv new h; truncate -s 2 h; mv zeros moved"""
    model = user_box.root / "model"
    for top in (user_box.project, model):
        for name in "abcdefgh":
            user_box.write(top / name, TEXT)
        user_box.write(top / "zeros", bytes(20000))
    assert user_box.native("bash", "-ec", script, cwd=model).returncode == 0
    if ends:
        user_box.sh(script, options=NAMED)
    else:
        run_and_kill(user_box, script)
    disk.unmount()
    disk.mount()
    apply(user_box)
    assert contents(user_box.project) == contents(model)


@pytest.mark.parametrize("script, wanted", [
    ("echo new >>token", {"token": ("old\n", "old\nnew\n")}),
    ("echo new >draft; mv draft token", {"token": ("old\n", "new\n")}),
    ("mkdir d; echo x >d/f; ln d/f d/g; sync d/f d", {"d/f": ("x\n",), "d/g": ("x\n",)}),
])
def test_saving_a_home_does_not_put_it_at_risk(user_box, disk, script, wanted):
    home = ["--home", "login"]
    user_box.sh("echo old >~/token", options=home)
    disk.sync()
    user_box.sh("cd; " + script, options=home)
    disk.commit()
    disk.cut_power()
    for name, versions in wanted.items():
        assert user_box.sh("cat ~/" + name, options=home) in versions


def work_until_killed(box, disk, chance, history):
    """Lets the guest go on for a random number of steps, while the disk writes what it likes."""
    sandbox = box.state / "sandboxes/t"
    source = Path(power_guest.__file__).read_text()
    with box.start("run", *NAMED, "python3", "-Sc", source, chance.random()) as process:
        history.note(read_line(process.stdout))
        if disk.kind == "btrfs":  # its own writeback never keeps a name and loses an older one
            flush(sandbox / "info.mount")
        for _ in range(chance.randrange(120)):
            history.note(read_line(process.stdout))
            if chance.random() < 0.1:
                files = [*sandbox.glob("info*"), *sandbox.glob("data/f*")]
                flush(*chance.sample(files, min(2, len(files))))
            if chance.random() < 0.1:
                flush(sandbox / "journal")
        os.killpg(process.pid, signal.SIGKILL)
        for line in process.stdout:
            history.note(line.rstrip("\n"))
    box.native("flock", sandbox, "true")
    if chance.random() < 0.5:
        flush_all_but_the_data(box, disk)
    elif chance.random() < 0.5:
        disk.commit()


@pytest.mark.parametrize("seed", range(POWER_CUTS))
def test_a_cut_at_a_random_moment(user_box, disk, seed):
    chance = random.Random(f"{disk.kind} {seed}")
    for name, content in power_guest.originals().items():
        user_box.write(name, content)
    history = power_guest.History()
    if chance.random() < 0.5:
        user_box.sh("true", options=NAMED)
        disk.sync()
    work_until_killed(user_box, disk, chance, history)
    disk.cut_power()
    if chance.random() < 0.5:
        user_box.sh("cat -- * >/dev/null", options=NAMED)
    if history.has_synced or " kept " in user_box.cordon("ls").stdout:
        apply(user_box)
    assert "unreadable" not in user_box.cordon("ls").stdout
    history.check({path.name: path.read_bytes() for path in user_box.project.iterdir()})


@pytest.mark.parametrize("is_apart", [False, True], ids=["one disk", "two disks"])
@pytest.mark.parametrize("command", ["apply", "undo"])
def test_a_cut_during_an_apply_or_an_undo(user_box, disk, command, is_apart):
    chance = random.Random(f"{disk.kind} {command} {is_apart}")
    with contextlib.ExitStack() as stack:
        both = [disk] + [stack.enter_context(disks.mounted(user_box.root / "second", disk.kind))
                         for _ in range(is_apart)]
        user_box.project = both[-1].path / "project"
        scene = scenes.Scene(user_box, scenes.BOTH, command)
        steps = scene.steps("write", ["renameat", "renameat2", "linkat", "unlinkat", "fsync"])
        for call, step in chance.sample(steps, min(len(steps), POWER_CUTS)):
            for each in both:
                each.sync()
            result, _ = faults.traced(user_box, "write", call, [command], "signal=KILL", step)
            print(call, step)
            for each in both:
                if chance.random() < 0.5:
                    each.commit()
                each.cut_power()
            scene.check_and_reset(result)
        for each in both:
            each.sync()
        result = user_box.native(user_box.binary, command)
        for each in both:
            each.cut_power()
        scene.check_and_reset(result)


def test_a_cut_during_a_sync(user_box, disk):
    scene = scenes.SyncScene(user_box)
    for program in faults.PROGRAMS:
        # The last step of each is never reached, so that the sync ends before the cut.
        for call, step in [*scene.steps(program, ["renameat", "fdatasync"]), ("fsync", 9999)]:
            disk.sync()
            result, _ = faults.traced(user_box, program, call, ["sync"], "signal=KILL", step)
            disk.commit()
            disk.cut_power()
            scene.check_and_reset(result)


@pytest.mark.parametrize("is_frozen", [False, True], ids=["copied", "frozen"])
@pytest.mark.parametrize("command", [["fork", "t", "other"], ["rollback", "t", "first"],
                                     ["discard", "t"]], ids=lambda words: words[0])
def test_a_cut_during_or_after_branching(user_box, disk, command, is_frozen):
    def do(*words):
        result = user_box.cordon(*words)
        assert "damaged" not in result.stderr and (result.returncode == 0 or words[0] == "diff")
        return result.stdout

    def prepare():
        do("discard", "--all")
        assert not list(user_box.state.glob("frozen/*"))
        user_box.sh("echo 1 >>f; seq 5000 >new; sync", options=NAMED)
        do("checkpoint", "t", "first")
        do("fork", "t", "sibling")
        first = do("diff", "t")
        user_box.sh("echo 2 >>f; seq 9000 >new; sync", options=NAMED)
        return first, do("diff", "t")

    def traced(*options):
        return user_box.native("strace", "-qq", "-o", trace, *options, user_box.binary, *command)

    chance = random.Random(f"{disk.kind} {command} {is_frozen}")
    trace = user_box.root / "trace"
    user_box.env["CORDON_TEST_FREEZE"] = "1" if is_frozen else None
    user_box.write("f", TEXT)
    prepare()
    traced("-e", "trace=renameat,linkat,unlinkat,fdatasync")
    steps = faults.steps_in(trace.read_text().splitlines())
    for call, step in [*chance.sample(steps, min(len(steps), POWER_CUTS)), ("fsync", 9999)]:
        first, second = prepare()
        has_ended = traced("-e", f"inject={call}:signal=KILL:when={step}").returncode == 0
        if chance.random() < 0.5:
            disk.commit()
        disk.cut_power()
        after = {"fork": second, "rollback": first, "discard": ""}[command[0]]
        may_be_lost = not has_ended or command[0] == "discard"
        assert do("diff", "t") in (after, second if may_be_lost else after), (call, step)
        assert do("diff", "sibling") == first
        if command[0] == "fork":
            assert do("diff", "other") in (second, "" if may_be_lost else second), (call, step)


def test_a_thawed_file_is_old_or_new(user_box, disk):
    user_box.sh("seq 5000 >new", options=NAMED, env={"CORDON_TEST_FREEZE": "1"})
    run_and_kill(user_box, "echo more >>new")
    flush_all_but_the_data(user_box, disk)
    disk.cut_power()
    old = "".join(f"{number + 1}\n" for number in range(5000))
    assert user_box.sh("cat new", options=NAMED) in (old, old + "more\n")
