"""Reads cordon's commands and options out of its --help."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# A value's name is in capitals or quotes, and a long one has a single space after it.
OPTION = re.compile(r" +(?:-(\w), )?--([a-z-]+)(?: ('[^']+'|[A-Z]\S*))? +(\S.*)")


@dataclass
class Option:
    letter: str
    name: str
    value: str
    help: str


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    description: list[str]
    options: list[Option]


@dataclass
class Program:
    version: str
    description: str
    commands: list[Command]


def ask(cordon: Path, *words: str) -> str:
    return subprocess.check_output([cordon.absolute(), *words], text=True)


def read_command(cordon: Path, name: str, summary: str) -> Command:
    first, *lines = ask(cordon, name, "--help").splitlines()
    command = Command(name, summary, first.removeprefix(f"Usage: cordon {name} "), [], [])
    for line in lines:
        if match := OPTION.fullmatch(line):
            command.options.append(Option(*match.groups("")))
        elif line.lstrip().startswith("-") and line.startswith(" "):
            raise SystemExit(f"cannot read this option of 'cordon {name} --help': {line}")
        elif line.startswith(" ") and command.options:
            command.options[-1].help += " " + line.strip()
        elif line != "Options:":
            command.description.append(line)
    return command


def read_program(cordon: Path) -> Program:
    _, description, listing, *_ = ask(cordon, "--help").split("\n\n")
    commands = [read_command(cordon, *line.split(maxsplit=1)) for line in listing.splitlines()[1:]]
    return Program(ask(cordon, "--version").strip(), description, commands)
