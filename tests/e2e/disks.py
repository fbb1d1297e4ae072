"""Real file systems in loop-mounted images, and power cuts on them.

Tests that use these carry the marker `disks`, and `make test-disks` runs them.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import HANG_GUARD

TOOL_PATH = "/usr/sbin:/sbin:/usr/bin:/bin"

# The command that makes each kind. An image is sparse, so its size costs nothing.
KINDS = {
    "ext4": ("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0"),
    "ext4-seconds": ("mkfs.ext4", "-q", "-I", "128"),  # its times are whole seconds
    "xfs": ("mkfs.xfs", "-q"),
    "btrfs": ("mkfs.btrfs", "-q"),
    "exfat": ("mkfs.exfat",),
}
IMAGE_BYTES = 320 << 20  # XFS needs 300 MB


def tool(name, *arguments):
    """Runs a system tool, which must succeed, and returns its output."""
    path = shutil.which(name, path=TOOL_PATH)
    if not path:
        pytest.skip(f"{name} is not installed; run scripts/install-packages disks")
    result = subprocess.run([path, *arguments], capture_output=True, text=True, timeout=HANG_GUARD)
    assert result.returncode == 0, f"{name}: {result.stdout}{result.stderr}"
    return result.stdout


class Disk:
    """A new file system in the file `image`, for mounting at `path`."""

    def __init__(self, image, path, kind, options):
        self.image, self.path, self.kind, self.options = image, path, kind, options
        self.device = None
        with open(image, "wb") as file:
            file.truncate(IMAGE_BYTES)
        tool(*KINDS[kind], image)

    def mount(self):
        self.device = tool("losetup", "--find", "--show", self.image).strip()
        # Few kernels have a driver for exFAT.
        program = "mount.exfat-fuse" if self.kind == "exfat" else "mount"
        # XFS refuses a copy while a mount namespace of someone else's still holds the original.
        options = self.options + (",nouuid" if self.kind == "xfs" else "")
        tool(program, "-o", options, self.device, self.path)

    def unmount(self):
        if os.path.ismount(self.path):
            # A process that was just killed may still have a file open.
            _until(lambda: subprocess.run(["umount", "-q", self.path]).returncode == 0)
        if self.device:
            tool("losetup", "--detach", self.device)
            self.device = None

    def sync(self):
        """Puts everything on the disk."""
        tool("sync", "--file-system", self.path)

    def commit(self):
        """Syncs an unrelated file. That commits the file system's own journal, but no data."""
        with tempfile.NamedTemporaryFile(dir=self.path) as file:
            os.write(file.fileno(), b"x")
            os.fsync(file.fileno())

    def cut_power(self):
        """Mounts what has reached the disk so far, and loses what was only in memory.

        Whatever uses the disk must have been killed.
        """
        survivor = self.image.with_suffix(".cut")

        def copy_between_writes():
            before = self._writes()
            tool("cp", "--sparse=always", self.image, survivor)
            return before is not None and before == self._writes()

        _until(copy_between_writes)
        self.unmount()
        survivor.rename(self.image)
        self.mount()

    def _writes(self):
        """The counts of finished writes and discards, or None while a request is under way."""
        fields = Path("/sys/block", Path(self.device).name, "stat").read_text().split()
        return (fields[4], fields[11]) if fields[8] == "0" else None


def _until(attempt):
    deadline = time.monotonic() + HANG_GUARD
    while not attempt():
        assert time.monotonic() < deadline, "the disk stays busy"
        time.sleep(0.02)


@contextlib.contextmanager
def mounted(path, kind="ext4", options="rw"):
    """A new file system at `path`, which is made if need be. `options` are those of mount -o."""
    if os.geteuid() != 0:
        pytest.skip("only root can mount a disk image")
    if not os.path.exists("/dev/loop-control"):
        pytest.skip("there are no loop devices")
    driver = {"ext4-seconds": "ext4", "exfat": "fuse"}.get(kind, kind)
    if (driver not in Path("/proc/filesystems").read_text().split()
            and not list(Path("/lib/modules", os.uname().release).rglob(driver + ".ko*"))):
        pytest.skip(f"the kernel has no {driver}")
    path.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cordon-disk-") as directory:
        disk = Disk(Path(directory, "image"), path, kind, options)
        try:
            disk.mount()
            yield disk
        finally:
            disk.unmount()


def fill(box, top):
    """Another of the user's programs takes all the room. A guest would be stopped first."""
    box.native("sh", "-c", """mkdir -p $0; cat /dev/zero >>$0/large
               n=0; while echo x >$0/$$.$n; do n=$((n + 1)); done""", top / "junk")
