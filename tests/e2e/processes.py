"""The processes below one that a test started, as the host's /proc shows them."""

import contextlib
import glob
from pathlib import Path


def _stat(directory):
    """The fields after the name: the state is the first, and the parent the second."""
    return (directory / "stat").read_bytes().rpartition(b")")[2].decode().split()


def proc_paths(pattern):
    """Path.glob() fails when a process ends under it."""
    return [Path(path) for path in glob.glob("/proc/" + pattern)]


def descendants(pid):
    """Parents come first."""
    children = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            children.setdefault(int(_stat(directory)[1]), []).append(int(directory.name))
    found = list(children.get(pid, ()))
    for one in found:
        found += children.get(one, ())
    return found


def parent_of(pid):
    return int(_stat(Path(f"/proc/{pid}"))[1])


def named(name, ancestor):
    """The first of its descendants that has this name, or None."""
    for pid in descendants(ancestor):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == name[:15] + "\n":
                return pid
    return None


def _read(path):
    try:
        return path.read_text(errors="backslashreplace").strip()
    except PermissionError:
        return "?"


def print_threads(pid):
    """A line for each thread of the tree, to tell one that spins from one that waits."""
    for process in (pid, *descendants(pid)):
        for thread in proc_paths(f"{process}/task/*"):
            with contextlib.suppress(OSError):
                fields = _stat(thread)
                print(f"{process}/{thread.name} {_read(thread / 'comm')!r} state {fields[0]},",
                      f"ticks {fields[11]}+{fields[12]}, in {_read(thread / 'wchan')},",
                      f"call {_read(thread / 'syscall')}")
