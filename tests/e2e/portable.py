"""Makes an archive of work that test_architectures.py reviews on another architecture.

    CORDON_BUILD=BUILD python3 tests/e2e/portable.py ARCHIVE

It has a project, a state directory and, in kept/, a pack, an audit log and a report, with what this
machine said about them. tests/fixtures/made-on-MACHINE.tar.gz are such archives.
"""

import json
import shutil
import sys

import harness
from reviewing import GIT_IDENTITY, host, succeeded
from stored import fixed_box

NAME = ("--name", "work")
# Only some architectures have `poll`, and the sandbox and the pack both remember the profile.
PROFILE = ("--syscalls", "strict,poll,waitid")
FIRST = """echo more >>committed; git commit -qam second; mv dir moved; rm removed
    printf '\\0\\377\\200' >binary; echo 1 >$'caf\\xc3\\xa9'; ln binary twin; ln -s binary link
    chmod 755 script; touch -d '2001-02-03 04:05:06.789' binary; cat .env || true"""
SECOND = "sed -i s/one/ONE/ edited; echo staged >staged; git add staged; uname -m >machine"
LOOK = r"""date -r binary +%s.%N
    find . -name .git -prune -o -type d -printf '%p %m\n' -o -printf '%p %y %m %n %s %l\n' |
        LC_ALL=C sort
    od -c binary; cat edited moved/inner machine; git log --format=%s; git status --short"""


def describe(box: harness.Box) -> dict[str, str]:
    """What must read the same on every machine."""
    questions = {"patch": ("diff", "work"), "names": ("diff", "work", "--name-status"),
                 "audit": ("audit", "show", "--json", box.root / "kept/audit.jsonl")}
    return {key: succeeded(box.cordon(*words)).stdout for key, words in questions.items()}


def make(box: harness.Box) -> None:
    kept = box.root / "kept"
    kept.mkdir()
    for name in ("committed", "removed", "script", "dir/inner"):
        box.write(name, f"{name}\n")
    box.write("edited", "one\n2\n3\n4\nfive\n")
    host(box, f"git init -qb main --template=; printf '{GIT_IDENTITY}' >>.git/config;"
              "git add -A; git commit -qm first; mkdir .git/info; echo .env >.git/info/exclude")
    box.write(".env", "KEY=withheld\n")
    box.sh(FIRST, options=[*NAME, "--audit", kept / "audit.jsonl", "--report", kept / "report"],
           env={"CORDON_TEST_FREEZE": "1"})
    succeeded(box.cordon("checkpoint", "work", "first"))
    box.sh(SECOND, options=[*NAME, *PROFILE])
    packed = succeeded(box.cordon("pack", "work", "-o", kept / "work.pack", "--json")).stdout
    said = {**describe(box), "digest": json.loads(packed)["digest"],
            "look": box.sh(LOOK, options=["--from", "work", "--rm"])}
    (kept / "said.json").write_text(json.dumps(said))


def main(archive: str) -> None:
    installed = harness.install_build()
    with fixed_box(installed) as box:
        make(box)
        host(box, "tar --owner=0 --group=0 --exclude=reserve -H posix -czf ../made "
                  "-C .. project state kept")
        shutil.copyfile(box.root / "made", archive)
    harness.remove_tree(installed)


if __name__ == "__main__":
    main(*sys.argv[1:])
