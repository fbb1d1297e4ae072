"""A command in a sandbox, through `cordon exec --report`."""

import functools
import json
import signal
import threading
from collections.abc import Sequence

from ._call import ANSWER_BYTES, describe_failure, messages_in
from ._child import Child, Program
from ._errors import CordonError
from ._output import Capture, Feed
from ._records import Denial, Json, Output, Result, Stream
from ._waiting import Wait

# cordon itself kills the command after two seconds.
STOPPING_SECONDS = 10


class Job:
    """While it `is_followed`, a full feed makes the command wait, and drops no output."""

    def __init__(self, program: Program, words: Sequence[str], input: bytes, keep: int,
                 is_followed: bool) -> None:
        self.captures: dict[Stream, Capture] = {"stdout": Capture(keep), "stderr": Capture(keep)}
        self._feed = Feed(keep)
        self._report = Capture(ANSWER_BYTES)
        self._is_followed = is_followed
        self._was_stopped = False
        self._changed = threading.Condition()
        self.child = Child(program, ["exec", "--stop-group", "--log=/dev/null", *words],
                           changed=self._changed, input=input,
                           stdout=functools.partial(self._add, "stdout"),
                           stderr=functools.partial(self._add, "stderr"), report=self._report.add)

    def _add(self, stream: Stream, data: bytes) -> None:
        while self._is_followed and self._feed.is_full():
            self._changed.wait()
        self.captures[stream].add(data)
        self._feed.add(stream, data)

    def follow(self, is_followed: bool) -> None:
        with self._changed:
            self._is_followed = is_followed
            self._changed.notify_all()

    async def next_output(self, wait: Wait) -> Output | None:
        while True:
            await wait(self.child, lambda: bool(self._feed) or self.child.has_ended(), None)
            with self._changed:
                self._changed.notify_all()
                if self._feed:
                    return self._feed.take()
                if self.child.has_ended():
                    return None

    async def stop(self, wait: Wait) -> None:
        self.follow(False)
        if self.child.has_ended():
            return
        self._was_stopped = True
        self.child.send_signal(signal.SIGTERM)
        if not await wait(self.child, self.child.has_ended, STOPPING_SECONDS):
            self.child.send_signal(signal.SIGKILL)
            await wait(self.child, self.child.has_ended, None)

    def has_report(self) -> bool:
        return bool(self._report.value())

    def report(self) -> Json:
        """Of a job that has ended."""
        status = self.child.status or 0
        if text := self._report.value():
            fields: Json = json.loads(text)
            return fields
        if self._was_stopped and status < 0:  # before cordon could catch the signal
            return {"exit_status": 128 - status, "cause": "stopped", "sandbox_cause": None,
                    "denials": [], "messages": [], "elapsed_seconds": 0.0}
        # cordon writes no report if its options are wrong, and then no guest has printed anything.
        lines = messages_in(self.captures["stderr"]) if status == 125 else ()
        raise CordonError(describe_failure("exec", status, lines))

    def result(self, report: Json) -> Result:
        if report["cause"] == "cordon_failed":
            raise CordonError(report["error"]
                              or describe_failure("exec", self.child.status, report["messages"]))
        stdout, stderr = self.captures["stdout"], self.captures["stderr"]
        return Result(report["exit_status"], report["cause"], stdout.value(), stderr.value(),
                      stdout.omitted, stderr.omitted,
                      tuple(map(Denial.from_json, report["denials"])), tuple(report["messages"]),
                      report["elapsed_seconds"])
