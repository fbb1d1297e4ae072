"""Finds, in the sources, every denial and hint that a run can print."""

import re

from harness import REPOSITORY

# Where a run's lines are worded. A new file in one of these places counts too.
PLACES = ["launcher/evidence/*.c", "launcher/host/noexec.[ch]", "launcher/linger/*.c",
          "launcher/network/*.c", "launcher/run/*.c", "netstack-shim/egress/**/*.c",
          "policy/layout/*.c", "policy/resolve/*.c", "policy/toolchain/*.c"]

STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT = r"/\*.*?\*/"
CHARACTER = r"'(?:[^'\\]|\\.)'"
# What stops the start is an error, and no hint.
ERROR = rf"\bproblem_set\((?:{STRING}|[^\";])*;"
TOKEN = re.compile(rf"{COMMENT}|{CHARACTER}|{ERROR}|((?:{STRING}\s*)+)", re.DOTALL)

# A line gives advice after a semicolon, or names an option.
ADVISES = re.compile(r"; |(?:^| |%s|\()--[a-z]")
REFUSES = re.compile(
    r"\b(?:report_refusal|report_decision|exchange_refuse|note_denial|deny|denials_add)\(")
FUNCTION = re.compile(r"^\w[^\n;(]*?(\w+)\([^;{]*\)\n\{\n(.*?)^\}", re.DOTALL | re.MULTILINE)


def sources():
    return [path.read_text() for place in PLACES for path in sorted(REPOSITORY.glob(place))]


def wordings():
    """Each string that gives advice, with its pieces joined."""
    found = ("".join(piece[1:-1] for piece in re.findall(STRING, token[1] or ""))
             for text in sources() for token in TOKEN.finditer(text))
    return {text for text in found if ADVISES.search(text)}


def refusing_functions():
    """The names of those that report a denial, whose words may all be another's."""
    return {name for text in sources() for name, body in FUNCTION.findall(text)
            if REFUSES.search(body)}
