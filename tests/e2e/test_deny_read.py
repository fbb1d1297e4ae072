"""--deny-read."""

import pytest

from harness import one_line

FILES = ("a.pem", "src/b.PEM", "src/main.c", "keys/deep/c", "src/keys/d", "app/[id].js")


def deny(*patterns):
    return [word for pattern in patterns for word in ("--deny-read", pattern)]


def unreadable(box, paths, options):
    script = 'for path; do test -f "$path" || exit; cat "$path" &>/dev/null || echo "$path"; done'
    return box.output("bash", "-c", script, "bash", *paths, options=options).splitlines()


@pytest.mark.parametrize("pattern, expected", [
    ("*.pem", ["a.pem", "src/b.PEM"]),
    ("./*.pem", ["a.pem"]),
    ("keys", ["keys/deep/c", "src/keys/d"]),
    ("keys/", ["keys/deep/c", "src/keys/d"]),
    ("src/keys", ["src/keys/d"]),
    ("src/**/d", ["src/keys/d"]),
    ("{project}/k*/deep", ["keys/deep/c"]),
    ("~/way/src/*.c", ["src/main.c"]),
    ("app/[id].js", ["app/[id].js"]),
    ("alias", ["src/main.c"]),
    (".", list(FILES)),
    ("project", []),
])
def test_what_a_pattern_covers(user_box, pattern, expected):
    for name in FILES:
        user_box.write(name)
    (user_box.home / "way").symlink_to(user_box.project)
    (user_box.project / "alias").symlink_to("src/main.c")
    assert unreadable(user_box, FILES, deny(pattern.format(project=user_box.project))) == expected


def test_only_an_absolute_pattern_reaches_system_files(user_box):
    user_box.write("passwd")
    assert unreadable(user_box, ["passwd", "/etc/passwd"], deny("passwd")) == ["passwd"]
    assert unreadable(user_box, ["passwd", "/etc/passwd"], deny("/etc/pass*")) == ["/etc/passwd"]


@pytest.mark.parametrize("pattern", [".ssh", "~/.ssh", "id_*"])
@pytest.mark.parametrize("shown", [".ssh/id_rsa", "."])
def test_it_beats_allow_read(user_box, pattern, shown):
    key = str(user_box.write(user_box.home / ".ssh/id_rsa"))
    options = ["--allow-read", user_box.home / shown, *deny(pattern)]
    assert unreadable(user_box, [key], options) == [key]


def test_it_holds_after_renames_and_links_and_in_the_cache(box):
    for name in ("keys/a", "keys/b", "keys/c"):
        box.write(name, "SECRET")
    result = box.run("bash", "-c", """
        for i in {1..50}; do test -r keys/a && echo readable; done
        ls keys; mv keys/a moved; ln keys/b linked; ln -s keys/b pointed; mv keys open
        chmod 777 moved open/c
        for path in moved linked pointed open/b open/c; do cat $path; echo more >>$path; done
        echo own >mine.key; cat mine.key
    """, options=["--rm", *deny("keys/*", "*.key")])
    assert result.stdout == "a\nb\nc\nown\n"
    assert f"tried to read '{box.project}/keys/c'" in result.stderr
    assert "--allow-read" not in result.stderr


def assert_review_withholds(box):
    shown = box.cordon("diff", "kept")
    assert shown.returncode == 0 and "SECRET" not in shown.stdout and "visible" in shown.stdout
    box.cordon("export", "kept", "**", box.root / "out")
    assert [path.name for path in (box.root / "out").rglob("*") if path.is_file()] == ["plain"]


def test_diff_and_export_withhold_what_was_moved_or_removed(user_box):
    for name in ("keys/a", "gone/deep/b.key", "still.key"):
        user_box.write(name, "SECRET\n")
    user_box.sh("mv keys dist; rm -r gone; echo visible >plain",
                options=["--name", "kept", *deny("keys", "*.key")])
    assert_review_withholds(user_box)


