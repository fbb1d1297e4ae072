"""--with gives the program that the host's shell would run, from models of each way to install it.

real_managers.py does the same with the real managers.
"""

import dataclasses
import json
import os

import pytest

import images
from harness import SYSTEM_PATH, one_line

TOKEN = "ghp_" + "A1b2" * 9
PRIVATE = "private\n"


class Link(str):
    """In a layout, the text of a symbolic link."""


def reads(*names, interpreter="/bin/sh"):
    """A program that prints these files, which it finds from where it really lies."""
    return f'#!{interpreter}\ncd "$(dirname "$(readlink -f "$0")")" && cat {" ".join(names)}\n'


def runtime(prefix, name, says):
    """An interpreter that says which one it is, and then runs a shell script."""
    return {f"{prefix}/bin/{name}": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")"/../lib/says '
                                    '&& if [ $# -gt 0 ]; then exec sh "$@"; fi\n',
            f"{prefix}/lib/says": says + "\n", f"{prefix}/include/a.h": "",
            f"{prefix}/etc/npmrc": PRIVATE}


def package(directory, dependency):
    return {f"{directory}/cli.js": reads(f"{dependency}/index.js", interpreter="/usr/bin/env node")}


def venv(top, python):
    return {f"{top}/pyvenv.cfg": "", f"{top}/bin/python": Link(python),
            f"{top}/bin/tool": reads("../lib/tool.py", interpreter=f"@HOME@/{top}/bin/python"),
            f"{top}/lib/tool.py": "tool\n", f"{top}/uv-receipt.toml": PRIVATE}


@dataclasses.dataclass
class Layout:
    """Paths start at the home. Each file that holds PRIVATE must stay hidden."""

    path: str
    files: dict
    given: str = "tool auto"  # each of these values of --with is enough
    command: str = "tool"
    env: dict = dataclasses.field(default_factory=dict)


NODE = runtime("node", "node", "my node")
FNM = ".local/share/fnm"
PNPM = ".local/share/pnpm"
STORE = f"{PNPM}/store/v11/links/@"
BREW = "../linuxbrew/.linuxbrew"
UV_PYTHON = "data/uv/python/cpython-3.13"
PNPM_SHIM = '#!/bin/sh\nbasedir=$(dirname "$(echo "$0" | sed -e \'s,\\\\,/,g\')")\n' \
            'if [ -x "$basedir/node" ]; then\n  exec "$basedir/node" {0} "$@"\n' \
            'else\n  exec node  {0} "$@"\nfi\n'
CHOOSES = '#!/bin/sh\nuntil [ -e .python-version ] || [ "$PWD" = / ]; do cd ..; done\n' \
          'version=${PYENV_VERSION:-$(cat .python-version 2>&- || cat "$PYENV_ROOT/version")}' \
          '\nexec "$PYENV_ROOT/versions/$version/bin/$2"\n'
PYENV = {".pyenv/shims/python3": '#!/usr/bin/env bash\nprogram="${0##*/}"\n'
                                 'export PYENV_ROOT="@HOME@/.pyenv"\n'
                                 'exec "@HOME@/.pyenv/libexec/pyenv" exec "$program" "$@"\n',
         ".pyenv/libexec/pyenv": CHOOSES, ".pyenv/version": "3.1\n", ".pyenv/.git/config": PRIVATE,
         **runtime(".pyenv/versions/3.1", "python3", "global"),
         **runtime(".pyenv/versions/3.2", "python3", "chosen")}

