"""The interface for asyncio."""

from collections.abc import AsyncIterator, Generator

from ._process import BaseProcess
from ._records import Output
from ._sandbox import BaseSandbox


class AsyncProcess(BaseProcess):
    """As Process, with `await`, `async for` and `async with`."""

    wait = BaseProcess._wait
    wait_for = BaseProcess._wait_for
    stop = BaseProcess._stop

    async def __aiter__(self) -> AsyncIterator[Output]:
        self._job.follow(True)
        try:
            while output := await self._job.next_output(self._waiter):
                yield output
        finally:
            self._job.follow(False)

    async def __aenter__(self) -> "AsyncProcess":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._job.stop(self._waiter)


class AsyncSandbox(BaseSandbox[AsyncProcess]):
    """As Sandbox. Making or forking one does not wait: await it, or use it in `async with`."""

    _blocks = False
    _process_type = AsyncProcess

    close = BaseSandbox[AsyncProcess]._close
    run = BaseSandbox[AsyncProcess]._run
    read = BaseSandbox[AsyncProcess]._read
    read_bytes = BaseSandbox[AsyncProcess]._read_bytes
    write = BaseSandbox[AsyncProcess]._write
    diff = BaseSandbox[AsyncProcess]._diff
    diff_bytes = BaseSandbox[AsyncProcess]._diff_bytes
    changes = BaseSandbox[AsyncProcess]._changes
    apply = BaseSandbox[AsyncProcess]._apply
    checkpoint = BaseSandbox[AsyncProcess]._checkpoint
    checkpoints = BaseSandbox[AsyncProcess]._checkpoints
    rollback = BaseSandbox[AsyncProcess]._rollback
    allow = BaseSandbox[AsyncProcess]._allow

    def __await__(self) -> Generator[object, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncSandbox":
        await self._await_start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
