"""The files that the benchmarks work on."""

from pathlib import Path


def name_of(number: int, per_directory: int = 50) -> str:
    directory = number // per_directory
    return f"p{directory // 100}/d{directory}/f{number}"


def plant(top: Path, count: int, per_directory: int = 50) -> None:
    for number in range(count):
        path = top / name_of(number, per_directory)
        if number % per_directory == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"file {number}\n" * 40)
