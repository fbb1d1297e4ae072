import pytest

from conftest import Sample

LIST = "tests/structure/processor.txt"


@pytest.mark.parametrize("code, name", [
    ("return registers.orig_rax;", "rax"), ("#ifdef __x86_64__", "x86"),
    ("int machine = EM_X86_64;", "X86"), ('__asm__("nop");', "asm"),
    ('const char *glob = "/*", *name = "amd64"; /* */', "amd64"),
])
def test_a_processors_name_outside_arch(sample: Sample, code: str, name: str) -> None:
    sample.append("vfs/open.h", f"{code}\n")
    assert sample.fault("processor").startswith(f"vfs/open.h:2: '{name}' belongs to one processor;")


@pytest.mark.parametrize("code", ["/* As on\nx86-64. */", r'char *bytes = "\x2a\x86";',
                                  "int strip, script;", "#include <asm/ioctls.h>"])
def test_what_only_looks_like_one(sample: Sample, code: str) -> None:
    sample.append("vfs/open.h", f"{code}\n")
    assert sample.run("--only", "processor") == ""


def test_an_exception_covers_one_word_in_one_file(sample: Sample) -> None:
    sample.append(LIST, "vfs/open.h: x32\n")
    assert "vfs/open.h has no 'x32' any more; remove the exception" in sample.fault("processor")
    sample.append("vfs/open.h", "int x32, i386;\n")
    assert "'i386' belongs to one processor" in sample.fault("processor")