LAYOUTS = {
    "fnm": Layout("../run/fnm_multishells/1/bin", {
        "../run/fnm_multishells/1": Link(f"@HOME@/{FNM}/aliases/default"),
        "../run/bus": PRIVATE,
        f"{FNM}/aliases/default": Link(f"@HOME@/{FNM}/node-versions/v22/installation"),
        **runtime(f"{FNM}/node-versions/v22/installation", "node", "my node"),
    }, "node auto", "node"),
    "npm with a prefix": Layout(".npm-global/bin:node/bin", {
        **NODE, ".npm-global/bin/tool": Link("../lib/node_modules/@a/tool/cli.js"),
        **package(".npm-global/lib/node_modules/@a/tool", "node_modules/b"),
        ".npm-global/lib/node_modules/@a/tool/node_modules/b/index.js": "b\n",
        ".npm-global/etc/npmrc": PRIVATE,
    }, "tool node auto"),
    "npm in .local": Layout(".local/bin:node/bin", {
        **NODE, ".local/bin/tool": Link("../lib/node_modules/tool/cli.js"),
        **package(".local/lib/node_modules/tool", "."), ".local/lib/node_modules/tool/index.js": "",
        ".local/bin/backup": "#!/bin/sh\n" + PRIVATE, ".local/share/tool/auth.json": PRIVATE,
    }, "tool node"),
    "npm link": Layout("node/bin", {
        **NODE, "node/bin/tool": Link("../lib/node_modules/tool/cli.js"),
        "node/lib/node_modules/tool": Link("@HOME@/src/tool"), **package("src/tool", "lib"),
        "src/tool/lib/index.js": "a\n", "src/tool/package.json": "{}", "src/tool/notes": PRIVATE,
    }, "tool"),
    "bun": Layout(".bun/bin:node/bin", {
        **NODE, ".bun/bin/tool": Link("../install/global/node_modules/tool/cli.js"),
        **package(".bun/install/global/node_modules/tool", "../b"),
        ".bun/install/global/node_modules/b/index.js": "b\n",
        ".bun/install/global/bun.lock": PRIVATE,
    }, "tool node auto"),
    "yarn 1": Layout(".yarn/bin:node/bin", {
        **NODE, ".yarn/bin/tool": Link("../../.config/yarn/global/node_modules/.bin/tool"),
        ".config/yarn/global/node_modules/.bin/tool": Link("../tool/cli.js"),
        **package(".config/yarn/global/node_modules/tool", "../b"),
        ".config/yarn/global/node_modules/b/index.js": "b\n", ".config/gh/hosts.yml": PRIVATE,
    }, "tool node auto"),
    "pnpm 10": Layout(f"{PNPM}:node/bin", {
        **NODE,
        f"{PNPM}/tool": PNPM_SHIM.format('"$basedir/global/5/.pnpm/t@1/node_modules/t/cli.js"'),
        **package(f"{PNPM}/global/5/.pnpm/t@1/node_modules/t", "../b"),
        f"{PNPM}/global/5/.pnpm/t@1/node_modules/b": Link("../../b@1/node_modules/b"),
        f"{PNPM}/global/5/.pnpm/b@1/node_modules/b/index.js": "b\n",
    }, "tool node auto"),
    "pnpm 12": Layout(f"{PNPM}/bin:node/bin", {
        **NODE,
        f"{PNPM}/bin/tool":
            PNPM_SHIM.format("\"$basedir\"/'../global/v11/a/node_modules/t/cli.js'"),
        f"{PNPM}/global/v11/a": Link("b"),
        f"{PNPM}/global/v11/b/node_modules/t": Link(f"@HOME@/{STORE}/t/1/node_modules/t"),
        **package(f"{STORE}/t/1/node_modules/t", "../b"),
        f"{STORE}/t/1/node_modules/b": Link("../../../b/1/node_modules/b"),
        f"{STORE}/b/1/node_modules/b/index.js": "b\n",
    }, "tool node auto"),
    "corepack and yarn 4": Layout("node/bin", {
        **NODE, "node/bin/yarn": Link("../lib/node_modules/corepack/dist/yarn.js"),
        "node/lib/node_modules/corepack/dist/yarn.js":
            '#!/usr/bin/env node\ncat "${COREPACK_HOME:-$XDG_CACHE_HOME/node/corepack}/v1/yarn" '
            "~/.yarn/berry/cache/a.zip",
        "cache/node/corepack/v1/yarn": "4\n", ".yarn/berry/cache/a.zip": "a\n",
        "cache/browser/cookies": PRIVATE, ".yarnrc.yml": PRIVATE,
    }, "node", "yarn", {"XDG_CACHE_HOME": "@HOME@/cache"}),
    "a native installer": Layout(".local/bin", {
        ".local/bin/tool": Link("@HOME@/.local/share/tool/versions/2.0.1"),
        ".local/share/tool/versions/2.0.1": "#!/bin/sh\necho 2.0.1",
        ".local/share/tool/auth.json": PRIVATE,
    }),
    "an unpacked release": Layout(".local/bin", {
        ".local/bin/tool": Link("@HOME@/.tool/current/bin/tool"),
        ".tool/current": Link("releases/0.9.1-linux"), ".tool/auth.json": PRIVATE,
        ".tool/releases/0.9.1-linux/bin/tool": reads("../resources/a"),
        ".tool/releases/0.9.1-linux/resources/a": "a\n",
    }),
    "a release that was unpacked by hand": Layout("tool-linux-1.2", {
        "tool-linux-1.2/tool": reads("std/a"), "tool-linux-1.2/std/a": "a\n",
        "tool-linux-1.2/tool.toml": PRIVATE, "tool-linux-1.2/data/a": PRIVATE,
    }, "tool"),
    "a wrapper": Layout("my bin:node/bin", {
        **NODE, "my bin/tool": '#!/bin/bash\nAPP="$HOME/.tool/local"\nkey=$1; : ~/keys\n'
                               'exec env A=1 \\\n "${APP}/node_modules/t/cli.js" ~/keys.js "$@"\n',
        **package(".tool/local/node_modules/t", "."), ".tool/local/node_modules/t/index.js": "t\n",
        "keys": PRIVATE, "keys.js": PRIVATE, ".tool/.credentials.json": PRIVATE,
    }),
    "homebrew": Layout(f"{BREW}/bin", {
        f"{BREW}/bin/tool": Link("../Cellar/tool/1/bin/tool"),
        f"{BREW}/Cellar/tool/1/bin/tool": reads("../../../../opt/b/lib/b"),
        f"{BREW}/opt/b": Link("../Cellar/b/1"), f"{BREW}/Cellar/b/1/lib/b": "b\n",
        f"{BREW}/etc/my.cnf": PRIVATE, f"{BREW}/var/postgres/data": PRIVATE,
    }),
    "uv tool": Layout(".local/bin", {
        ".local/bin/tool": Link("@HOME@/data/uv/tools/tool/bin/tool"),
        **venv("data/uv/tools/tool", f"@HOME@/{UV_PYTHON}/bin/python3"),
        UV_PYTHON: Link("cpython-3.13.1"), **runtime(UV_PYTHON + ".1", "python3", "uv's"),
        "data/uv/credentials/credentials.toml": PRIVATE,
    }, "tool python auto", env={"XDG_DATA_HOME": "@HOME@/data"}),
    "pip --user": Layout(".local/bin", {
        ".local/bin/tool": "#!/usr/bin/python3\nimport sys\nfrom tool import main\nif __name__ == "
                           "'__main__':\n    sys.argv[0] = sys.argv[0].removesuffix('.exe')\n"
                           "    sys.exit(main())\n",
        ".local/lib/python@PYTHON@/site-packages/tool.py": "def main(): print('tool')",
        ".local/bin/backup": "#!/usr/bin/python3\n" + PRIVATE,
    }, "tool python"),
    "pyenv": Layout(".pyenv/shims", PYENV, "python3 python auto", "python3"),
    "pyenv with a variable": Layout(".pyenv/shims", PYENV, "python", "python3",
                                    {"PYENV_VERSION": "3.2"}),
    "pyenv with a file above the target": Layout(
        ".pyenv/shims", {**PYENV, "../.python-version": "3.2\n"}, "python", "python3"),
    "mise": Layout("data/mise/shims", {
        "data/mise/shims/node": Link("@HOME@/.local/bin/mise"),
        ".local/bin/mise": "#!/bin/sh\nversion=$(sed -n 's/^node = \"\\([^\"]*\\)\".*/\\1/p' "
                           "~/.config/mise/config.toml)\nexec ${MISE_DATA_DIR:-$XDG_DATA_HOME/mise}"
                           "/installs/node/$version/bin/node\n",
        ".config/mise/config.toml": f'[env]\r\nA = """\r\n[tools]\r\n{PRIVATE}"""\r\n'
                                    f'[tools]\r\nnode = "22" # {PRIVATE}[tasks.a]\r\n{PRIVATE}',
        "data/mise/installs/node/22": Link("@HOME@/node"), **NODE,
    }, "node auto", "node", {"XDG_DATA_HOME": "@HOME@/data"}),
    "asdf": Layout("asdf/shims:bin", {
        "asdf/shims/node": '#!/usr/bin/env bash\nexec asdf exec "node" "$@"\n',
        "bin/asdf": "#!/bin/sh\nexec $ASDF_DATA_DIR/installs/$(tr ' ' / <~/.tool-versions)/bin/$2",
        ".tool-versions": Link("dotfiles/versions"), "dotfiles/versions": "nodejs 22\n",
        "dotfiles/zshrc": PRIVATE, **runtime("asdf/installs/nodejs/22", "node", "my node"),
        "asdf/installs/nodejs/22/etc/npmrc": "//a.test/:_authToken=" + PRIVATE,
    }, "node auto", "node", {"ASDF_DATA_DIR": "@HOME@/asdf"}),
    "rustup": Layout(".cargo/bin", {
        ".cargo/bin/cargo": Link("rustup"), ".cargo/credentials.toml": PRIVATE,
        ".cargo/bin/rustup": "#!/bin/sh\ncat ~/.rustup/toolchains/$RUSTUP_TOOLCHAIN/a",
        ".rustup/toolchains/beta/a": "beta\n",
    }, "cargo rust auto", "cargo", {"RUSTUP_TOOLCHAIN": "beta"}),
    "conda": Layout("conda/bin", {
        "conda/bin/tool": reads("../etc/a", "../libexec/a", "../conda-meta/a.json",
                                "../x86_64-conda-linux-gnu/a", "../etc/conda/activate.d/a.sh"),
        "conda/etc/a": "etc\n", "conda/libexec/a": "libexec\n",
        "conda/x86_64-conda-linux-gnu/a": "sysroot\n", "conda/etc/conda/activate.d/a.sh": "A=1\n",
        "conda/conda-meta/a.json": '{"files": ["etc/conda/activate.d/a.sh"]}\n',
        "conda/etc/conda/activate.d/env_vars.sh": PRIVATE, "conda/conda-meta/state": PRIVATE,
        "conda/conda-meta/history": "# cmd: conda install -c https://me:private@a.test a\n",
        "conda/.condarc": PRIVATE,
        "conda/pkgs/urls.txt": PRIVATE,
    }, "tool python auto", env={"CONDA_PREFIX": "@HOME@/conda"}),
}


