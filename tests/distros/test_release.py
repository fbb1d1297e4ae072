"""What `make dist` wrote: its checksums and licences, and that its sources build it again."""

import os
import platform
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

DIST = Path(os.environ["CORDON_DIST"])
ARCHIVES = sorted(DIST.glob("cordon-*.tar.gz"))
(SOURCES,) = DIST.glob("cordon-*-sources.tar")
COPYLEFT = ("glibc", "libseccomp", "elfutils", "libgit2")
# Text that a program has only if it holds that source package's code.
MARKS = {"glibc": b"GLIBC_TUNABLES", "openssl": b"OPENSSL_init", "libgit2": b"libgit2",
         "libarchive": b"Truncated tar archive", "zlib": b"Mark Adler", "libevent": b"EVENT_NO",
         "c-ares": b"c-ares", "libyaml": b"while scanning", "jansson": b"too big integer",
         "elfutils": b"invalid `Elf' handle", "pcre2": b"PCRE2", "bzip2": b"bzip2/libbzip2"}


def test_the_checksums():
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=DIST, text=True)
    assert set(re.findall(r"(.*): OK", checked)) == {path.name for path in (*ARCHIVES, SOURCES)}


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.name)
def test_each_library_comes_with_its_licence_and_any_source_that_is_due(path):
    with tarfile.open(path) as archive:
        files = {member.name.partition("/")[2]: archive.extractfile(member).read()
                 for member in archive if member.isfile()}
    with tarfile.open(SOURCES) as sources:
        offered = {os.path.basename(name) for name in sources.getnames()}
    programs = b"".join(data for data in files.values() if data.startswith(b"\x7fELF"))
    folder = "share/doc/cordon/licenses"
    versions = dict(line.split("=") for line in files[f"{folder}/VERSIONS"].decode().split())

    assert {name for name, mark in MARKS.items() if mark in programs} == set(MARKS) <= set(versions)
    assert {f"{name}_{versions[name]}.dsc" for name in COPYLEFT} <= offered
    for name in versions:
        notice = files[f"{folder}/{name}.txt"].decode()
        for licence in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", notice):
            assert f"{folder}/{licence}" in files


def test_the_sources_build_the_same_files_elsewhere(tmp_path):
    subprocess.run(["tar", "-xf", SOURCES, "-C", tmp_path], check=True)
    (source,) = tmp_path.glob("*/cordon")
    architectures = [path.name.split("-")[-1].removesuffix(".tar.gz") for path in ARCHIVES]
    assert platform.machine() in architectures
    kept = {name: value for name, value in os.environ.items()
            if name.startswith("DEBIAN_") or name == "http_proxy"}
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "dist",
                    f"ARCHITECTURES={' '.join(architectures)}"], cwd=source, check=True,
                   umask=0o077, env={"PATH": "/usr/bin:/bin", "TZ": "Pacific/Auckland", **kept})
    assert (source / "build/dist/SHA256SUMS").read_text() == (DIST / "SHA256SUMS").read_text()
