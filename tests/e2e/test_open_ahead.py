"""Files that are opened ahead read as if they had been opened when the program asked."""

import contextlib
import multiprocessing
import os
import resource
import socket

import pytest

from harness import read_line

DIRECTORIES = 12

# Goes through each directory in the order of its listing. `meddle` is called in the middle of each,
# with the file after next, and returns what that should now hold, or None if it should not open.
SCAN = """
import ctypes, os, select, socket, stat, struct, sys, time
def held():
    numbers = []
    for fd in range(768, 812):
        try: numbers += [fd] * stat.S_ISREG(os.fstat(fd).st_mode)
        except OSError: pass
    return numbers
def read(path):
    try: fd = os.open(path, os.O_RDONLY)
    except OSError: return None
    text = os.read(fd, 100).decode()
    assert (fd, os.get_inheritable(fd), os.get_blocking(fd)) == (3, False, True)
    os.close(fd)
    return text
def scan(meddle, read=read):
    ahead = 0
    for n in range(300): os.path.exists(f'/usr/{n}'), os.listdir('/var/lib')
    for directory in sorted(os.listdir('tree')):
        paths = [f'tree/{directory}/{name}' for name in os.listdir(f'tree/{directory}')]
        expected = {path: path for path in paths}
        for index, path in enumerate(paths):
            assert read(path) == expected[path], (path, read(path), expected[path])
            if index == 17:
                ahead += len(held()) > 0
                expected[paths[19]] = meddle(paths[19])
    print('ahead' if ahead else 'not ahead')
def write(path, text):
    with open(path, 'w') as file: file.write(text)
    return text
"""


@pytest.fixture
def tree(user_box):
    for directory in range(DIRECTORIES):
        for number in range(24):
            path = f"tree/d{directory}/f{number}"
            user_box.write(path, path)
    return user_box


def scanned(box, code, options=("--rm",)):
    result = box.run("python3", "-S", "-c", SCAN + code, options=list(options))
    assert result.returncode == 0, result.stderr
    return result


@contextlib.contextmanager
def scanning(box, code, *options):
    with box.spawn(box.binary, "run", *options, "--", "python3", "-Su", "-c", SCAN + code) as guest:
        yield guest


@pytest.mark.parametrize("option, said", [("--rm", "ahead\n"), ("--no-cache", "not ahead\n")])
def test_a_scan_is_opened_ahead_unless_the_cache_is_off(tree, option, said):
    assert scanned(tree, "scan(lambda path: path)", [option]).stdout == said


@pytest.mark.parametrize("change", [
    "write(path, 'new')", "write('other', 'new'), os.rename('other', path), 'new'",
    "os.unlink(path)", "os.chmod(path, 0)",
    "write('other', 'new'), os.unlink(path), os.symlink('../../other', path), 'new'"])
def test_a_guests_change_shows(tree, change):
    assert scanned(tree, f"scan(lambda path: [{change}][-1])").stdout == "ahead\n"


def test_a_descriptor_follows_a_later_copy(tree):
    code = """
def meddle(path):
    with open(path) as before:
        write(path, 'new')
        assert before.read() == 'new'
    return 'new'
scan(meddle)"""
    assert scanned(tree, code).stdout == "ahead\n"


@pytest.mark.parametrize("how", ["replace", "move", "rewrite"])
def test_the_hosts_change_shows(tree, how):
    with scanning(tree, "scan(lambda path: input(path + '\\n') or None)", "--rm") as guest:
        for _ in range(DIRECTORIES):
            path = tree.project / read_line(guest.stdout)
            if how == "replace":
                tree.write("other", "new").rename(path)
            elif how == "move":
                path.rename(tree.project / "other")
            else:
                path.write_text("new")
            print("" if how == "move" else "new", file=guest.stdin, flush=True)
        assert read_line(guest.stdout) == "ahead"


def test_a_guess_is_no_denial_and_gives_no_secret(tree):
    for directory in range(DIRECTORIES):
        tree.write(f"tree/d{directory}/f{directory}", "secret")
    code = """
def skip_denied(path):
    return path if path.split('/')[1][1:] == path.split('/')[2][1:] else read(path)
scan(lambda path: path, skip_denied)
print({read(f'tree/d{n}/f{n}') for n in range(1)})"""
    denied = [word for n in range(DIRECTORIES) for word in ("--deny-read", f"tree/d{n}/f{n}")]
    result = scanned(tree, code, ["--rm", *denied])
    assert result.stdout.endswith("{None}\n") and result.stderr.count("denied") == 1


def test_a_new_watch_hears_of_the_open_and_of_no_guess(tree):
    code = """
libc = ctypes.CDLL(None)
events = libc.inotify_init1(os.O_NONBLOCK)
def meddle(path):
    watch = libc.inotify_add_watch(events, os.path.dirname(path).encode(), 0x30)
    read(path)
    select.select([events], [], [])
    heard = os.read(events, 4096)
    assert struct.unpack_from('iI', heard) == (watch, 0x20)
    assert heard[16:32].strip(bytes(1)).decode() == os.path.basename(path)
    libc.inotify_rm_watch(events, watch)
    while struct.unpack('iIII', heard[-16:])[1] != 0x8000:
        select.select([events], [], [])
        heard = os.read(events, 4096)
    return path
scan(meddle)"""
    assert scanned(tree, code).stdout == "ahead\n"


