"""Runs untrusted programs on a copy-on-write view of a project, through the program `cordon`."""

from ._asynchronous import AsyncProcess, AsyncSandbox
from ._blocking import Process, Sandbox, discard
from ._errors import (ApplyRefused, CommandFailed, CordonError, FileError, MissingFile,
                      SandboxEnded, WaitTimeout)
from ._options import Option
from ._records import Applied, Change, Checkpoint, Denial, Obstacle, Output, Result

__all__ = [
    "Applied", "ApplyRefused", "AsyncProcess", "AsyncSandbox", "Change", "Checkpoint",
    "CommandFailed", "CordonError", "Denial", "FileError", "MissingFile", "Obstacle", "Option",
    "Output", "Process", "Result", "Sandbox", "SandboxEnded", "WaitTimeout", "discard",
]
