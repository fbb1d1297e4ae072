"""What the checks read: the product's sources, what the linker took, and the checked-in lists."""

import os
import re
import subprocess
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

LISTS = "tests/structure"
NOT_PRODUCT = {"bench", "build", "docs", "examples", "tests"}
SOURCE_SUFFIXES = {".c", ".h", ".def", ".S"}
SUPERVISOR = "cordon-supervisor"

# Literals come first, so that a "/*" inside one starts no comment.
LITERAL_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?\*/|//[^\n]*""",
                                re.DOTALL)


class CannotCheck(Exception):
    """A list is malformed, or the build is missing or stale."""


@dataclass(frozen=True)
class Word:
    """A word of a list, with the FILE:LINE at which it stands."""

    text: str
    place: str


@dataclass(frozen=True)
class Entry:
    """`KEY: WORD...` in a list. Indented lines continue it."""

    place: str
    words: list[Word]

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


def format_entry(key: str, words: list[str]) -> str:
    return textwrap.fill(" ".join([f"{key}:", *words]), width=100, subsequent_indent="    ",
                         break_on_hyphens=False)


def run_tool(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False,
                          env={**os.environ, "LC_ALL": "C"})
    if done.returncode != 0:
        raise CannotCheck(f"{command[0]} failed: {done.stderr.strip()}; run make first")
    return done.stdout


def blank_comment(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n") if match[0].startswith("/") else match[0]


class Tree:
    """A checkout that has been built. Every path that it returns is relative to its root."""

    def __init__(self, root: Path, build: Path) -> None:
        self.root = root.resolve()
        self.build = (root / build).resolve()

    @cached_property
    def sources(self) -> list[str]:
        tops = [top for top in self.root.iterdir()
                if top.name not in NOT_PRODUCT and not top.name.startswith(".")]
        return sorted(str(path.relative_to(self.root)) for top in tops for path in top.rglob("*")
                      if path.suffix in SOURCE_SUFFIXES)

    def code(self, source: str) -> list[tuple[str, str]]:
        """The place and the text of each line, without comments."""
        text = LITERAL_OR_COMMENT.sub(blank_comment, (self.root / source).read_text("utf-8"))
        return [(f"{source}:{number}", line) for number, line in enumerate(text.split("\n"), 1)]

    def count_lines(self, source: str) -> int:
        return (self.root / source).read_bytes().count(b"\n")

    def object_of(self, source: str) -> Path:
        return self.build / "obj" / Path(source).with_suffix(".o")

    @cached_property
    def programs(self) -> dict[str, list[str]]:
        """The .c files that the linker took into each program."""
        if not (self.build / "linked" / SUPERVISOR).exists():
            raise CannotCheck(f"{self.build}/linked/{SUPERVISOR} is missing; run make first")
        return {path.name: self._read_linked(path)
                for path in sorted((self.build / "linked").iterdir())}

    def _read_linked(self, trace: Path) -> list[str]:
        objects = self.build / "obj"
        taken = {(self.root / line).resolve() for line in trace.read_text().splitlines()}
        sources = sorted(str(path.relative_to(objects).with_suffix(".c"))
                         for path in taken if path.is_relative_to(objects))
        for source in sources:
            if not (self.root / source).exists():
                raise CannotCheck(f"{trace} names {source}, which is gone; run make clean all")
        return sources

    def _list_lines(self, name: str) -> list[tuple[str, str]]:
        lines = (self.root / LISTS / name).read_text("utf-8").splitlines()
        return [(f"{LISTS}/{name}:{number}", line) for number, line in enumerate(lines, 1)
                if line.strip() and not line.lstrip().startswith("#")]

    def read_words(self, name: str) -> list[Word]:
        return [Word(text, place) for place, line in self._list_lines(name)
                for text in line.split()]

    def read_entries(self, name: str) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        key = ""
        for place, line in self._list_lines(name):
            if not line[0].isspace() or not key:
                key, colon, line = line.partition(":")
                if not colon or key in entries:
                    raise CannotCheck(f"{place}: write 'KEY: WORD...', once for each key")
                entries[key] = Entry(place, [])
            entries[key].words.extend(Word(text, place) for text in line.split())
        return entries

    def rewrite_list(self, name: str, body: str) -> None:
        """Replaces all but the comment at the top."""
        path = self.root / LISTS / name
        heading = path.read_text("utf-8").partition("\n\n")[0]
        path.write_text(f"{heading}\n\n{body}\n", "utf-8")