def test_it_covers_what_an_earlier_run_copied(user_box):
    for name in ("appended.key", "edited.key", "moved.key"):
        user_box.write(name, "SECRET\n")
    user_box.sh("echo 1 >>appended.key; sed -i s/$/2/ edited.key; echo 3 >>moved.key; "
                "mv moved.key moved; echo visible >plain", options=["--name", "kept"])
    names = ["appended.key", "edited.key", "moved"]
    assert unreadable(user_box, [*names, "plain"], ["--name", "kept", *deny("*.key")]) == names
    assert_review_withholds(user_box)
    assert user_box.output("cat", *names, options=["--name", "kept", "--forget"]) == \
        "SECRET\n1\nSECRET2\nSECRET\n3\n"


def test_a_withheld_copy_can_still_be_applied(user_box):
    path = user_box.write("a.key", "old\n")
    user_box.sh("echo new >>a.key", options=["--name", "kept"])
    user_box.sh("true", options=["--name", "kept", *deny("*.key")])
    assert user_box.cordon("apply", "kept").returncode == 1
    applied = user_box.native(user_box.binary, "apply", "kept", "--allow-risky", "a.key")
    assert (applied.returncode, path.read_text()) == (0, "old\nnew\n")


@pytest.mark.parametrize("options, expected", [
    (["--no-target", *deny("a/b")], "relative to the target"),
    (deny("*/../a"), "would match nothing"),
    (deny("*.{pem,key}"), "not expanded"),
    (deny("!public.pem"), "cannot make an exception"),
    (deny("/only-in-the-project/*"), "write ./only-in-the-project/*"),
])
def test_a_pattern_that_cannot_work_is_refused(user_box, options, expected):
    user_box.write("only-in-the-project/a")
    assert expected in one_line(user_box.run("true", options=options), 125)


@pytest.mark.parametrize("pattern", ["*.pem,*.key", "*.pem, *.key", "*.pem *.key",
                                     "*.pem\r\n*.key\n",
                                     "'*.pem';'*.key'", "a.pem b.key"])
def test_one_value_may_list_several_patterns(user_box, pattern):
    names = ["a.pem", "b.key", "c"]
    for name in names:
        user_box.write(name)
    assert unreadable(user_box, names, deny(pattern)) == ["a.pem", "b.key"]


def test_a_name_may_have_blanks_and_commas(user_box):
    names = ["my notes", "a,b", "notes"]
    for name in names:
        user_box.write(name)
    assert unreadable(user_box, names, deny("my notes", "a,b")) == ["my notes", "a,b"]


def test_a_named_sandbox_remembers_its_rules(user_box):
    names = ["a", "b", "c"]
    for name in names:
        user_box.write(name)
    kept = ["--name", "kept"]
    user_box.sh("true", options=[*kept, *deny("a"), "--deny-exec", "id", "--deny-net", "bad.test"])
    assert unreadable(user_box, names, [*kept, *deny("b")]) == ["a", "b"]
    assert unreadable(user_box, names, kept) == ["a", "b"]
    assert user_box.run("id", options=kept).returncode == 126
    assert "--deny-net" in user_box.cordon("why", *kept, "--allow-net", "*.test", "net",
                                           "bad.test:443").stdout
    assert unreadable(user_box, names, [*kept, "--allow-read", "a"]) == ["b"]
    assert unreadable(user_box, names, [*kept, "--forget"]) == []
    assert user_box.run("id", options=kept).returncode == 0


@pytest.mark.parametrize("pattern", ["data/**", "data/*.txt", "d*/link.txt", "data/*/far"])
def test_a_pattern_finds_the_links_without_looking_up_each_file(user_box, pattern):
    for number in range(500):
        user_box.write(f"data/{number}.txt")
    user_box.write("other/far", "SECRET")
    (user_box.project / "data/link.txt").symlink_to("../other/far")
    (user_box.project / "data/way").symlink_to("../other")
    log = user_box.root / "calls"
    result = user_box.native("strace", "-o", log, "-e", "trace=%file", user_box.binary,
                             "run", "--rm", *deny(pattern), "--", "cat", "other/far")
    assert result.stdout == "" and "Permission denied" in result.stderr
    assert "far" in log.read_text()
    assert "499.txt" not in log.read_text()
