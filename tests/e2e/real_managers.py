"""--with, in homes that the real package managers have filled. `make test-managers` runs this.

Only conda-forge and the npm registry are used. So where a manager would download Node.js or Python
from its makers, conda-forge's is put in that place.
"""

import os
import shutil
import subprocess
import zipfile

import pytest

import harness

CACHES = harness.BUILD / "tests/managers"
SECRET = "real-managers-secret"
# What the installers need in order to reach the registries from this machine.
PASSED = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy")
OFFLINE = {"MISE_OFFLINE": "1", "UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "DO_NOT_TRACK": "1",
           "PIP_DISABLE_PIP_VERSION_CHECK": "1", "YARN_ENABLE_TELEMETRY": "0"}
FUNCTIONS = """
conda_forge() { "$MICROMAMBA" create -qy --override-channels -c conda-forge -p "$@"; }
unpack() { conda_forge "$@"; rm -r "$1/conda-meta"; }
standalone() { conda_forge ~/new "$1"; install -D {~/new,~/.local}/bin/"$1"; rm -r ~/new; }
from_npm() { npm install -g --prefix ~/.npm-global --allow-scripts="${1%@*}" "$1"; }
"""


@pytest.fixture
def home(installed):
    if not shutil.which("micromamba") or not shutil.which("npm", path=harness.SYSTEM_PATH):
        pytest.skip("needs micromamba, and npm in a system directory")
    box = harness.Box(harness.Identity("self", os.geteuid(), os.getegid()), installed)
    box.env |= OFFLINE
    box.write(box.home / ".npmrc", f"//registry.invalid/:_authToken={SECRET}\n")
    yield box
    box.remove()


def prepare(box, script):
    """Runs it on the host. The variables that it exports are then those of the operator's shell."""
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    temporary = {name: os.environ[name] for name in PASSED if name in os.environ} | {
        "MICROMAMBA": shutil.which("micromamba"), "CONDA_PKGS_DIRS": CACHES / "conda",
        "MAMBA_ROOT_PREFIX": CACHES / "mamba", "npm_config_cache": CACHES / "npm",
        "npm_config_registry": registry, "COREPACK_NPM_REGISTRY": registry.rstrip("/"),
        "YARN_NPM_REGISTRY_SERVER": registry, "REGISTRY": registry}
    result = box.native("bash", "-ec", f"{FUNCTIONS}{{ {script}\n}} >&2; env -0", env=temporary,
                        timeout=900)
    assert result.returncode == 0, result.stderr
    variables = dict(each.split("=", 1) for each in result.stdout.split("\0")[:-1])
    box.env = {name: value for name, value in variables.items() if name not in temporary}


def check(box, given, script, expected):
    """With each of these values of --with, the script does what it does on the host."""
    native = box.native("bash", "-ec", script)
    assert native.returncode == 0 and expected in native.stdout, native
    for value in given.split():
        options = ["--rm", "--with", value, *(f"--env={name}" for name in OFFLINE)]
        result = box.run("bash", "-ec", script, options=options)
        assert (value, result.returncode, result.stdout) == (value, 0, native.stdout), result.stderr
        assert "cordon:" not in result.stderr
        search = box.run("grep", "-rlIs", SECRET, box.home, options=options)
        assert (value, search.stdout) == (value, "")


