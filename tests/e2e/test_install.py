"""`make install` and `make uninstall`. tests/package has the .deb and the fresh clone."""

import json
import re
import subprocess

from harness import walk
from installing import make, options_by_command


def files(top):
    return {path for path in walk(top) if path.is_symlink() or not path.is_dir()}


def test_a_staged_tree_works_wherever_it_is_moved(user_box):
    make("install", f"DESTDIR={user_box.root}/st age", "PREFIX=/opt/cordon")
    prefix = (user_box.root / "st age/opt/cordon").rename(user_box.root / "moved")
    assert files(user_box.root / "st age") == set()
    assert {path.stat().st_mode & 0o7777 for path in walk(prefix)} == {0o644, 0o755}
    user_box.binary = prefix / "bin/cordon"
    user_box.sh("echo new >file", options=["--policy", user_box.write("policy", "timeout: 1h")])
    assert "+new" in user_box.cordon("diff").stdout
    assert "home: codex" in user_box.cordon("policy", "--agent", "codex").stdout
    schema = prefix / "share/doc/cordon/docs/schemas/policy.schema.json"
    assert "timeout" in json.loads(schema.read_text())["properties"]


def test_the_installed_manual_has_all_that_it_links_to(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    targets = [page.parent / path for page in tmp_path.rglob("*.md")
               for path in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert targets and [path for path in targets if not path.exists()] == []


def test_uninstall_removes_all_of_its_own_and_no_more(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    others = {tmp_path / "bin/other", tmp_path / "share/man/man1/cordon-other.1"}
    for path in others:
        path.touch()
    make("uninstall", f"PREFIX={tmp_path}")
    assert files(tmp_path) == others


def test_the_man_pages_are_sound_and_have_every_option(tmp_path):
    def output(*command):
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return re.sub(".\b", "", result.stdout)

    make("install", f"PREFIX={tmp_path}")
    pages = tmp_path / "share/man/man1"
    assert output("mandoc", "-Tlint", "-Wwarning", *pages.iterdir()) == ""
    overview = output("man", "--warnings", "-M", pages.parent, "cordon")
    assert "--allow-http" in output("man", "--warnings", "-M", pages.parent, "cordon", "run")
    for command, options in options_by_command().items():
        assert f"cordon-{command}(1)" in overview
        page = output("mandoc", "-Tascii", pages / f"cordon-{command}.1").partition("\nOPTIONS")[2]
        assert set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", page, re.MULTILINE)) == options
