"""One round of the soak's work, inside the sandbox: soak_round.py PORT NUMBER

Every round uses new names and removes what it made, so whatever cordon keeps of it is a leak.
It prints the seconds of CPU time that it took.
"""

import contextlib
import ctypes
import fcntl
import mmap
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

LIBC = ctypes.CDLL(None)
PORT, NUMBER = int(sys.argv[1]), int(sys.argv[2])
HERE = Path(f"round-{NUMBER}")


def use_files() -> None:
    for index in range(150):
        path = HERE / f"{NUMBER}-{index}"
        path.write_bytes(bytes(100))
        os.setxattr(path, "user.note", bytes(200))
        path.with_suffix(".link").symlink_to(path.rename(path.with_suffix(".new")).name)
        Path(f"/usr/lib/missing-{NUMBER}-{index}").exists()
    os.link(HERE / f"{NUMBER}-0.new", HERE / "hard")
    with open("notes.txt", "r+") as notes:
        fcntl.lockf(notes, fcntl.LOCK_EX)
        notes.write(f"{NUMBER:8}")
    with open(f"/tmp/unlinked-{NUMBER}", "wb") as unlinked:
        os.unlink(unlinked.name)
        fcntl.flock(unlinked, fcntl.LOCK_EX)
        unlinked.write(bytes(1 << 16))
    os.mkfifo(HERE / "fifo")
    os.close(os.open(HERE / "fifo", os.O_RDWR))
    for name in ("self/status", "self/maps", "meminfo", "net/tcp"):
        Path("/proc", name).read_bytes()


def talk(family: int, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as server, socket.socket(family) as client:
        server.bind(address)
        server.listen()
        client.connect(server.getsockname())
        with server.accept()[0] as accepted:
            client.sendall(b"x")
            assert accepted.recv(1) == b"x"


def use_sockets() -> None:
    talk(socket.AF_INET, ("127.0.0.1", 0))
    talk(socket.AF_UNIX, str(HERE / "socket"))
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        datagrams.sendto(b"x", datagrams.getsockname())
        assert datagrams.recv(1) == b"x"
    left, right = socket.socketpair()
    with left, right:
        socket.send_fds(left, [b"x"], [0])
    with socket.create_connection(("localhost", PORT)) as outside:
        assert outside.recv(2) == b"ok"


def use_memory() -> None:
    with open(os.memfd_create("soak"), "wb") as file, mmap.mmap(-1, 1 << 16) as region:
        file.write(bytes(1 << 16))
        region.write(bytes(1 << 16))
    assert LIBC.shmctl(LIBC.shmget(0, 1 << 16, 0o600), 0, None) == 0
    for end in os.openpty():
        os.close(end)


def use_processes() -> None:
    threads = [threading.Thread(target=os.listdir, args=(HERE,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with subprocess.Popen(["sleep", "60"]) as sleeper:
        sleeper.send_signal(signal.SIGKILL)
    subprocess.run("grep -rc x sources | sort | tail -1 >/dev/null; cat .env 2>/dev/null; true",
                   shell=True, check=True)
    if NUMBER % 4 == 0:
        subprocess.run(f"cc -o {HERE}/program sources/0.c && {HERE}/program", shell=True,
                       check=True)


def main() -> None:
    HERE.mkdir()
    with contextlib.closing(open(LIBC.inotify_init(), "rb")) as events:
        LIBC.inotify_add_watch(events.fileno(), bytes(HERE), 0xfff)
        use_files()
        use_sockets()
        use_memory()
        use_processes()
        shutil.rmtree(HERE)
    print(sum(os.times()[:4]))


if __name__ == "__main__":
    main()
