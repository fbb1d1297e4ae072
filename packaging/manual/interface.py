"""Reads cordon's commands and options out of its --help."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# One space leads to a value's name, and a long one has a single space after it too.
OPTION = re.compile(r" +(?:-(\w), )?--([a-z-]+)(?: ('[^']+'|\S+))? +(\S.*)")


@dataclass
class Option:
    letter: str
    name: str
    value: str
    help: str
    heading: str  # if it is the first option below one


@dataclass
class Command:
    name: str
    summary: str
    heading: str  # if it is the first command below one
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


def heading_in(line: str) -> str:
    return line[:-1] if re.fullmatch(r"\S.*:", line) else ""


def read_command(cordon: Path, name: str, summary: str, heading: str) -> Command:
    first, *lines = ask(cordon, name, "--help").splitlines()
    command = Command(name, summary, heading, first.removeprefix(f"Usage: cordon {name} "), [], [])
    for before, line in zip([first, *lines], lines):
        if match := OPTION.fullmatch(line):
            letter, long_name, value, text = match.groups("")
            above = heading_in(before) if command.options else ""
            command.options.append(Option(letter, long_name, value, text, above))
        elif line.lstrip().startswith("-") and line.startswith(" "):
            raise SystemExit(f"cannot read this option of 'cordon {name} --help': {line}")
        elif line.startswith(" ") and command.options:
            command.options[-1].help += " " + line.strip()
        elif line != "Options:" and not (command.options and heading_in(line)):
            command.description.append(line)
    return command


def read_program(cordon: Path) -> Program:
    _, description, *groups, _ = ask(cordon, "--help").split("\n\n")
    commands = []
    for group in groups:
        lines = group.splitlines()
        for before, line in zip(lines, lines[1:]):
            name, summary = line.split(maxsplit=1)
            commands.append(read_command(cordon, name, summary, heading_in(before)))
    return Program(ask(cordon, "--version").strip(), description, commands)
