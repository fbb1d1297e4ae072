"""Keyword arguments as cordon's options. cordon alone judges their names and values."""

import os
from collections.abc import Iterator, Mapping, Sequence

from ._errors import CordonError

StrPath = str | os.PathLike[str]
Variables = Mapping[str, str | None]
Option = bool | int | float | StrPath | Sequence[int | StrPath] | Variables | None
Command = str | Sequence[StrPath]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    if isinstance(value, int):
        return str(value)
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    raise TypeError(f"expected a text, a path or a number, not {type(value).__name__}")


def _pair(name: str, value: str | None) -> str:
    if "=" in name:
        raise CordonError(f"the name {name!r} holds an equals sign; choose one without")
    return name if value is None else f"{name}={_text(value)}"


def _values(value: Option) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (_pair(name, each) for name, each in value.items())
    elif isinstance(value, (list, tuple, set, frozenset)):
        yield from map(_text, value)
    else:
        yield _text(value)


def option_words(options: Mapping[str, Option]) -> list[str]:
    """Each value is joined to its option, so that none can be taken for another option."""
    words = []
    for key, value in options.items():
        option = "--" + key.rstrip("_").replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words += [f"{option}={each}" for each in _values(value)]
    return words


def command_words(command: Command) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else list(map(_text, command))
