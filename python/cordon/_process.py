"""What Process and AsyncProcess share."""

import inspect
from collections.abc import Callable

from ._errors import CommandFailed, CordonError, WaitTimeout
from ._job import Job
from ._records import Output, Result
from ._session import Session
from ._waiting import Wait

# A sandbox that no longer answers is ending, and says why within this time.
ENDING_SECONDS = 2
QUOTED_CHARACTERS = 500


def _describe(result: Result) -> str:
    remedies = [denial.remedy for denial in result.denials if denial.remedy]
    if result.cause != "exited" and result.messages:
        remedy = result.messages[-1]
    elif remedies:
        remedy = "if a denial is the reason, allow it with " + " ".join(remedies[:3])
    else:
        remedy = f"its errors end with {ascii(result.stderr[-QUOTED_CHARACTERS:])}"
    return f"the command ended with status {result.status} ({result.cause}); {remedy}"


class BaseProcess:
    def __init__(self, job: Job, session: Session, wait: Wait, sandbox: object) -> None:
        self._job = job
        self._session = session
        self._waiter = wait
        self._sandbox = sandbox  # so that it is not dropped while its command is in use

    @property
    def running(self) -> bool:
        return not self._job.child.has_ended()

    async def _wait(self, timeout: float | None = None, *, check: bool = False) -> Result:
        """Waits for the command's end. After WaitTimeout, the command still runs."""
        self._job.follow(False)
        if not await self._waiter(self._job.child, self._job.child.has_ended, timeout):
            raise WaitTimeout(f"the command still runs after {timeout} seconds; wait longer, or "
                              "stop() it")
        result = await self._result()
        if check and not result.ok:
            raise CommandFailed(_describe(result), result)
        return result

    async def _result(self) -> Result:
        try:
            report = self._job.report()
            self._session.is_ending |= report["sandbox_cause"] is not None
            return self._job.result(report)
        except CordonError:
            patience = None if self._session.is_ending else ENDING_SECONDS
            if (self._job.has_report() or not self._session.is_running) and (
                    await self._session.await_end(self._waiter, patience)):
                raise self._session.explain_end() from None
            raise

    async def _wait_for(self, text: str, timeout: float | None = None) -> None:
        """Waits until the command has printed `text`, on either stream."""
        def has_printed() -> bool:
            return any(capture.holds(text.encode()) for capture in self._job.captures.values())

        self._job.follow(False)
        if not await self._waiter(self._job.child, lambda: has_printed() or not self.running,
                                  timeout):
            raise WaitTimeout(f"the command has not printed {text!r} within {timeout} seconds; "
                              "wait longer, or see that it does not buffer its output")
        if not self.running and not has_printed():
            result = await self._result()
            raise CommandFailed(f"before it printed {text!r}, {_describe(result)}", result)

    async def _stop(self) -> Result:
        """Sends the command's process group SIGTERM, and SIGKILL two seconds later."""
        await self._job.stop(self._waiter)
        return await self._result()

    async def _run_to_end(self, on_output: Callable[[Output], object] | None,
                          check: bool) -> Result:
        try:
            while on_output and (output := await self._job.next_output(self._waiter)):
                if inspect.isawaitable(returned := on_output(output)):
                    await returned
            return await self._wait(check=check)
        finally:
            # Nobody else has a handle on it, after an interrupt or a cancelled task.
            await self._job.stop(self._waiter)