def install(box, files, path):
    """A program of each name also lies later in PATH, as the system's would."""
    version = os.path.realpath("/usr/bin/python3").rpartition("python")[2]
    for name, content in files.items():
        place = box.home / name.replace("@PYTHON@", version)
        text = content.replace("@HOME@", str(box.home))
        if isinstance(content, Link):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(text)
        else:
            box.write(place, text, 0o755 if text.startswith("#!") else 0o644)
    for name in ("tool", "node", "yarn", "cargo"):
        box.write(f"system/{name}", "#!/bin/sh\necho the system\\'s", 0o755)
    own = [os.path.normpath(box.home / each) for each in path.split(":")]
    box.env["PATH"] = ":".join([*own, str(box.project / "system"), SYSTEM_PATH])


@pytest.mark.parametrize("name", LAYOUTS)
def test_it_runs_what_the_hosts_shell_runs_and_shows_nothing_private(user_box, name):
    layout = LAYOUTS[name]
    install(user_box, layout.files, layout.path)
    env = {key: value.replace("@HOME@", str(user_box.home)) for key, value in layout.env.items()}
    native = user_box.native("sh", "-c", layout.command, env=env)
    assert (native.returncode, native.stderr) == (0, "") and "system" not in native.stdout
    for given in layout.given.split():
        result = user_box.run("sh", "-c", f"{layout.command}; ! grep -rl private {user_box.root}",
                              options=["--rm", "--with", given], env=env)
        assert (given, result.stdout, result.stderr) == (given, native.stdout, "")


