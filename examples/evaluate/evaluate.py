#!/usr/bin/env python3
"""Tries each patch in a copy of one prepared sandbox, and writes one JSON result for each.

    evaluate.py --from prepared --test 'pytest -q' patches results

A patch that has a result is skipped, so running this again completes an interrupted run.
"""

import argparse
import asyncio
import contextlib
import dataclasses
import fcntl
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cordon import AsyncSandbox, CordonError, Result

KEPT_OUTPUT = 64 << 10
APPLY_SECONDS = 60
STATE_PREFIX = "cordon-evaluate-"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--from", dest="prepared", metavar="NAME", help="the prepared sandbox")
    source.add_argument("--pack", type=Path, help="or the file that 'cordon pack' made of it")
    parser.add_argument("--target", type=Path, help="with --pack: the project, on this machine")
    parser.add_argument("--test", required=True, help="the shell command that judges a patch")
    parser.add_argument("--timeout", default="10m", help="for that command (default: 10m)")
    parser.add_argument("--policy", type=Path, help="a policy file, with limits and grants")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--chunk", type=int, help="take only this chunk of the patches, from 0")
    parser.add_argument("--chunk-size", type=int, default=100)
    parser.add_argument("patches", type=Path, help="a directory of NAME.patch files")
    parser.add_argument("results", type=Path, help="the directory for the NAME.json files")
    arguments = parser.parse_args()
    if not any(arguments.patches.glob("*.patch")):
        parser.error(f"{arguments.patches} holds no NAME.patch")
    if min(arguments.jobs, arguments.chunk_size) < 1 or (arguments.chunk or 0) < 0:
        parser.error("--jobs and --chunk-size start at 1, and --chunk at 0")
    if arguments.target and not arguments.pack:
        parser.error("--target needs --pack; a prepared sandbox knows its project")
    return arguments


def result_path(patch: Path, arguments: argparse.Namespace) -> Path:
    return Path(arguments.results, patch.stem + ".json")


def choose_patches(arguments: argparse.Namespace) -> list[Path]:
    patches = sorted(arguments.patches.glob("*.patch"))
    if arguments.chunk is not None:
        patches = patches[arguments.chunk * arguments.chunk_size:][:arguments.chunk_size]
    return [patch for patch in patches if not result_path(patch, arguments).exists()]


async def try_patch(patch: Path, arguments: argparse.Namespace) -> tuple[str, Result]:
    async with AsyncSandbox(from_=arguments.prepared, policy=arguments.policy) as box:
        result = await box.run(["git", "apply"], input=patch.read_bytes(), timeout=APPLY_SECONDS,
                               keep=KEPT_OUTPUT)
        if result.cause == "not_found":
            raise CordonError("the sandbox has no git to apply patches with; install it there")
        if not result.ok:
            return "not_applied", result
        result = await box.run(arguments.test, timeout=arguments.timeout, keep=KEPT_OUTPUT)
        return "passed" if result.ok else "failed", result


def store(path: Path, fields: dict[str, object]) -> None:
    """Other nodes see the whole file or none."""
    draft = path.with_name(f".{path.name}.{socket.gethostname()}.{os.getpid()}")
    try:
        with draft.open("w") as file:
            print(json.dumps(fields, indent=2), file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


async def evaluate(patch: Path, arguments: argparse.Namespace) -> None:
    verdict, result = await try_patch(patch, arguments)
    if result.status > 128:
        # A scheduler signals each process of a cancelled job, and may not have reached us yet.
        await asyncio.sleep(1)
    if result.cause == "stopped":
        raise CordonError("the sandbox was stopped from outside; run this again")
    store(result_path(patch, arguments), {
        "patch": patch.name, "verdict": verdict, "status": result.status, "cause": result.cause,
        "seconds": result.seconds, "node": os.environ.get("SLURMD_NODENAME", socket.gethostname()),
        "denials": [dataclasses.asdict(denial) for denial in result.denials],
        "stdout": result.stdout, "stderr": result.stderr})


async def work(patches: Iterator[Path], arguments: argparse.Namespace) -> None:
    for patch in patches:
        try:
            await evaluate(patch, arguments)
        except (CordonError, OSError) as error:
            print(f"{patch} has no result: {error}", file=sys.stderr)


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[bool]:
    """Yields whether it is our own, and nobody else has the lock."""
    fd = os.open(directory, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.fstat(fd).st_uid == os.geteuid() and directory.exists()
        except BlockingIOError:
            is_ours = False
        yield is_ours
    finally:
        os.close(fd)


@contextlib.contextmanager
def state_directory() -> Iterator[Path]:
    """A new one on this node's disk. Those that nobody has locked were left by killed tasks."""
    for leftover in Path(tempfile.gettempdir()).glob(STATE_PREFIX + "*"):
        with contextlib.suppress(OSError), locked(leftover) as is_ours:
            if is_ours:
                shutil.rmtree(leftover)
    with contextlib.ExitStack() as cleanup:
        is_ours = False
        while not is_ours:  # until it is locked, another task may take it for a leftover
            directory = Path(tempfile.mkdtemp(prefix=STATE_PREFIX))
            with contextlib.suppress(FileNotFoundError):
                is_ours = cleanup.enter_context(locked(directory))
        cleanup.callback(shutil.rmtree, directory)
        yield directory / "state"


async def unpack(arguments: argparse.Namespace) -> None:
    arguments.prepared = "prepared"
    process = await asyncio.create_subprocess_exec(
        os.environ.get("CORDON_PROGRAM", "cordon"), "unpack", arguments.pack, arguments.prepared,
        *([f"--target={arguments.target}"] if arguments.target else []))
    try:
        if await process.wait() != 0:
            raise CordonError(f"{arguments.pack} was not unpacked; see cordon's line above")
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()


async def evaluate_all(patches: list[Path], arguments: argparse.Namespace) -> None:
    if arguments.pack:
        await unpack(arguments)
    queue = iter(patches)
    # With return_exceptions, a cancelled gather waits until every worker has closed its sandbox.
    for failure in await asyncio.gather(*(work(queue, arguments) for _ in range(arguments.jobs)),
                                        return_exceptions=True):
        if failure:
            raise failure


async def main(arguments: argparse.Namespace) -> int:
    patches = choose_patches(arguments)
    if not patches:
        return 0
    arguments.results.mkdir(parents=True, exist_ok=True)
    task = asyncio.create_task(evaluate_all(patches, arguments))
    signals: list[int] = []

    def cancel(number: int) -> None:
        signals.append(number)
        if len(signals) == 1:
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, cancel, number)
    with contextlib.ExitStack() as cleanup:
        if arguments.pack:
            os.environ["CORDON_STATE_DIR"] = str(cleanup.enter_context(state_directory()))
        try:
            await task
        except asyncio.CancelledError:
            return 128 + signals[0]
        except (CordonError, OSError) as error:
            print(error, file=sys.stderr)
    return 0 if all(result_path(patch, arguments).exists() for patch in patches) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(parse_arguments())))
