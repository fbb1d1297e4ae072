"""The installed completions, by pressing Tab in real shells."""

import contextlib
import re

import pytest

import harness
from installing import make, options_by_command
from live import detached
from test_terminal import Terminal

# Ctrl-T shows the line and clears it; Ctrl-L lists the candidates.
BASH = r"""
bind 'set completion-query-items 0'; bind 'set page-completions off'
show() { echo "<<""$READLINE_LINE"">>"; READLINE_LINE=; }
bind -x '"\C-t": show'; bind '"\C-l": possible-completions'
"""
SETUP = {
    "bash": BASH + ". $prefix/share/bash-completion/completions/cordon",
    "bash-completion": BASH + "XDG_DATA_DIRS=$prefix/share:/usr/share\n"
                              ". /usr/share/bash-completion/bash_completion",
    "zsh": r"""
        fpath=($prefix/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D
        show() { print -r "<<""$BUFFER"">>"; BUFFER=; }
        zle -N show; bindkey -e; bindkey '^T' show '^L' list-choices; LISTMAX=1000
    """,
}

# What is typed before Tab, and what that adds.
CASES = [
    ("cordon disc", "ard"), ("cordon help doc", "tor"), ("cordon --v", "ersion"),
    ("cordon run --rm --allow-n", "et"), ("cordon diff --name", "-status"),
    ("cordon diff --color al", "ways"), ("cordon diff --color=ne", "ver"),
    ("cordon run --with py", "thon"), ("cordon audit v", "erify"), ("cordon why --ci ex", "ec"),
    ("cordon run --policy som", r"e\ file"), ("cordon run -C so", "urces/"),
    ("cordon run --home a", "gent"), ("cordon run --name box-k", "ept"),
    ("cordon diff box-k", "ept"), ("cordon apply --exclude x box-k", "ept"),
    ("cordon apply box-kept som", r"e\ file"), ("cordon discard box-live box-k", "ept"),
    ("cordon stop b", "ox-live"), ("cordon exec -e A=b:c b", "ox-live"),
    ("cordon exec box-live sha256s", "um"), ("cordon exec -- sha256s", "um"),
    ("cordon run --publish 80:80 sha256s", "um"), ("cordon run -- cat som", r"e\ file"),
    ("cordon run --timeout som", ""), ("cordon run -- true --allow-n", ""),
    ("cordon run true --allow-n", ""),
    ("cordon run --syscalls st", "rict"), ("cordon run --on-memory process --allow-n", "et"),
    ("cordon run --mute host --allow-n", "et"), ("cordon run --dotenv m", "asked"),
    ("cordon learn --from som", r"e\ file"), ("cordon watch b", "ox-live"),
]


@pytest.fixture(scope="module")
def prefix():
    top = harness.public_directory()
    make("install", f"PREFIX={top}")
    yield top
    harness.remove_tree(top)


@pytest.fixture(params=SETUP)
def press(request, user_box, prefix):
    """Types keys, and returns what was shown and the line that they left."""
    def press(keys):
        terminal.type(keys + "\x14")
        return terminal.expect("<<"), terminal.expect(">>")

    setup = user_box.write(user_box.home / "setup", SETUP[request.param])
    shell = ["zsh", "-f"] if request.param == "zsh" else ["bash", "--norc"]
    env = {"PATH": f"{prefix}/bin:/usr/bin", "TERM": "vt100", "prefix": prefix}
    with contextlib.closing(Terminal(user_box)) as terminal:
        terminal.resize(500, 200)
        with user_box.spawn(*shell, env=env, **terminal.attached({})):
            terminal.type(f". {setup}; PS1=re''ady:\r")
            terminal.expect("ready:")
            yield press


def test_words_are_completed(user_box, press):
    user_box.write("some file")
    user_box.write("sources/file")
    user_box.output("true", options=["--name", "box-kept", "--home", "agent"])
    with detached(user_box, "--name", "box-live"):
        lines = [press(typed + "\t")[1].rstrip(" =") for typed, _ in CASES]
    assert [line for line, case in zip(lines, CASES) if line != "".join(case)] == []


def test_every_option_is_offered(press):
    for command, options in options_by_command().items():
        shown = re.sub(r"\x1b\[[\d;?]*\w|[\0\r]", "  ", press(f"cordon {command} --\x0c")[0])
        assert set(re.findall(r"(?:^|  )(--[\w-]+)", shown, re.MULTILINE)) == options, shown