@pytest.mark.parametrize("top", ["conda", "../project/env"])
def test_condas_records_lack_the_logins_of_their_channels(user_box, top):
    def record(url, files=1):
        return json.dumps({"files": ["a" * 1020] * files, "url": f"https://{url}/a.conda"}) + "\n"

    token = "/t/ab-" + "private1" * 4
    install(user_box, {
        f"{top}/bin/tool": "#!/bin/sh\n",
        f"{top}/conda-meta/a.json": record("me:private@a.test"),
        f"{top}/conda-meta/b.json": record(f"b.test{token}/team"),
        f"{top}/conda-meta/c.json": record("c.test/t/<TOKEN>", files=5000),
        f"{top}/conda-meta/d.json": record("me:private@d.test", files=5000),
        f"{top}/conda-meta/history": f"# cmd: conda install -c https://b.test{token} a\n",
    }, f"{top}/bin")
    records = os.path.normpath(user_box.home / top / "conda-meta")
    script = f"cat {records}/{{a,b,c,d}}.json; cat {records}/history >&2"
    result = user_box.run("bash", "-c", script, options=["--with", "tool"])
    assert "private" not in result.stdout + result.stderr
    assert "# cmd: conda install -c https://b.test a\n" in result.stderr
    assert [json.loads(line)["url"] for line in result.stdout.splitlines()] == [
        f"https://{url}/a.conda" for url in ("a.test", "b.test/team", "c.test/t/<TOKEN>")]


