"""Writes the man pages and the shell completions from what a built cordon's --help says."""

import argparse
import os
from pathlib import Path

import completion
import interface
import man


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--man", type=Path, required=True, metavar="DIR")
    parser.add_argument("--bash", type=Path, required=True, metavar="FILE")
    parser.add_argument("--zsh", type=Path, required=True, metavar="FILE")
    arguments = parser.parse_args()

    os.umask(0o022)
    program = interface.read_program(arguments.cordon)
    write(arguments.man / "cordon.1", man.overview(program))
    for command in program.commands:
        write(arguments.man / f"cordon-{command.name}.1", man.page(program, command))
    write(arguments.bash, completion.for_bash(program))
    write(arguments.zsh, completion.for_zsh(program))


if __name__ == "__main__":
    main()
