"""What Sandbox and AsyncSandbox share, which is all of their work."""

import atexit
import os
import weakref
from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from ._call import ANSWER_BYTES, Answer, call
from ._child import Program
from ._errors import ApplyRefused, CordonError, FileError, MissingFile
from ._job import Job
from ._options import Command, Option, StrPath, Variables, command_words, option_words
from ._process import BaseProcess
from ._records import Applied, Change, Checkpoint, Obstacle, Output, Result, unescape_path
from ._session import Session
from ._waiting import Wait, complete, wait_blocking, wait_in_loop

KEPT_BYTES = 8 << 20
FILE_SECONDS = 300.0
# How long an interrupt or a cancellation waits for a sandbox that is ending anyway.
PARTING_SECONDS = 5

_REFUSED = {
    "rm": "give no name, and the sandbox is removed when it is closed",
    "detach": "use start() for a command that is to stay running",
    "user": "run Python itself as that user",
    "help": "see 'cordon run --help'",
}
# These belong to one sandbox, or come with the origin's files.
_NOT_INHERITED = {"name", "from_", "target", "no_target", "forget", "publish", "export", "report",
                  "audit"}

Self = TypeVar("Self", bound="BaseSandbox[BaseProcess]")
AnyProcess = TypeVar("AnyProcess", bound=BaseProcess, covariant=True)

_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


def _drop(session: Session, waits: bool) -> None:
    if session.release() and waits:
        session.child.await_exit()


@atexit.register
def _close_all() -> None:
    for child in [child for session in list(_sessions) for child in session.release()]:
        child.await_exit()


def _encode(content: str | bytes, encoding: str = "utf-8") -> bytes:
    return content.encode(encoding) if isinstance(content, str) else bytes(memoryview(content))


