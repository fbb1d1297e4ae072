"""That the names of a processor and its registers stay in arch/."""

import re
from collections.abc import Iterator

from tree import LISTS, CannotCheck, Tree

LIST = "processor.txt"
PATTERNS = "patterns"


def check(tree: Tree) -> Iterator[str]:
    exceptions = tree.read_entries(LIST)
    if PATTERNS not in exceptions:
        raise CannotCheck(f"{LISTS}/{LIST}: add a line '{PATTERNS}:'")
    # An underscore separates words here, so that EM_X86_64 matches. "\x86" is a byte.
    alternatives = "|".join(exceptions.pop(PATTERNS).texts)
    names = re.compile(rf"(?<![a-z0-9\\])(?:{alternatives})(?![a-z0-9])", re.IGNORECASE)
    found = [(source, place, match[0]) for source in tree.sources if not source.startswith("arch/")
             for place, line in tree.code(source) for match in names.finditer(line)]

    for source, place, name in found:
        if source not in exceptions or name not in exceptions[source].texts:
            yield (f"{place}: '{name}' belongs to one processor; define what is needed in arch/, "
                   "under a name that suits them all")
    needed = {(source, name) for source, _, name in found}
    for source, entry in exceptions.items():
        for word in entry.words:
            if (source, word.text) not in needed:
                yield f"{word.place}: {source} has no '{word.text}' any more; remove the exception"
