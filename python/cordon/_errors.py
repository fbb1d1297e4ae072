"""The exceptions. They keep their data in `args`, so they can be pickled between processes."""

import re

from ._records import Obstacle, Result

# cordon's lines read "CAUSE; REMEDY". A name in quotes may hold a semicolon of its own.
_UP_TO_REMEDY = re.compile(r"(?:(?<!\w)'.*?'(?!\w)|.)*?(?=; |$)", re.DOTALL)


class CordonError(Exception):
    """cordon could not do what was asked."""

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""

    @property
    def cause(self) -> str:
        match = _UP_TO_REMEDY.match(str(self))
        return match[0] if match else str(self)

    @property
    def remedy(self) -> str | None:
        return str(self)[len(self.cause) + 2:] or None


class SandboxEnded(CordonError):
    """The sandbox no longer runs. `reason` is a cause such as `stopped` or `memory_limit`."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason


class CommandFailed(CordonError):
    """A command that was run with `check=True` did not succeed."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message, result)
        self.result = result


class ApplyRefused(CordonError):
    """Nothing was applied."""

    def __init__(self, message: str, obstacles: tuple[Obstacle, ...]) -> None:
        super().__init__(message, obstacles)
        self.obstacles = obstacles


class FileError(CordonError):
    """A file of the sandbox could not be read or written."""


class MissingFile(FileError, FileNotFoundError):
    """The sandbox has no such file."""


class WaitTimeout(CordonError, TimeoutError):
    """A wait was given up. A command's own time-out is no exception, but a result."""
