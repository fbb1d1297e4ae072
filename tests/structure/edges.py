"""Which folder may use which, by #include lines and by the symbols that objects take."""

import os
import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from pathlib import Path

from tree import LISTS, CannotCheck, Tree, format_entry, run_tool

LIST = "edges.txt"
EVERYONE = "*"
INCLUDE = re.compile(r'\s*#\s*include\b\s*(?:"(?P<quoted>.*?)"|<(?P<angled>.*?)>)?')

# From the folder that uses to the folder that is used.
Edge = tuple[str, str]


def folder_of(source: str) -> str:
    return os.path.dirname(source)


def top_of(folder: str) -> str:
    return folder.partition("/")[0]


def find_included(tree: Tree, source: str, directive: re.Match[str]) -> str | None:
    """The file of the checkout that the compiler would take, if it is one."""
    starts = [folder_of(source), ""] if directive["quoted"] else [""]
    for start in starts:
        path = (tree.root / start / (directive["quoted"] or directive["angled"])).resolve()
        if path.is_file() and path.is_relative_to(tree.root):
            return str(path.relative_to(tree.root))
    return None


def uses_by_include(tree: Tree) -> Iterator[tuple[Edge, str]]:
    for source in tree.sources:
        for place, line in tree.code(source):
            directive = INCLUDE.match(line)
            if not directive:
                continue
            if not directive.lastgroup:
                raise CannotCheck(f"{place}: cannot follow this #include; write its path out")
            included = find_included(tree, source, directive)
            if included:
                yield (folder_of(source), folder_of(included)), f"{place}: includes {included}"


def read_symbols(tree: Tree, which: str) -> Iterator[tuple[str, str]]:
    """Each source, with each external symbol of its object that this option of nm selects."""
    objects = {tree.object_of(source): source for source in tree.sources
               if source.endswith(".c") and tree.object_of(source).exists()}
    listing = run_tool("nm", "--print-file-name", "--portability", "--extern-only", which, *objects)
    for line in listing.splitlines():
        path, _, fields = line.rpartition(": ")
        yield objects[Path(path)], fields.split()[0]


def place_of_symbol(tree: Tree, source: str, symbol: str) -> str:
    """The first line, if the name comes from a macro or an inline function."""
    mention = re.compile(rf"\b{re.escape(symbol)}\b")
    return next((place for place, line in tree.code(source) if mention.search(line)), f"{source}:1")


def uses_by_symbol(tree: Tree, known: Iterable[Edge]) -> Iterator[tuple[Edge, str]]:
    """One use for each edge that is not `known` yet."""
    seen = set(known)
    programs = [set(linked) for linked in tree.programs.values()]
    definers: dict[str, list[str]] = {}
    for source, symbol in read_symbols(tree, "--defined-only"):
        definers.setdefault(symbol, []).append(source)
    for source, symbol in read_symbols(tree, "--undefined-only"):
        # Two programs may each have a function of one name.
        own_programs = [linked for linked in programs if source in linked]
        for definer in definers.get(symbol, []):
            edge = folder_of(source), folder_of(definer)
            if edge not in seen and (not own_programs or any(definer in linked
                                                             for linked in own_programs)):
                seen.add(edge)
                place = place_of_symbol(tree, source, symbol)
                yield edge, f"{place}: takes {symbol} from {definer}"


def find_uses(tree: Tree) -> dict[Edge, str]:
    """Each edge that the code has, with the first line that makes it."""
    uses: dict[Edge, str] = {}
    for edge, evidence in uses_by_include(tree):
        uses.setdefault(edge, evidence)
    uses.update(list(uses_by_symbol(tree, uses)))
    return {edge: evidence for edge, evidence in uses.items() if edge[0] != edge[1]}


class AllowedEdges:
    """The checked-in list."""

    def __init__(self, tree: Tree) -> None:
        self.entries = tree.read_entries(LIST)
        everyone = self.entries.pop(EVERYONE, None)
        self.common = everyone.words if everyone else []
        self.listed = {(user, self._expand(user, word.text)): word.place
                       for user, entry in self.entries.items() for word in entry.words}

    @staticmethod
    def _expand(user: str, name: str) -> str:
        return os.path.normpath(f"{user}/{name}") if name.startswith(".") else name

    def common_for(self, user: str) -> list[str]:
        """The folders that `user` may use without naming them."""
        names = [word.text for word in self.common]
        return [] if top_of(user) in names else names

    def all(self) -> dict[Edge, str]:
        implied = {(user, used): entry.place for user, entry in self.entries.items()
                   for used in self.common_for(user)}
        return implied | self.listed


def find_cycle(edges: Iterable[Edge]) -> list[str]:
    """The folders along one cycle, with the first repeated at the end; or none."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for user, used in sorted(edges):
        sorter.add(used, user)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def check_cycles(allowed: dict[Edge, str]) -> Iterator[str]:
    between_tops = {(top_of(user), top_of(used)): place for (user, used), place in allowed.items()
                    if top_of(user) != top_of(used)}
    for level, edges in (("folders", allowed), ("top folders", between_tops)):
        cycle = find_cycle(edges)
        if cycle:
            yield (f"{edges[cycle[0], cycle[1]]}: a cycle of {level}: {' -> '.join(cycle)}; "
                   "move what they share into a folder below them all")
            return


def check_folders(tree: Tree, allowed: AllowedEdges) -> Iterator[str]:
    folders = {folder_of(source): source for source in reversed(tree.sources)}
    for folder in sorted(folders.keys() - allowed.entries.keys()):
        yield (f"{folders[folder]}:1: the folder {folder} is unknown; add a line '{folder}:' to "
               f"{LISTS}/{LIST}, with the folders that it may use")
    for folder in sorted(allowed.entries.keys() - folders.keys()):
        yield f"{allowed.entries[folder].place}: {folder} has no sources; remove its line"


def check(tree: Tree) -> Iterator[str]:
    allowed = AllowedEdges(tree)
    uses = find_uses(tree)
    yield from check_folders(tree, allowed)
    for (user, used), evidence in sorted(uses.items()):
        if (user, used) not in allowed.listed and used not in allowed.common_for(user):
            yield (f"{evidence}, but {user} may not use {used}; move the code, or add that edge "
                   f"to {LISTS}/{LIST}")
    for (user, used), place in allowed.listed.items():
        if (user, used) not in uses:
            yield f"{place}: nothing in {user} uses {used} any more; remove that edge"
    for word in allowed.common:
        if not any(used == word.text for _, used in uses):
            yield f"{word.place}: nothing uses {word.text} any more; remove it"
    yield from check_cycles(allowed.all())


def abbreviate(user: str, used: str) -> str:
    if top_of(user) != top_of(used):
        return used
    relative = os.path.relpath(used, user)
    if relative.endswith(".."):
        return used
    return relative if relative.startswith(".") else f"./{relative}"


def show(tree: Tree) -> str:
    """The edges that the code has, in the list's format."""
    allowed = AllowedEdges(tree)
    uses = find_uses(tree)

    def line(folder: str) -> str:
        return format_entry(folder, sorted(abbreviate(user, used) for user, used in uses
                                           if user == folder
                                           and used not in allowed.common_for(user)))

    folders = sorted({folder_of(source) for source in tree.sources})
    paragraphs = ["\n".join(map(line, group)) for _, group in groupby(folders, top_of)]
    return "\n\n".join([format_entry(EVERYONE, [word.text for word in allowed.common]),
                        *paragraphs])
