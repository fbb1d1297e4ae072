"""Man pages."""

import os
import re
import textwrap
import time
from pathlib import Path

from interface import Command, Option, Program

# `make uninstall` looks for this.
MARK = r'.\" Generated from cordon --help.'


def escape(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")):
        text = text.replace(plain, roff)
    return r"\&" + text if text.startswith(".") else text


def syntax(text: str) -> str:
    """Capitals stand for the user's own words, and so are in italics."""
    return re.sub(r"[A-Z]{2,}", r"\\fI\g<0>\\fR", escape(text))


def prose(text: str) -> list[str]:
    lines = textwrap.wrap(text, 60, break_on_hyphens=False, break_long_words=False)
    return [escape(line) for line in lines]


def paragraphs(lines: list[str]) -> list[str]:
    """An indented one is an example."""
    out: list[str] = []
    for paragraph in re.split(r"\n\n+", "\n".join(lines).strip()):
        if paragraph.startswith(" "):
            out += [".IP", ".EX", *map(escape, textwrap.dedent(paragraph).splitlines()), ".EE"]
        else:
            out += [".PP"] * bool(out) + prose(paragraph)
    return out


def heading(program: Program, name: str, summary: str) -> list[str]:
    moment = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    date = time.strftime("%Y-%m-%d", moment)
    return [MARK, f'.TH {name.upper()} 1 {date} "{program.version}" "User Commands"', ".nh",
            ".ad l", ".SH NAME", rf"{escape(name)} \- {escape(summary)}", ".SH SYNOPSIS"]


def subheading(title: str) -> list[str]:
    return [f".SS {escape(title)}"] if title else []


def describe(option: Option) -> list[str]:
    letter = rf"\fB\-{option.letter}\fR, " if option.letter else ""
    tag = rf"{letter}\fB\-\-{escape(option.name)}\fR {syntax(option.value)}"
    return [*subheading(option.heading), ".TP", tag.rstrip(), *prose(option.help)]


def page(program: Program, command: Command) -> str:
    return "\n".join([
        *heading(program, f"cordon-{command.name}", command.summary),
        f".B cordon {command.name}", syntax(command.usage).replace(" | ", "\n| "),
        ".SH DESCRIPTION", *paragraphs(command.description),
        ".SH OPTIONS", *(line for option in command.options for line in describe(option)),
        ".SH SEE ALSO", ".BR cordon (1)", ""])


def overview(program: Program) -> str:
    lines = [*heading(program, "cordon", "sandbox for untrusted commands"),
             ".B cordon", syntax("COMMAND [ARG...]"),
             ".SH DESCRIPTION", *prose(program.description), ".SH COMMANDS"]
    for command in program.commands:
        lines += subheading(command.heading)
        lines += [".TP", rf".BR cordon\-{command.name} (1)", *prose(command.summary)]
    return "\n".join([*lines, Path(__file__).with_name("overview.roff").read_text()])
