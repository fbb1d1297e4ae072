"""A command of cordon's that answers and ends, such as `cordon diff`."""

import json
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from ._child import Child, Program
from ._errors import CordonError, WaitTimeout
from ._output import Capture
from ._records import Json
from ._waiting import Wait

ANSWER_BYTES = 256 << 20
MESSAGE_BYTES = 1 << 18


def messages_in(stderr: Capture) -> tuple[str, ...]:
    """cordon's lines, which it has escaped."""
    lines = stderr.value().decode(errors="replace").split("\n")
    return tuple(line.removeprefix("cordon: ") for line in lines if line)


def describe_failure(command: str, status: int | None, messages: Sequence[str]) -> str:
    if messages and status is not None and status > 0:
        return messages[-1]
    return (f"'cordon {command}' ended with status {status} and gave no reason; find out what "
            "killed it, and check the host with 'cordon doctor'")


@dataclass(frozen=True)
class Answer:
    command: str
    status: int | None
    output: bytes
    messages: tuple[str, ...]

    @property
    def failure(self) -> str:
        return describe_failure(self.command, self.status, self.messages)

    def check(self) -> "Answer":
        if self.status != 0:
            raise CordonError(self.failure)
        return self

    def json(self) -> Json:
        fields: Json = json.loads(self.output)
        return fields


async def call(wait: Wait, program: Program, words: Sequence[str], *, directory: str = "/",
               input: bytes = b"", limit: int = ANSWER_BYTES,
               timeout: float | None = None) -> Answer:
    stdout, stderr = Capture(limit), Capture(MESSAGE_BYTES)
    child = Child(program, words, directory=directory, input=input, stdout=stdout.add,
                  stderr=stderr.add, is_whole=bool(input))
    try:
        in_time = await wait(child, lambda: child.has_ended() or stdout.omitted > 0, timeout)
    finally:
        if not child.has_ended():
            child.send_signal(signal.SIGTERM)
            await wait(child, child.has_ended, None)
    if not in_time:
        raise WaitTimeout(f"'cordon {words[0]}' took more than {timeout} seconds; raise `timeout`")
    if stdout.omitted:
        raise CordonError(f"'cordon {words[0]}' has more than {limit} bytes to give; ask for "
                          "less, or raise `limit` where the method has one")
    return Answer(words[0], child.status, stdout.value(), messages_in(stderr))
