"""Properties of the built program, and of what is generated from its syscall table."""

import json
import re
import subprocess

import harness

PASS_LIMIT = 100
REACH_LIMIT = 116


def readelf(binary, option):
    return subprocess.check_output(["readelf", "--wide", option, binary], text=True)


def test_the_program_is_position_independent(installed):
    assert re.search(r"FLAGS_1.*\bPIE\b", readelf(installed / "cordon", "--dynamic"))


def test_relocations_are_read_only(installed):
    assert "GNU_RELRO" in readelf(installed / "cordon", "--segments")
    assert "BIND_NOW" in readelf(installed / "cordon", "--dynamic")


def test_the_stack_is_not_executable(installed):
    assert re.search(r"GNU_STACK.* RW +0x", readelf(installed / "cordon", "--segments"))


def test_buffers_are_guarded(installed):
    symbols = readelf(installed / "cordon", "--dyn-syms")
    assert "__stack_chk_fail" in symbols
    assert re.search(r"__\w+printf_chk", symbols)


def test_the_syscall_page_is_current(user_box):
    page = (harness.REPOSITORY / "docs/syscalls.md").read_text()
    generated = user_box.cordon("syscalls", "--markdown").stdout
    assert page == generated, "run: build/cordon syscalls --markdown >docs/syscalls.md"


def test_the_pass_list_is_short(user_box):
    calls = json.loads(user_box.cordon("syscalls", "--json").stdout)
    passed = {call["name"] for call in calls if call["action"] == "pass"}
    assert {"read", "write", "close", "futex", "mmap"} <= passed
    assert len(passed) <= PASS_LIMIT
    assert len(passed | {call["name"] for call in calls if call["continued"]}) <= REACH_LIMIT
