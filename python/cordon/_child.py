"""One process of the program `cordon`, with a thread that serves its pipes and reaps it."""

import contextlib
import os
import select
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ._errors import CordonError
from ._options import StrPath

PIECE_BYTES = 1 << 16
# After this long a silence, the thread looks whether only a descendant still holds a pipe.
SILENCE_MS = 1000

# Gets each piece of a stream and then an empty one, with the child's lock held.
Sink = Callable[[bytes], None]

# Our ends of all pipes. A fork of this process closes them, since it would otherwise keep the
# sandboxes alive. The lock is reentrant because the garbage collector may close a sandbox.
_ends: set[int] = set()
_ends_lock = threading.RLock()


def _forget_ends() -> None:
    while _ends:
        os.close(_ends.pop())
    _ends_lock.release()


os.register_at_fork(before=_ends_lock.acquire, after_in_parent=_ends_lock.release,
                    after_in_child=_forget_ends)


def _close_end(end: int) -> None:
    with _ends_lock:
        _ends.remove(end)
        os.close(end)


@contextlib.contextmanager
def _file_of(content: memoryview) -> Iterator[int]:
    with open(os.memfd_create("cordon-input"), "w+b") as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


@dataclass(frozen=True)
class Program:
    """The program and its surroundings, as they were when a sandbox was made."""

    path: str
    directory: str
    environment: dict[str, str] = field(repr=False)

    @classmethod
    def find(cls, program: StrPath | None, state_dir: StrPath | None) -> "Program":
        environment = dict(os.environ)
        wanted = os.fspath(program or environment.get("CORDON_PROGRAM") or "cordon")
        path = shutil.which(wanted)
        if not path:
            raise CordonError(f"cannot find the program {wanted!r}; install cordon, and put it on "
                              "PATH or name it in CORDON_PROGRAM")
        if state_dir := state_dir or environment.get("CORDON_STATE_DIR"):
            environment["CORDON_STATE_DIR"] = os.path.abspath(state_dir)
        return cls(os.path.abspath(path), os.getcwd(), environment)


class Child:
    """With `report`, the option --report is added after the first word, and leads to that sink.

    Without `input`, standard input stays open until release(). Input that `is_whole` goes as a
    file, since the end of a pipe would not tell that this process has been killed half-way.
    """

    def __init__(self, program: Program, words: Sequence[str], *, directory: str = "/",
                 input: bytes | None, stdout: Sink, stderr: Sink,
                 report: Sink | None = None, changed: threading.Condition | None = None,
                 is_whole: bool = False) -> None:
        self.changed = changed or threading.Condition()
        self.listeners: set[Callable[[], object]] = set()
        self.status: int | None = None
        self._owner = os.getpid()
        self._unsent = memoryview(input or b"")
        self._sinks: dict[int, Sink] = {}
        self._stdin: int | None = None
        self._holds_stdin = input is None
        self._thread = threading.Thread(target=self._serve, name="cordon", daemon=True)
        try:
            self._spawn(program, list(words), directory,
                        [stdout, stderr, *([report] if report else [])], is_whole)
        except OSError as error:
            raise CordonError(f"cannot start {program.path!r}: {error}; check the length of the "
                              "command, the directory, 'ulimit -n' and 'ulimit -u'") from error
        try:
            self._thread.start()
        except RuntimeError as error:
            self._process.terminate()
            self._finish()
            raise CordonError(f"{error}; check 'ulimit -u'") from error

    def _spawn(self, program: Program, words: list[str], directory: str,
               sinks: list[Sink], is_whole: bool) -> None:
        with (_file_of(self._unsent) if is_whole else contextlib.nullcontext() as file,
              _ends_lock, contextlib.ExitStack() as theirs, contextlib.ExitStack() as undo):
            def open_pipe(writes: bool) -> tuple[int, int]:
                reader, writer = os.pipe()
                ours, other = (writer, reader) if writes else (reader, writer)
                _ends.add(ours)
                undo.callback(_close_end, ours)
                theirs.callback(os.close, other)
                os.set_blocking(ours, False)
                return ours, other

            self._stdin, stdin = (None, file) if file is not None else open_pipe(writes=True)
            pipes = [open_pipe(writes=False) for _ in sinks]
            self._sinks = {ours: sink for (ours, _), sink in zip(pipes, sinks)}
            stdout, stderr, *report = (other for _, other in pipes)
            words[1:1] = [f"--report=/dev/fd/{end}" for end in report]
            # In a session of its own, it outlives a kill of our process group, and can clean up.
            self._process = subprocess.Popen(
                [program.path, *words], cwd=directory, env=program.environment, stdin=stdin,
                stdout=stdout, stderr=stderr, pass_fds=report, start_new_session=True)
            undo.pop_all()

    @property
    def is_ours(self) -> bool:
        """False in a fork of the process that started it, which has no such thread."""
        return self._owner == os.getpid()

    def has_ended(self) -> bool:
        return self.status is not None

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def release(self) -> None:
        with _ends_lock:
            end, self._stdin = self._stdin, None
            if end is not None:
                _close_end(end)

    def await_exit(self) -> None:
        """For the garbage collector, which may hold a lock that the thread needs to finish."""
        if threading.current_thread() is not self._thread:
            self._process.wait()

    def notify(self) -> None:
        """The caller holds `changed`."""
        self.changed.notify_all()
        for listener in list(self.listeners):
            listener()

    def _send(self, end: int) -> bool:
        try:
            self._unsent = self._unsent[os.write(end, self._unsent[:PIECE_BYTES]):]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            return False
        return bool(self._unsent)

    def _receive(self, end: int) -> bool:
        data = os.read(end, PIECE_BYTES)
        with self.changed:
            self._sinks[end](data)
            self.notify()
        return bool(data)

    def _serve_pipes(self) -> None:
        pipes = select.poll()
        for end in self._sinks:
            pipes.register(end, select.POLLIN)
        if self._stdin is not None and not self._holds_stdin:
            pipes.register(self._stdin, select.POLLOUT)
        while self._sinks:
            events = pipes.poll(SILENCE_MS)
            if not events and self._process.poll() is not None and not pipes.poll(0):
                return
            for end, _ in events:
                if end not in self._sinks:
                    if not self._send(end):
                        pipes.unregister(end)
                        self.release()
                elif not self._receive(end):
                    pipes.unregister(end)
                    del self._sinks[end]
                    _close_end(end)

    def _finish(self) -> None:
        for end in self._sinks:
            _close_end(end)
        self.release()
        status = self._process.wait()
        with self.changed:
            self.status = status
            self.notify()

    def _serve(self) -> None:
        try:
            self._serve_pipes()
        finally:
            self._finish()
