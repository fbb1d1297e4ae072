"""How many lines of .c the supervisor and its core have, and that no other program has them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from tree import LISTS, SUPERVISOR, CannotCheck, Entry, Tree

LIST = "budgets.txt"
CORE_LIST = "core.txt"


def total(tree: Tree, sources: Iterable[str]) -> int:
    return sum(map(tree.count_lines, sources))


def read_setting(tree: Tree, key: str) -> Entry:
    entries = tree.read_entries(LIST)
    if key not in entries:
        raise CannotCheck(f"{LISTS}/{LIST}: add a line '{key}:'")
    return entries[key]


def linked_core(tree: Tree) -> set[str]:
    return {word.text for word in tree.read_words(CORE_LIST)} & set(tree.programs[SUPERVISOR])


def check_budget(tree: Tree, key: str, sources: Iterable[str]) -> Iterator[str]:
    entry = read_setting(tree, key)
    if len(entry.texts) != 1 or not entry.texts[0].isdecimal():
        raise CannotCheck(f"{entry.place}: write one number, in digits alone")
    lines, budget = total(tree, sources), int(entry.texts[0])
    if lines > budget:
        yield (f"{entry.place}: the {key} has {lines:,} lines, {lines - budget:,} over its budget "
               f"of {budget:,}; move code out or delete some, and do not write it more densely")


def check_core_is_linked(tree: Tree) -> Iterator[str]:
    for word in tree.read_words(CORE_LIST):
        if word.text not in tree.programs[SUPERVISOR]:
            yield (f"{word.place}: the supervisor does not link {word.text}; correct the path, or "
                   "remove it")


def check_nothing_is_uncounted(tree: Tree) -> Iterator[str]:
    for source in tree.sources:
        for place, line in tree.code(source):
            if re.match(r'\s*#\s*include\s*["<].*\.c[">]', line):
                yield f"{place}: includes a .c file, whose lines no budget would count; link it"


def lies_in(source: str, folders: list[str]) -> bool:
    return any(PurePath(source).is_relative_to(folder) for folder in folders)


def check_other_programs(tree: Tree) -> Iterator[str]:
    private = read_setting(tree, "only the supervisor links").texts
    excepted = read_setting(tree, "except").texts
    for program, sources in tree.programs.items():
        taken = [source for source in sources
                 if lies_in(source, private) and not lies_in(source, excepted)]
        if taken and program != SUPERVISOR:
            more = f" and {len(taken) - 1} more such files" if len(taken) > 1 else ""
            yield (f"{taken[0]}:1: {program} links this{more}, which only the supervisor may; "
                   "move what it needs into a library of its own")


def check(tree: Tree) -> Iterator[str]:
    yield from check_budget(tree, "supervisor", tree.programs[SUPERVISOR])
    yield from check_budget(tree, "core", linked_core(tree))
    yield from check_core_is_linked(tree)
    yield from check_nothing_is_uncounted(tree)
    yield from check_other_programs(tree)


def show(tree: Tree) -> str:
    """The linked lines of every program, and of the core."""
    rows = [(program, total(tree, sources)) for program, sources in tree.programs.items()]
    rows.append(("the supervisor's core", total(tree, linked_core(tree))))
    return "\n".join(f"{lines:7,}  {name}" for name, lines in rows)