def test_a_compiled_program_gets_the_libraries_of_its_run_path(user_box):
    install(user_box, {"a/a.c": "int a(void) { return 7; }", "a/notes": PRIVATE,
                       "b/b.c": "int a(void); int b(void) { return a(); }",
                       "bin/tool.c": "int b(void); int main(void) { return b(); }"}, "bin")
    built = user_box.native("sh", "-ec", """
        cd ~/a; cc -shared -o liba.so.1 a.c; ln -s liba.so.1 liba.so
        cd ~/b; cc -shared -fPIC -o libb.so b.c -L../a -la -Wl,-rpath,$HOME/a
        cd ~/bin; cc -o tool tool.c -L../b -lb '-Wl,--disable-new-dtags,-rpath,/no:$ORIGIN/../b'""")
    assert built.returncode == 0, built.stderr
    assert user_box.output("sh", "-c", "tool; echo $?; cd; echo */*", options=["--with", "tool"]) \
        == "7\na/liba.so a/liba.so.1 b/libb.so bin/tool\n"


def follow_advice(box, *command, options=()):
    """Adds each option that a line names, until there is no line. Returns the output and those."""
    options = list(options)
    while "show it with" in (result := box.run(*command, options=["--rm", *options])).stderr:
        advice = result.stderr.splitlines()
        option, value = next(line for line in advice if "show it with" in line).split()[-2:]
        assert value not in options, result.stderr
        options += [option, value]
    return result.stdout, options


@pytest.mark.parametrize("name, advice", [
    ("npm in .local", "tool"), ("homebrew", "tool"), ("fnm", "node"), ("rustup", "rust")])
def test_one_hint_is_enough(user_box, name, advice):
    install(user_box, LAYOUTS[name].files, LAYOUTS[name].path)
    assert follow_advice(user_box, LAYOUTS[name].command)[1] == ["--with", advice]


def test_a_projects_link_is_not_followed_and_the_line_says_what_to_name(user_box):
    install(user_box, {**runtime("python-3", "python3", "mine"), "current": Link("python-3"),
                       "../project/.venv/bin/python3": Link("@HOME@/current/bin/python3")},
            "../project/.venv/bin")
    result = user_box.run("sh", "-c", "ls -A ~", options=["--rm", "-q", "--with", "python,auto"])
    assert result.stdout == "" and "a link in the project" in one_line(result, 0)
    assert follow_advice(user_box, "python3", options=["--with", "python"]) == \
        ("mine\n", ["--with", "python", "--with", f"{user_box.home}/current/bin/python3"])


@pytest.mark.parametrize("target", [".", "part", "submodule"])
def test_a_project_chooses_nothing_that_is_shown_or_run(user_box, target):
    ran = user_box.root / "ran"
    install(user_box, {
        **runtime("other", "other", "private"), "notes": PRIVATE, "../project/.git/HEAD": "",
        "../project/part/a": "", "../project/.python-version": Link("@HOME@/notes"), **PYENV,
        "../project/bin/tool": f'#!@HOME@/other/bin/other\ntouch {ran}\nexec other "$@"',
        "../project/bin/node": Link("@HOME@/other/bin/other"),
        "../project/submodule/.git": "gitdir: ../.git/modules/submodule\n",
        "../project/lib": Link("@HOME@/other/lib"),
    }, "../project/bin:.pyenv/shims")
    result = user_box.run("sh", "-c", f"ls -A ~; grep -rlx private {user_box.root}",
                          options=["-C", target, "--with", "tool,node,python,auto"])
    assert result.stdout == ".pyenv\n" and not ran.exists()


