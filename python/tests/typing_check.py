"""`make lint` checks this file with mypy, and nothing runs it.

A method that lost its types would need none of the `type: ignore`, which is an error too.
"""

from cordon import AsyncSandbox, Result, Sandbox


def use(box: Sandbox) -> Result:
    box.run("true", timeout=[])  # type: ignore[arg-type]
    box.read("file").decode()  # type: ignore[attr-defined]
    box.start("true").wait().code  # type: ignore[attr-defined]
    with box.fork(memory="1G", allow_net=["@pypi"], env={"A": "1"}) as other:
        return other.run(["make"], timeout=60)


async def use_in_loop(box: AsyncSandbox) -> Result:
    await box.run("true", timeout=[])  # type: ignore[arg-type]
    (await box.read("file")).decode()  # type: ignore[attr-defined]
    async for piece in box.start("true"):
        piece.line  # type: ignore[attr-defined]
    async with box.fork() as other:
        return await other.start("true").wait()
