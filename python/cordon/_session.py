"""A running sandbox, through `cordon session`. It ends when its standard input is closed."""

import json
from collections.abc import Sequence

from ._call import MESSAGE_BYTES, describe_failure, messages_in
from ._child import Child, Program
from ._errors import CordonError, SandboxEnded
from ._job import Job
from ._output import Capture
from ._records import Json
from ._waiting import Wait


class Session:
    def __init__(self, program: Program, options: Sequence[str]) -> None:
        self.started: Json | None = None
        self.ended: Json | None = None
        self.is_ending = False
        self.end_was_told = False
        self._jobs: set[Job] = set()
        self._unparsed = b""
        self._stderr = Capture(MESSAGE_BYTES)
        self.child = Child(program, ["session", *options], directory=program.directory,
                           input=None, stdout=self._hear, stderr=self._stderr.add)

    def _hear(self, data: bytes) -> None:
        *lines, self._unparsed = (self._unparsed + data).split(b"\n")
        for news in map(json.loads, lines):
            if news["event"] == "started":
                self.started = news
            elif news["event"] == "ended":
                self.ended = news

    @property
    def messages(self) -> tuple[str, ...]:
        return messages_in(self._stderr)

    @property
    def is_kept(self) -> bool:
        return bool(self.ended and self.ended["kept"])

    @property
    def is_running(self) -> bool:
        return bool(self.started) and not (self.is_ending or self.ended or self.child.has_ended())

    def add(self, job: Job) -> None:
        self._jobs.difference_update([old for old in list(self._jobs) if old.child.has_ended()])
        self._jobs.add(job)

    def failure(self) -> str | None:
        """Of a session that has ended: cordon's own, if it failed."""
        if self.ended:
            return str(self.ended["error"]) if self.ended["error"] else None
        return describe_failure("session", self.child.status, self.messages)

    def explain_end(self) -> SandboxEnded:
        reason = self.ended["cause"] if self.ended else (
            "cordon_failed" if self.child.has_ended() else "stopped")
        if reason == "cordon_failed":
            return SandboxEnded(self.failure() or self.messages[-1], reason)
        remedy = "" if reason == "stopped" else ", with a higher limit if it needs one"
        return SandboxEnded(f"the sandbox has ended ({reason}); start another{remedy}", reason)

    async def await_start(self, wait: Wait) -> None:
        if not self.started:
            await wait(self.child, lambda: bool(self.started) or self.child.has_ended(), None)
        if not self.started:
            raise CordonError(self.failure() or str(self.explain_end()))

    async def await_end(self, wait: Wait, timeout: float | None = None) -> bool:
        return self.child.is_ours and await wait(self.child, self.child.has_ended, timeout)

    def release(self) -> list[Child]:
        """Has the sandbox end, and returns the processes that will end with it."""
        if not self.child.is_ours:
            return []
        self.is_ending = True
        self.child.release()
        jobs = [job for job in list(self._jobs) if job.child.is_ours]
        for job in jobs:
            job.follow(False)
        return [self.child, *(job.child for job in jobs)]
