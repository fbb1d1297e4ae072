"""The one thing in which the blocking and the asyncio interface differ.

All logic is written once, as coroutines that await nothing but a `Wait`. The blocking one never
suspends, so a single step runs such a coroutine to its end, with no event loop.
"""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar, cast

from ._child import Child

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

# Waits for a condition on a child, for at most that many seconds. Returns whether it holds.
Wait = Callable[[Child, Callable[[], bool], float | None], Awaitable[bool]]


async def wait_blocking(child: Child, holds: Callable[[], bool], timeout: float | None) -> bool:
    with child.changed:
        return child.changed.wait_for(holds, timeout)


async def wait_in_loop(child: Child, holds: Callable[[], bool], timeout: float | None) -> bool:
    loop = asyncio.get_running_loop()
    woken = asyncio.Event()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has been closed
            loop.call_soon_threadsafe(woken.set)

    deadline = None if timeout is None else loop.time() + timeout
    timer = None if deadline is None else loop.call_at(deadline, woken.set)
    try:
        while True:
            with child.changed:
                if holds():
                    return True
                child.listeners.add(wake)
            if deadline is not None and loop.time() >= deadline - 0.001:
                return False
            await woken.wait()
            woken.clear()
    finally:
        child.listeners.discard(wake)
        if timer:
            timer.cancel()


def complete(coroutine: Coroutine[Any, Any, Value]) -> Value:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(Value, end.value)
    coroutine.close()
    raise TypeError("a blocking sandbox cannot wait for a coroutine; use AsyncSandbox")


def blocking(function: Callable[Parameters, Coroutine[Any, Any, Value]]
             ) -> Callable[Parameters, Value]:
    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Value:
        return complete(function(*arguments, **keywords))

    return call
