import pytest

from conftest import Sample
from imports import normalise

WALLS = "supervisor/walls/walls.c"
LIST = "tests/structure/imports.txt"


def test_a_function_that_is_not_listed(sample: Sample) -> None:
    sample.append(WALLS, "int parent(void) { return getppid(); }\n")
    sample.make()
    assert sample.fault("imports") == (
        f"{WALLS}:3: the supervisor may not import getppid; do without it, or add it to {LIST}")
    assert sample.run("--show", "imports") == "getpid getppid\n"


def test_a_variable_that_is_not_listed(sample: Sample) -> None:
    sample.append(WALLS, "char **variables(void) { return environ; }\n")
    sample.make()
    assert "may not import environ;" in sample.fault("imports")


@pytest.mark.parametrize("header, call, cause", [
    ("dlfcn.h", 'dlopen("x", RTLD_NOW)', "loads a library"),
    ("pwd.h", "getpwuid(0)", "loads the modules of the name service switch"),
    ("iconv.h", 'iconv_open("a", "b")', "loads the modules that convert character sets"),
])
def test_no_list_allows_loading_a_library(sample: Sample, header: str, call: str,
                                          cause: str) -> None:
    name = call.partition("(")[0]
    sample.append(WALLS, f"#include <{header}>\nvoid *load(void) {{ return {call}; }}\n")
    sample.append(LIST, f"{name}\n")
    sample.make()
    assert sample.fault("imports").startswith(
        f"{WALLS}:4: the supervisor imports {name}, which {cause};")


def test_a_second_library(sample: Sample) -> None:
    (sample.root / "build/libexec/cordon-supervisor").unlink()
    sample.make("LDFLAGS=-Wl,--no-as-needed -lm")
    assert "needs libm.so.6, but may need only libc" in sample.fault("imports")


def test_a_fortified_call_counts_under_its_own_name(sample: Sample) -> None:
    sample.append(WALLS, "long take(int size) { char bytes[8]; return read(0, bytes, size); }\n")
    sample.make()
    assert sample.run("--show", "imports") == "getpid read\n"


@pytest.mark.parametrize("symbol, name", [
    ("__snprintf_chk@GLIBC_2.3.4", "snprintf"), ("__isoc23_strtol@GLIBC_2.38", "strtol"),
    ("__isoc99_sscanf", "sscanf"), ("fcntl64@GLIBC_2.28", "fcntl"), ("__openat64_2", "openat"),
    ("__pread64_chk", "pread"), ("pwritev64v2", "pwritev2"), ("dup2", "dup2"), ("fputs", "fwrite"),
])
def test_the_spellings_of_other_toolchains(symbol: str, name: str) -> None:
    assert normalise(symbol) == name
