"""What cordon's JSON and a command's output become. Guests chose much of the text in them."""

import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Stream = Literal["stdout", "stderr"]

_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}


def unescape_path(text: str) -> str:
    """The file's real name, from the escaped form in which cordon prints it."""
    return os.fsdecode(re.sub(
        rb"\\(x[0-9a-fA-F]{2}|[nrt\\])",
        lambda match: _ESCAPES.get(match[1]) or bytes([int(match[1][1:], 16)]), text.encode()))


@dataclass(frozen=True)
class Denial:
    """Something that the sandbox refused. `remedy` is the option that would allow it."""

    action: str
    program: str
    object: str
    remedy: str | None

    @classmethod
    def from_json(cls, fields: Json) -> "Denial":
        return cls(fields["action"], fields["program"], fields["object"], fields["remedy"])


@dataclass(frozen=True)
class Result:
    """How a command ended. Only its output comes from the command; the rest comes from cordon."""

    status: int
    cause: str
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    stdout_omitted: int
    stderr_omitted: int
    denials: tuple[Denial, ...]
    messages: tuple[str, ...]
    seconds: float

    @property
    def ok(self) -> bool:
        return self.status == 0 and self.cause == "exited"

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


@dataclass(frozen=True)
class Output:
    """A piece of output, as it arrived. `omitted` bytes were dropped before it, unread."""

    stream: Stream
    data: bytes
    text: str
    omitted: int = 0


@dataclass(frozen=True)
class Change:
    """A changed path of the target. `risky` and `conflict` give the reason, if it is one."""

    path: str
    status: str
    old_path: str | None
    risky: str | None
    conflict: str | None

    @classmethod
    def from_json(cls, fields: Json) -> "Change":
        old_path = fields.get("from")
        return cls(unescape_path(fields["path"]), fields["status"],
                   old_path and unescape_path(old_path), fields["risky"], fields["conflict"])


@dataclass(frozen=True)
class Obstacle:
    """What stopped an apply. Its kind is `conflict`, `risky` or `refused`."""

    kind: str
    path: str | None
    reason: str

    @classmethod
    def from_json(cls, fields: Json) -> "Obstacle":
        path = fields["path"]
        return cls(fields["kind"], path and unescape_path(path), fields["reason"])


@dataclass(frozen=True)
class Applied:
    """What an apply did. `saved` is the directory that got overwritten files of the host."""

    changes: tuple[Change, ...]
    left_out: int
    saved: str | None
    messages: tuple[str, ...]


@dataclass(frozen=True)
class Checkpoint:
    """`automatic` is true for the state that a rollback left."""

    label: str
    created: str
    automatic: bool
