#!/usr/bin/env bash
# Builds a wheel, installs it in a virtual environment, runs it and removes it.
set -euo pipefail

mkdir source
cat >source/pyproject.toml <<'END'
[project]
name = "greeter"
version = "1.0"
scripts = { greet = "greeter:main" }
END
echo 'def main(): print("hello from a wheel")' >source/greeter.py

python3 -m pip wheel --quiet --no-index --no-build-isolation ./source
python3 -m venv env
env/bin/pip install --quiet --no-index greeter-1.0-*.whl
env/bin/greet
env/bin/pip uninstall --quiet --yes greeter
ls env/bin
