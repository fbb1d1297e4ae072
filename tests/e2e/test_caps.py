"""A guest that reaches a cap gets an errno, and is served as before once it lets go."""

import os
import resource
import shutil
import textwrap
from pathlib import Path

import pytest

import harness

PRELUDE = """
import errno, itertools, os, resource, signal, threading

def exhaust(take, most):
    '''Returns how often take(N) succeeded, and the name of the error that ended it.'''
    for count in range(most):
        try:
            take(count)
        except OSError as error:
            return count, errno.errorcode[error.errno]
    return most, None

def in_holder(take, most):
    '''As exhaust(), in a child that keeps what it took until release().'''
    answer, tell = os.pipe()
    if (child := os.fork()) == 0:
        os.write(tell, repr(exhaust(take, most)).encode())
        signal.pause()
    holders.append(child)
    os.close(tell)
    with open(answer, "rb", 0) as stream:
        return eval(stream.read(100))

def release():
    while holders:
        os.kill(holders[-1], signal.SIGKILL)
        os.waitpid(holders.pop(), 0)

holders = []
"""
STILL_SERVED = """
with open("afterwards", "w") as file:
    file.write("served")
assert os.system("grep -q served afterwards") == 0
"""


@pytest.fixture
def box_in_memory(installed):
    made = harness.Box(harness.USER, installed, "/dev/shm")
    yield made
    made.remove()


def inside(box, script, descriptors=None):
    """The words that a Python script prints. `descriptors` limits the supervisor too."""
    def limit():
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    python = shutil.which("python3", path=harness.SYSTEM_PATH)
    program = PRELUDE + textwrap.dedent(script) + STILL_SERVED
    return box.output(python, "-c", program, options=["--rm"], preexec_fn=limit).split()


def test_guests_hold_more_descriptors_than_the_supervisor_may(box):
    for number in range(200):
        box.write(f"{number}/file")
    assert inside(box, """
        for name in ("{}", "{}/file") * 8:
            count, error = in_holder(lambda n: os.open(name.format(n), os.O_RDONLY), 200)
            print(count > 100, error)
    """, descriptors=128) == ["True", "EMFILE"] * 16


def test_waiting_opens_use_up_the_supervisors_descriptors(box):
    """Each waiting writer or reader of a FIFO costs the supervisor one."""
    assert inside(box, """
        os.mkfifo("fifo")
        failed, tell = os.pipe()
        for _ in range(200):
            if (child := os.fork()) == 0:
                os.write(tell, exhaust(lambda _: os.open("fifo", os.O_RDONLY), 1)[1].encode())
                os._exit(0)
            holders.append(child)
        print(os.read(failed, 6).decode())
        release()
    """, descriptors=128) == ["EMFILE"]


def test_threads_past_the_limit(user_box):
    assert inside(user_box, """
        threading.stack_size(1 << 16)
        end = threading.Event()
        usual = resource.getrlimit(resource.RLIMIT_NPROC)
        resource.setrlimit(resource.RLIMIT_NPROC, (1500, usual[1]))
        threads = []
        try:
            while len(threads) < 2000:
                (thread := threading.Thread(target=end.wait)).start()
                threads.append(thread)
        except RuntimeError:
            print("refused", os.path.isdir("."))
        end.set()
        for thread in threads:
            thread.join()
        resource.setrlimit(resource.RLIMIT_NPROC, usual)
    """) == ["refused", "True"]


def test_extended_attributes_of_one_file(user_box):
    user_box.write("file")
    assert inside(user_box, """
        print(*exhaust(lambda n: os.setxattr("file", f"user.{n}", bytes(1000)), 200))
        os.removexattr("file", "user.0")
        os.setxattr("file", "user.again", bytes(900))
    """) == ["96", "ENOSPC"]


def test_terminals(user_box):
    if int(Path("/proc/sys/kernel/pty/max").read_text()) < 2048:
        pytest.skip("the host has too few terminals to spare")
    assert inside(user_box, """
        print(*in_holder(lambda _: os.open("/dev/ptmx", os.O_RDWR), 300))
        release()
        os.openpty()
    """) == ["256", "ENOSPC"]


@pytest.mark.parametrize("get, remove", [
    ("shmget(0, 1, 0o600)", "shmctl(made[0], 0, None)"),
    ("semget(0, 1, 0o600)", "semctl(made[0], 0, 0)"),
    ("msgget(0, 0o600)", "msgctl(made[0], 0, None)"),
], ids=["segments", "semaphores", "queues"])
def test_system_v_objects(user_box, get, remove):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 5000:
        pytest.skip("the supervisor would run out of descriptors first")
    assert inside(user_box, f"""
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        made = list(itertools.islice(iter(lambda: libc.{get}, -1), 5000))
        print(len(made), errno.errorcode[ctypes.get_errno()], libc.{remove}, libc.{get} >= 0)
    """) == ["4096", "ENOSPC", "0", "True"]


@pytest.mark.slow
def test_names_of_one_file(user_box):
    user_box.write("file")
    assert inside(user_box, """
        print(*exhaust(lambda n: os.link("file", str(n)), 70000))
        os.unlink("0")
        os.link("file", "again")
    """) == ["64999", "EMLINK"]


@pytest.mark.slow
def test_open_directories(box_in_memory):
    assert inside(box_in_memory, """
        total, error = 0, None
        while not error and total < 70000:
            count, error = in_holder(lambda _: os.open(".", os.O_RDONLY), 900)
            total += count
        print(total, error)
        release()
        os.listdir(".")
    """) == ["65536", "ENFILE"]


@pytest.mark.slow
def test_memory(user_box):
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 4 << 30:
        pytest.skip("the host has too little memory to spare a gigabyte")
    assert inside(user_box, """
        def take(number):
            os.mkdir(str(number))
            os.setxattr(str(number), "user.large", bytes(65536))

        count, error = exhaust(take, 17000)
        print(count // 1000, error)
        for number in range(count):
            os.rmdir(str(number))
        print(*exhaust(lambda n: take(n + 17000), 1000))
    """) == ["16", "ENOMEM", "1000", "None"]
