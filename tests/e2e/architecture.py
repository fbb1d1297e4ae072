"""What the tests need to know about the processor that they run on."""

import platform

import pytest

MACHINE = platform.machine()

# Its name in an image, and that of one that this machine cannot run.
PLATFORM, OTHER_PLATFORM = {"x86_64": ("amd64", "arm64"), "aarch64": ("arm64", "amd64")}[MACHINE]

LINKER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[MACHINE]

# The calls from 424 on have the same number everywhere.
CALL_NUMBERS = {
    "x86_64": {"nanosleep": 35, "clone": 56, "unshare": 272, "setns": 308},
    "aarch64": {"nanosleep": 101, "clone": 220, "unshare": 97, "setns": 268},
}[MACHINE]


def only_on(machine, reason):
    return pytest.mark.skipif(MACHINE != machine, reason=reason)