def test_a_programs_own_descriptors_at_those_numbers_are_left_alone(tree):
    code = """
os.dup2(0, 3)
ours, other = socket.socketpair()
os.close(3)
other.send(b'mine')
def meddle(path):
    for fd in range(768, 812): os.dup2(ours.fileno(), fd)
    assert read(path) == path
    for fd in range(768, 812): assert os.fstat(fd) == os.fstat(ours.fileno()) and not os.close(fd)
    return path
scan(meddle)
print(ours.recv(100))"""
    assert scanned(tree, code).stdout == "ahead\nb'mine'\n"


def test_proc_lists_only_the_programs_own_descriptors(tree):
    code = """
def meddle(path):
    assert os.listdir('/proc/self/fd') == ['0', '1', '2', '3']
    return path
scan(meddle)"""
    assert scanned(tree, code).stdout == "ahead\n"


def test_a_program_with_many_descriptors_gets_every_number(tree):
    code = """
scan(lambda path: path)
paths = [f'tree/d{n % 12}/{name}' for n in range(39) for name in os.listdir(f'tree/d{n % 12}')]
print([os.open(path, os.O_RDONLY) for path in paths] == list(range(3, 3 + len(paths))))"""
    assert scanned(tree, code).stdout == "ahead\nTrue\n"


def test_threads_share_the_guesses(tree):
    code = """
from concurrent.futures import ThreadPoolExecutor
scan(lambda path: path)
def text_of(path):
    with open(path) as file: return file.read()
with ThreadPoolExecutor(8) as threads:
    for _ in range(5):
        paths = [f'tree/{each}/{name}' for each in os.listdir('tree')
                 for name in os.listdir(f'tree/{each}')]
        assert list(threads.map(text_of, paths)) == paths"""
    assert scanned(tree, code).stdout == "ahead\n"


def test_files_of_one_kind_are_opened_ahead_in_any_order(tree):
    code = """
for n in range(300): os.path.exists(f'/usr/{n}')
most = 0
for directory in range(12):
    os.path.exists(f'tree/d{directory}/index'), os.path.exists(f'tree/d{directory}/main')
    for n in range(24):
        path = f'tree/d{directory}/f{n * 7 % 24}'
        assert read(path) == path
        most = max(most, len(held()))
print(most > 10)"""
    assert scanned(tree, code).stdout == "True\n"


def test_a_child_and_its_parent_both_read_the_file(tree):
    code = """
def meddle(path):
    if os.fork() == 0: os._exit(bool(held()) or read(path) != path)
    assert os.wait()[1] == 0
    return path
scan(meddle)"""
    assert scanned(tree, code).stdout == "ahead\n"


def test_unused_guesses_are_closed(tree):
    code = """
def meddle(path):
    deadline = time.monotonic() + 30
    while held():
        assert time.monotonic() < deadline
        os.uname()
        time.sleep(0.01)
    return path
scan(meddle)"""
    assert scanned(tree, code).stdout == "ahead\n"


def test_a_file_that_was_opened_ahead_is_the_base(tree):
    code = """
seen = []
scan(lambda path: seen.append(path) or path)
input(seen[-1] + '\\n')
write('other', 'from the old version')
os.rename('other', seen[-1])"""
    with scanning(tree, code, "--name", "work") as guest:
        assert read_line(guest.stdout) == "ahead"
        path = tree.project / read_line(guest.stdout)
        path.write_text("the host's edit")
        print(file=guest.stdin, flush=True)
        assert guest.wait(60) == 0
    assert tree.cordon("apply", "work").returncode == 1
    assert path.read_text() == "the host's edit"


def pass_descriptors(identity, stop):
    """Exits with 0 unless a send fails."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    identity.assume()
    one, other = socket.socketpair()
    while not stop.exists():
        socket.send_fds(one, [b"x"], [0])
        os.close(socket.recv_fds(other, 1, 1)[1][0])


@pytest.mark.slow
def test_fifty_searches_leave_room_to_pass_descriptors(tree):
    stop = tree.root / "stop"
    passer = multiprocessing.get_context("fork").Process(
        target=pass_descriptors, args=(tree.identity, stop))
    passer.start()
    script = "grep -rL x" + " tree" * 10 + " | wc -l"
    try:
        with contextlib.ExitStack() as stack:
            command = [tree.binary, "run", "--rm", "sh", "-c", script]
            searches = [stack.enter_context(tree.spawn(*command)) for _ in range(50)]
            assert {read_line(each.stdout) for each in searches} == {str(10 * 24 * DIRECTORIES)}
    finally:
        stop.touch()
        passer.join(60)
    assert passer.exitcode == 0
