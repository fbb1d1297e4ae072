"""The interface that blocks."""

from collections.abc import Iterator

from ._call import call
from ._child import Program
from ._options import StrPath
from ._process import BaseProcess
from ._records import Output
from ._sandbox import BaseSandbox
from ._waiting import blocking, complete, wait_blocking


class Process(BaseProcess):
    """A command in the background. Iterating gives its output; leaving `with` stops it."""

    wait = blocking(BaseProcess._wait)
    wait_for = blocking(BaseProcess._wait_for)
    stop = blocking(BaseProcess._stop)

    def __iter__(self) -> Iterator[Output]:
        self._job.follow(True)
        try:
            while output := complete(self._job.next_output(self._waiter)):
                yield output
        finally:
            self._job.follow(False)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        complete(self._job.stop(self._waiter))


class Sandbox(BaseSandbox[Process]):
    """A running sandbox. It ends when it is closed or dropped, or when this process dies."""

    _blocks = True
    _process_type = Process

    close = blocking(BaseSandbox[Process]._close)
    run = blocking(BaseSandbox[Process]._run)
    read = blocking(BaseSandbox[Process]._read)
    read_bytes = blocking(BaseSandbox[Process]._read_bytes)
    write = blocking(BaseSandbox[Process]._write)
    diff = blocking(BaseSandbox[Process]._diff)
    diff_bytes = blocking(BaseSandbox[Process]._diff_bytes)
    changes = blocking(BaseSandbox[Process]._changes)
    apply = blocking(BaseSandbox[Process]._apply)
    checkpoint = blocking(BaseSandbox[Process]._checkpoint)
    checkpoints = blocking(BaseSandbox[Process]._checkpoints)
    rollback = blocking(BaseSandbox[Process]._rollback)
    allow = blocking(BaseSandbox[Process]._allow)

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def discard(name: str, *, program: StrPath | None = None,
            state_dir: StrPath | None = None) -> None:
    """Removes a kept sandbox, with all its changes."""
    complete(call(wait_blocking, Program.find(program, state_dir), ["discard", "--", name])).check()
