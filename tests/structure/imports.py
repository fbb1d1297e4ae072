"""What the supervisor takes from libc, and that it neither needs nor can load another library."""

import re
import textwrap
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from tree import LISTS, SUPERVISOR, Tree, run_tool

LIST = "imports.txt"

# The dynamic linker is a part of libc.
LIBC = ["libc.so.*", "ld-linux*"]

# Whether these are imported depends on the compiler and its options. None of them acts on anything
# but the process's own memory.
COMPILERS_OWN = """
    _ITM_* __gmon_start__ __cxa_finalize __libc_start_main __stack_chk_* __errno_location
    __tls_get_addr __ctype_*_loc __cmsg_nxthdr __sched_cpucount __libc_current_sigrt* fdelt
    gnu_dev_* hton[ls] ntoh[ls] tolower toupper abs labs ffs ffsl ffsll bsearch
    bcmp memchr memcmp memcpy memmove mempcpy memset
    stpcpy strcat strchr strcmp strcpy strlen strncmp strncpy
""".split()

# The compiler or glibc's headers may turn a call of the key into a call of the value.
REWRITTEN = {
    "atoi": "strtol", "atol": "strtol", "fputc": "fwrite", "fputs": "fwrite",
    "__environ": "environ", "_environ": "environ",
}

# Inside glibc, each of these can lead to dlopen(3).
LOADERS = {
    "loads a library": "dlopen dlmopen",
    "loads libgcc_s to unwind a stack": "backtrace* pthread_cancel pthread_exit thrd_exit",
    "loads the modules of the name service switch": """
        getpw* getgrent* getgrgid* getgrnam* getgrouplist initgroups getsp* getsg* getlogin* cuserid
        getaddrinfo* getnameinfo gethostby* gethostent* gethostid getnet* getproto* getserv*
        getrpc* getalias* ether_hostton ether_ntohost innetgr set*ent setnetgrent glob wordexp
    """,
    "loads the modules that convert character sets": "iconv* setlocale newlocale *gettext",
}


def is_among(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def normalise(symbol: str) -> str:
    """The name that the source has, whichever glibc and compiler built it."""
    name = symbol.partition("@")[0]
    name = re.sub(r"^__(?:isoc\d+|xpg|sysv)_", "", name)
    name = re.sub(r"^__(\w+)_(?:chk|2)$", r"\1", name)
    name = re.sub(r"64(?=$|_r$|v2$)", "", name).replace("vv2", "v2")
    return REWRITTEN.get(name, name)


def program(tree: Tree) -> Path:
    return tree.build / "libexec" / SUPERVISOR


def find_imports(tree: Tree) -> set[str]:
    # A variable of libc's counts as defined in the program, and only its version gives it away.
    rows = [line.split() for line in
            run_tool("nm", "--dynamic", "--portability", program(tree)).splitlines()]
    names = {normalise(symbol) for symbol, kind, *_ in rows if kind in "Uwv" or "@" in symbol}
    return {name for name in names if not is_among(name, COMPILERS_OWN)}


def place_of_call(tree: Tree, name: str) -> str:
    """Where the supervisor's sources first call it, or else the program."""
    call = re.compile(rf"\b{re.escape(name)}(64)?\(")
    return next((place for source in tree.programs[SUPERVISOR] for place, line in tree.code(source)
                 if call.search(line)), SUPERVISOR)


def check(tree: Tree) -> Iterator[str]:
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run_tool("readelf", "--dynamic", program(tree)))
    if not needed:
        yield f"{SUPERVISOR}: is linked statically, which hides its imports; drop -static"
    for library in needed:
        if not is_among(library, LIBC):
            yield (f"{SUPERVISOR}: needs {library}, but may need only libc; move that work to the "
                   "launcher or a helper")
    allowed = {normalise(word.text) for word in tree.read_words(LIST)}
    for name in sorted(find_imports(tree)):
        loading = [what for what, names in LOADERS.items() if is_among(name, names.split())]
        if loading:
            yield (f"{place_of_call(tree, name)}: the supervisor imports {name}, which "
                   f"{loading[0]}; move that work to the launcher")
        elif name not in allowed:
            yield (f"{place_of_call(tree, name)}: the supervisor may not import {name}; do "
                   f"without it, or add it to {LISTS}/{LIST}")


def show(tree: Tree) -> str:
    """The imports that the program has, in the list's format."""
    return textwrap.fill(" ".join(sorted(find_imports(tree))), width=100)