def write_wheel(box):
    files = {"greet.py": "import sys\ndef main(): print('greetings', sys.version, sys.prefix)\n",
             "greet-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
             "greet-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
             "greet-1.dist-info/entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
             "greet-1.dist-info/RECORD": ""}
    with zipfile.ZipFile(box.home / "greet-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


NODE = "node -p process.execPath"
GLOBAL_INSTALLS = {
    "npm": "from_npm cowsay",
    "pnpm 10": "from_npm pnpm@10; export PNPM_HOME=~/.local/share/pnpm; PATH=$PNPM_HOME:$PATH\n"
               "pnpm add -g cowsay",
    "pnpm 12": "from_npm pnpm@12; export XDG_DATA_HOME=~/data; PATH=~/data/pnpm/bin:$PATH\n"
               "pnpm add -g cowsay",
    "bun": "from_npm bun; PATH=~/.bun/bin:$PATH; bun add -g cowsay",
    "yarn 1": "from_npm yarn@1; PATH=~/.yarn/bin:$PATH; echo disable-self-update-check true "
              ">~/.yarnrc; yarn global add --prefix ~/.yarn --registry $REGISTRY cowsay",
}


@pytest.mark.parametrize("manager", GLOBAL_INSTALLS)
def test_a_global_package(home, manager):
    prepare(home, "PATH=~/.npm-global/bin:$PATH; " + GLOBAL_INSTALLS[manager])
    check(home, "cowsay node auto", "cowsay moo", "< moo >")
    check(home, f"{manager.split()[0]} node", f"{manager.split()[0]} --version", ".")


def test_corepack_and_yarn_4(home):
    prepare(home, """
        export XDG_CACHE_HOME=~/cache; PATH=~/.npm-global/bin:$PATH; from_npm corepack
        echo '{"packageManager": "yarn@4.9.1"}' >package.json; yarn add is-number""")
    check(home, "node", "yarn --version; yarn node -p 'require(`is-number`)(1)'; yarn >&2", "4.9.1")


def test_fnm(home):
    prepare(home, """
        standalone fnm; PATH=~/.local/bin:$PATH; export XDG_RUNTIME_DIR=~/../run; mkdir ~/../run
        unpack ~/.local/share/fnm/node-versions/v24.0.0/installation nodejs=24
        fnm default 24; eval "$(fnm env --shell bash)"; npm install -g cowsay""")
    check(home, "node auto", f"{NODE}; npm --version; cowsay moo", "fnm/node-versions")
    check(home, "cowsay", f"{NODE}; cowsay moo", "fnm/node-versions")


@pytest.mark.parametrize("start", ["mise activate bash --shims", "mise env -s bash"])
def test_mise(home, start):
    home.write(home.home / "config/mise/config.toml",
               f'[env]\nKEY = "{SECRET}"\n[tools]\nnode = {{ version = "24", '
               f'install_env = {{ NPM_TOKEN = "{SECRET}" }} }}\n')
    prepare(home, f"""
        standalone mise; PATH=~/.local/bin:$PATH
        export XDG_DATA_HOME=~/data XDG_CONFIG_HOME=~/config
        unpack ~/data/mise/installs/node/24.0.0 nodejs=24; unpack ~/other nodejs=22
        mise link node@22.0.0 ~/other; mise reshim; eval "$({start})" """)
    check(home, "node auto", f"{NODE}; npm --version", "installs/node/24")
    if "shims" in start:
        prepare(home, """printf '[env]\nA = "1"\n[tools]\nnode = "22"' >../mise.toml
                         printf '[env]\nB = "2"' >mise.toml; mise trust ..; mise trust""")
        check(home, "node npm auto", NODE, "other/bin/node")


def test_uv(home):
    write_wheel(home)
    prepare(home, """
        standalone uv; PATH=~/.local/bin:~/bin:$PATH; export XDG_DATA_HOME=~/data
        unpack ~/data/uv/python/cpython-3.13.0-linux-x86_64-gnu python=3.13
        uv tool install --python 3.13 ~/greet*.whl; uv venv --python 3.13""")
    check(home, "greet python auto", "greet", "uv/tools/greet")
    prepare(home, ". .venv/bin/activate")
    check(home, "python", "python --version; uv run python --version", "3.13")


@pytest.mark.parametrize("installer", [
    "unpack ~/python python=3.13 pip; PATH=$PATH:~/python/bin; python3.13 -m pip install --user",
    "conda_forge ~/pipx pipx; PIP_FIND_LINKS=$(realpath ~/pipx/lib/python3.??/ensurepip/_bundled) "
    "~/pipx/bin/pipx install"], ids=["pip --user", "pipx"])
def test_a_python_tool(home, installer):
    write_wheel(home)
    prepare(home, f"PATH=~/.local/bin:$PATH; {installer} ~/greet*.whl")
    check(home, "greet python auto", "greet", "greetings")


def test_a_conda_environment(home):
    prepare(home, f"""
        conda_forge ~/miniforge3 conda; conda_forge ~/miniforge3/envs/work python=3.13 git
        . ~/miniforge3/etc/profile.d/conda.sh; conda activate work
        conda env config vars set KEY={SECRET}; mkdir -p $CONDA_PREFIX/etc/conda/activate.d
        echo export OTHER={SECRET} >$CONDA_PREFIX/etc/conda/activate.d/env_vars.sh""")
    check(home, "python auto", "git --exec-path; git submodule -h; python -c 'import ssl'\n"
          "conda list; . ~/miniforge3/etc/profile.d/conda.sh; conda activate work", "envs/work")