class BaseSandbox(Generic[AnyProcess]):
    _blocks: ClassVar[bool]
    _process_type: type[AnyProcess]
    _origin: object  # of a fork that is starting, so that it is not dropped meanwhile

    def __init__(self, target: StrPath | None = None, *, name: str | None = None,
                 from_: str | None = None, program: StrPath | None = None,
                 state_dir: StrPath | None = None, **options: Option) -> None:
        """Starts a sandbox. Each further keyword is an option of `cordon run`, with _ for -.

        With a `name` it is kept or continued, and without one it is removed when it is closed.
        `from_` names a sandbox whose files it starts with.
        """
        self._begin(Program.find(program, state_dir),
                    {"target": target, "name": name, "from_": from_, **options})

    def _begin(self, program: Program, options: dict[str, Option]) -> None:
        for key in _REFUSED.keys() & options.keys():
            raise CordonError(f"a sandbox of this package takes no `{key}`; {_REFUSED[key]}")
        self._waiter: Wait = wait_blocking if self._blocks else wait_in_loop
        self._program = program
        self._options = options
        self._session = Session(program, option_words({**options, "rm": options["name"] is None}))
        _sessions.add(self._session)
        weakref.finalize(self, _drop, self._session, self._blocks).atexit = False
        if self._blocks:
            complete(self._await_start())

    async def _await_start(self) -> None:
        try:
            await self._session.await_start(self._waiter)
        except BaseException:
            self._session.release()
            await self._session.await_end(self._waiter, PARTING_SECONDS)
            raise
        finally:
            self._origin = None

    def _started(self, field: str) -> str | None:
        if not self._session.started:
            raise CordonError("the sandbox has not started; await it, or use 'async with'")
        text = self._session.started[field]
        return unescape_path(text) if text else None

    @property
    def name(self) -> str:
        """The name by which the program's commands know the sandbox."""
        return self._started("sandbox") or ""

    @property
    def target(self) -> str | None:
        """The project's absolute path."""
        return self._started("target")

    @property
    def running(self) -> bool:
        return self._session.is_running

    @property
    def messages(self) -> tuple[str, ...]:
        """cordon's own lines about this sandbox, so far."""
        return self._session.messages

    async def _close(self) -> None:
        """Ends every process in the sandbox. Raises if work was lost, as by a failed export."""
        children = self._session.release()
        try:
            for child in children:
                await self._waiter(child, child.has_ended, None)
        finally:
            await self._session.await_end(self._waiter, PARTING_SECONDS)
        if children and not self._session.end_was_told:
            self._session.end_was_told = True
            if self._session.started and (failure := self._session.failure()):
                raise CordonError(failure)

    async def _require(self, running: bool) -> None:
        """A sandbox that is kept has files still, though it runs nothing."""
        await self._await_start()
        if not self.running:
            await self._session.await_end(self._waiter)
            if running or not self._session.is_kept:
                raise self._session.explain_end()

    def fork(self: Self, name: str | None = None, **options: Option) -> Self:
        """A new sandbox with this one's files and options, and none of its processes."""
        if not self.running and self._session.ended and not self._session.is_kept:
            raise self._session.explain_end()
        inherited = {key: value for key, value in self._options.items()
                     if key not in _NOT_INHERITED}
        other = object.__new__(type(self))
        other._origin = self
        other._begin(self._program, {**inherited, **options, "name": name, "from_": self.name})
        return other

    def _start(self, command: Command, input: str | bytes, keep: int, is_followed: bool,
               **options: Option) -> AnyProcess:
        words = [*option_words(options), self.name, "--", *command_words(command)]
        if not self.running:
            raise self._session.explain_end()
        job = Job(self._program, words, _encode(input), max(keep, 0), is_followed)
        self._session.add(job)
        return self._process_type(job, self._session, self._waiter, self)

    def start(self, command: Command, *, input: str | bytes = b"",
              timeout: float | str | None = None, cwd: StrPath | None = None,
              env: Variables | None = None, keep: int = KEPT_BYTES) -> AnyProcess:
        """Starts a command in the background. The arguments are as for run()."""
        return self._start(command, input, keep, False, timeout=timeout, workdir=cwd, env=env)

    async def _run(self, command: Command, *, input: str | bytes = b"",
                   timeout: float | str | None = None, cwd: StrPath | None = None,
                   env: Variables | None = None, keep: int = KEPT_BYTES, check: bool = False,
                   on_output: Callable[[Output], object] | None = None) -> Result:
        """Runs a command to its end. A text goes to `sh -c`, and a list needs no shell.

        Of each stream, the result has the start and the end, with at most `keep` bytes together.
        `on_output` gets all of the output, as it arrives.
        """
        await self._require(running=True)
        process = self._start(command, input, keep, on_output is not None, timeout=timeout,
                              workdir=cwd, env=env)
        return await process._run_to_end(on_output, check)

    async def _transfer(self, words: Sequence[str], path: StrPath, input: bytes, limit: int,
                        timeout: float | None) -> bytes:
        await self._require(running=True)
        answer = await call(self._waiter, self._program,
                            [*words, "--", self.name, os.fspath(path)], input=input, limit=limit,
                            timeout=timeout)
        if answer.status == 2:
            raise MissingFile(answer.failure)
        if answer.status == 1:
            denials = [line for line in answer.messages if line.startswith("denied: memfd:mcp-")]
            raise FileError(denials[-1] if denials else answer.failure)
        return answer.check().output

    async def _read_bytes(self, path: StrPath, *, limit: int = ANSWER_BYTES,
                          timeout: float | None = FILE_SECONDS) -> bytes:
        """A file's content, as a command would read it. More than `limit` bytes are an error."""
        return await self._transfer(["read"], path, b"", limit, timeout)

    async def _read(self, path: StrPath, *, encoding: str = "utf-8", errors: str = "strict",
                    limit: int = ANSWER_BYTES, timeout: float | None = FILE_SECONDS) -> str:
        """The same as text. Line ends stay as they are."""
        content = await self._read_bytes(path, limit=limit, timeout=timeout)
        return content.decode(encoding, errors)

    async def _write(self, path: StrPath, content: str | bytes, *, encoding: str = "utf-8",
                     executable: bool = False, timeout: float | None = FILE_SECONDS) -> None:
        """Writes a file as a command would, and makes its directories."""
        await self._transfer(["write", *option_words({"executable": executable})], path,
                             _encode(content, encoding), ANSWER_BYTES, timeout)

    async def _call(self, command: str, operands: Sequence[StrPath], options: dict[str, Option],
                    limit: int = ANSWER_BYTES) -> Answer:
        """In the target, where the paths of `diff` and `apply` start."""
        await self._require(running=False)
        words = [command, *option_words(options), "--", self.name,
                 *(os.fspath(operand) for operand in operands)]
        return await call(self._waiter, self._program, words, directory=self.target or "/",
                          limit=limit)

    async def _diff_bytes(self, *paths: StrPath, since: str | None = None,
                          limit: int = ANSWER_BYTES, **options: Option) -> bytes:
        """The changes as a patch, with the options of `cordon diff`."""
        return (await self._call("diff", paths, {"since": since, **options}, limit)).check().output

    async def _diff(self, *paths: StrPath, since: str | None = None, limit: int = ANSWER_BYTES,
                    **options: Option) -> str:
        r"""The same as text, in which a byte that is not UTF-8 appears as \xNN."""
        patch = await self._diff_bytes(*paths, since=since, limit=limit, **options)
        return patch.decode(errors="backslashreplace")

    async def _changes(self, *paths: StrPath, since: str | None = None,
                       **options: Option) -> list[Change]:
        """The changes as a list."""
        answer = await self._call("diff", paths, {"since": since, **options, "json": True})
        return list(map(Change.from_json, answer.check().json()["changes"]))

    async def _apply(self, *paths: StrPath, **options: Option) -> Applied:
        """Brings the changes into the project, with the options of `cordon apply`."""
        answer = await self._call("apply", paths, {**options, "json": True})
        if answer.status == 1 and answer.output:
            raise ApplyRefused(answer.failure,
                               tuple(map(Obstacle.from_json, answer.json()["obstacles"])))
        fields = answer.check().json()
        return Applied(tuple(map(Change.from_json, fields["changes"])), fields["left_out"],
                       fields["saved"] and unescape_path(fields["saved"]), answer.messages)

    async def _checkpoint(self, label: str, *, force: bool = False) -> None:
        """Remembers the sandbox's files under `label`. With `force`, it may be in use already."""
        (await self._call("checkpoint", [label], {"force": force})).check()

    async def _checkpoints(self) -> list[Checkpoint]:
        answer = await self._call("checkpoint", [], {"list": True, "json": True})
        return [Checkpoint(each["label"], each["created"], each["automatic"])
                for each in answer.check().json()["checkpoints"]]

    async def _rollback(self, label: str) -> str:
        """Returns the files to that checkpoint. Gives the label of the state that they left."""
        answer = await self._call("rollback", [label], {"json": True})
        return str(answer.check().json()["saved_as"])

    async def _allow(self, **options: Option) -> dict[int, int]:
        """Grants what `cordon allow` does. Maps each port that it published to the host's."""
        await self._require(running=True)
        words = ["allow", "--json", *option_words(options), self.name]
        answer = await call(self._waiter, self._program, words, directory=self._program.directory)
        return {each["port"]: each["host_port"] for each in answer.check().json()["published"]}
