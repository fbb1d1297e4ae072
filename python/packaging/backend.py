"""Builds the package, as a backend of PEP 517. `python3 backend.py DIR` puts a wheel in DIR."""

import base64
import hashlib
import io
import re
import sys
import tarfile
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PACKAGE = TOP / "python/cordon"
VERSION = re.findall(r"^VERSION := (\S+)", (TOP / "Makefile").read_text("utf-8"), re.MULTILINE)[0]
STEM = f"cordon-{VERSION}"

METADATA = f"""\
Metadata-Version: 2.1
Name: cordon
Version: {VERSION}
Summary: Run untrusted programs on a copy-on-write view of a project, without root
Requires-Python: >=3.10
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

"""
WHEEL = b"Wheel-Version: 1.0\nGenerator: cordon\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _metadata() -> bytes:
    return METADATA.encode() + (TOP / "python/README.md").read_bytes()


def _package_files() -> list[Path]:
    return [*sorted(PACKAGE.glob("*.py")), PACKAGE / "py.typed"]


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: str | None = None) -> str:
    info = f"{STEM}.dist-info"
    files = {f"cordon/{path.name}": path.read_bytes() for path in _package_files()}
    files.update({f"{info}/METADATA": _metadata(), f"{info}/WHEEL": WHEEL,
                  f"{info}/LICENSE": (TOP / "LICENSE").read_bytes()})
    record = "".join(_record_line(*each) for each in files.items()) + f"{info}/RECORD,,\n"
    name = f"{STEM}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, content in {**files, f"{info}/RECORD": record.encode()}.items():
            member = zipfile.ZipInfo(path)  # with a fixed time, so that the build is reproducible
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    others = ("LICENSE", "Makefile", "pyproject.toml", "python/README.md",
              "python/packaging/backend.py")
    files = {str(path.relative_to(TOP)): path.read_bytes()
             for path in (*_package_files(), *(TOP / other for other in others))}
    name = f"{STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path, content in {**files, "PKG-INFO": _metadata()}.items():
            member = tarfile.TarInfo(f"{STEM}/{path}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
