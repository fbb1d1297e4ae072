"""The README's examples run, and print what it shows. Every link in the docs leads somewhere."""

import re
import shutil
from pathlib import Path

from test_toolchains import need

TOP = Path(__file__).resolve().parents[2]
KEY = "key-0123456789abcdef"


def examples(page):
    """Each command of a `console` block, with the lines that it is shown to print."""
    for block in re.findall(r"```console\n(.*?)```", (TOP / page).read_text(), re.DOTALL):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = example.splitlines()
            yield command, shown


def test_the_examples(user_box):
    need("npm")
    box = user_box
    shutil.copytree(TOP / "examples/hello", box.project, dirs_exist_ok=True)
    box.write(".env", "SECRET=1\n")
    box.write("package.json", '{"name": "app", "version": "1.0.0"}')
    box.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
    box.write("agent", f'#!/bin/sh\ntest -n "$API_KEY" && test "$API_KEY" != {KEY}\n', 0o755)
    box.env.update(PATH=f"{box.binary.parent}:{box.env['PATH']}", API_KEY=KEY)
    for command, shown in examples("README.md"):
        result = box.native("sh", "-c", command)
        printed = (result.stdout + result.stderr).replace(str(box.project), "/src/app")
        assert (result.returncode != 0) == any("denied" in line for line in shown), printed
        printed = re.sub(r"\b[0-9a-f]{8}\b", "5f3a9c01", printed)
        # cat writes its complaint in pieces, and cordon's line may come between two of them.
        assert set(shown) <= {*printed.splitlines(), *re.findall("cordon: .*", printed)}
    assert (box.project / "package-lock.json").exists()
    assert not (box.project / "hello").exists()


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_links():
    broken = []
    for page in [*TOP.glob("*.md"), *TOP.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def sources_named_in(page):
    folders = "|".join(path.name for path in TOP.iterdir() if path.name != "build")
    return re.findall(rf"`((?:{folders})/[a-z_/.-]*)`", (TOP / page).read_text())


def test_the_sources_that_the_guides_name():
    for page in ("DESIGN.md", "CONTRIBUTING.md", "docs/auditing.md", "docs/testing.md"):
        named = sources_named_in(page)
        assert named and [path for path in named if not (TOP / path).exists()] == [], page


def test_the_auditors_guide_lists_the_whole_core():
    core = re.findall(r"^[a-z].*", (TOP / "tests/structure/core.txt").read_text(), re.MULTILINE)
    assert core and set(core) <= set(sources_named_in("docs/auditing.md"))