@pytest.mark.parametrize("line", [f"export GH={TOKEN}", "export SERVICE_API_KEY=hunter2hunter2"])
def test_a_wrapper_with_a_key_in_it_has_to_be_named(user_box, line):
    install(user_box, {"bin/tool": f'#!/bin/sh\n{line}\nexec ~/other/bin/other "$@"',
                       **runtime("other", "other", "mine")}, "bin")
    result = user_box.run("tool", options=["--rm", "--with", "tool"])
    assert "credential" in one_line(result, 0)
    assert follow_advice(user_box, "tool", options=["--with", "tool"]) == \
        ("mine\n", ["--with", "tool", "--allow-read", f"{user_box.home}/bin/tool"])


def test_auto_says_when_the_systems_program_stands_in(user_box):
    install(user_box, {".config/bin/mine": "#!/bin/sh", "bin/tool": Link("../.config/bin/mine"),
                       "bin/alone": Link("../.config/bin/mine")}, "bin")
    result = user_box.run("sh", "-c", "tool", options=["--rm", "--with", "auto"])
    assert f"leaves {user_box.home}/bin/tool hidden" in one_line(result, 0)


def test_the_data_of_all_programs_is_no_part_of_a_prefix(user_box):
    install(user_box, {".local": Link("disk/local"), "disk/local/share/a/auth.json": PRIVATE,
                       "disk/local/bin/tool": "#!/bin/sh", "disk/local/include/a.h": ""},
            ".local/bin")
    assert user_box.output("ls", user_box.home / ".local/", options=["--with", "tool"]) == "bin\n"


def test_a_hidden_interpreter_is_mentioned_when_the_systems_stands_in(user_box):
    install(user_box, {**NODE, "../project/script": "#!/usr/bin/env node\n"}, "node/bin")
    assert follow_advice(user_box, "./script") == ("my node\n", ["--with", "node"])


def test_programs_that_start_each_other_are_followed_once(user_box):
    doubling = "A=/a\n" + "A=$A$A\n" * 100
    install(user_box, {"bin/tool": f'#!/bin/sh\necho mine; exit\n{doubling}exec again "$@" "${{',
                       "bin/again": '#!/bin/sh\nexec tool "$@"\nexec `$( "$@'}, "bin")
    assert user_box.output("tool", options=["--with", "tool"]) == "mine\n"


def test_a_program_can_be_named_by_its_path(user_box):
    install(user_box, runtime("my tools", "other", "mine"), "absent")
    program = user_box.home / "my tools/bin/other"
    for value in (program, "go, ~/my tools/bin/other"):
        assert user_box.output(program, options=["--with", value]) == "mine\n"


@pytest.mark.parametrize("value, expected", [
    ("absent-tool", "neither a preset nor in PATH; install it"), ("/usr", "--allow-read"),
    ("bin/tool", "is a relative path")])
def test_a_value_that_is_no_program_is_refused(user_box, value, expected):
    assert expected in one_line(user_box.run("true", options=["--with", value]), 125)


def test_a_program_comes_before_those_of_an_image(user_box):
    install(user_box, {"bin/ls": "#!/bin/sh\necho mine", "bin/cat": "#!/bin/sh\nexit 1"}, "bin")
    options = ["--image", images.layout(user_box).path, "--with", "ls"]
    assert user_box.output("sh", "-c", "ls | cat", options=options) == "mine\n"


def test_why_names_the_program_that_shows_a_file(user_box):
    install(user_box, NODE | {"bin/tool": "#!/usr/bin/env node"}, "bin:node/bin")
    answer = user_box.cordon("why", "--with", "go,tool", "read", user_box.home / "node/lib/says")
    assert answer.stdout.endswith("is shown by --with tool\n")
