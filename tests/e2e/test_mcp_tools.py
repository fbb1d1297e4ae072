"""The tools of `cordon mcp`."""

import json
import os

import pytest

import harness
import images
from live import SERVER
from mcp_client import connected, tool_call


def without_notes(result):
    return [line for line in result[0].splitlines() if not line.startswith("[")]


def test_an_agents_day(box):
    box.write(".env", "secret")
    with connected(box) as client:
        client.call("write_file", path="new dir/page", content="é \\ $HOME\n")
        client.call("run_command", command=SERVER)
        assert client.call("run_command", command="curl -s localhost:8000/new%20dir/page") == [
            "é \\ $HOME\n[exit status 0]"]
        assert client.call("read_file", path="new dir/page") == ["é \\ $HOME\n"]
        assert "+é" in client.call("diff")[0]
        (refusal,) = client.call("read_file", fails=True, path=".env")
        assert "mcp-files tried to read" in refusal and "--allow-read" in refusal
        assert json.loads(client.call("denials")[0])[0]["object"] == f"{box.project}/.env"
        client.call("run_command", command="mv .env moved")
        assert "secret" not in client.call("diff")[0]
    assert "review with 'cordon diff" in client.errors


def test_the_tools_and_their_hints(user_box):
    with connected(user_box, "--rm") as client:
        looking = {name for name, tool in client.tools.items()
                   if tool["annotations"]["readOnlyHint"]}
    assert looking == {"read_file", "list_files", "search_files", "command_output",
                       "list_commands", "diff", "denials"}
    assert set(client.tools) - looking == {"run_command", "write_file", "edit_file",
                                           "start_command", "stop_command", "checkpoint",
                                           "rollback"}


def test_results_are_bounded_and_time_out(user_box):
    user_box.write("long", "a" + "é" * 20000)
    with connected(user_box, "--rm") as client:
        (text,) = client.call("run_command", command=r"printf '\033\377\0'; seq 1000000")
        assert text.startswith(r"\x1b\xff\x001") and "bytes left out" in text and len(text) < 70000
        assert "[exit status 124]" in client.call("run_command", fails=True, command="sleep 600",
                                                  timeout_seconds=1)[0]
        first, note = client.call("read_file", path="long")
        assert note == "[the file goes on at offset 32767]"
        assert first + client.call("read_file", path="long", offset=32767)[0] == "a" + "é" * 20000
        assert "not text" in client.call("read_file", path="/dev/zero")[1]
        assert "directory" in client.call("read_file", fails=True, path=".")[0]
        client.sh("mkfifo fifo; seq 100000 >numbers")
        assert client.call("read_file", path="fifo") == [""]
        assert "not a regular" in client.call("edit_file", fails=True, path="fifo",
                                              old_string="a", new_string="b")[0]
        assert client.call("read_file", path="numbers", line=50000, lines=2) == [
            "50000\n50001\n", "[the file goes on at offset 288900]"]
        assert "only 100000 lines" in client.call("read_file", fails=True, path="numbers",
                                                  line=200000)[0]
        found = client.fields("search_files", pattern=".", path="numbers")
        assert 100 < len(found["matches"]) < 2000 and "more than fits" in found["notes"][0]
    assert harness.sandboxes(user_box) == []


def test_file_tools_reach_no_more_than_a_command(user_box):
    outside = user_box.write(user_box.root / "outside/file", "hidden")
    user_box.write(".env", "A=hidden")
    os.symlink(outside, user_box.project / "link")
    with connected(user_box, "--rm") as client:
        for path in (str(outside), "link", ".env"):
            client.call("read_file", fails=True, path=path)
            client.call("edit_file", fails=True, path=path, old_string="hidden", new_string="x")
        assert client.fields("search_files", pattern="hidden", path=str(user_box.root)) == {
            "matches": [], "notes": [f"{user_box.project}/.env: Permission denied"]}
    assert outside.read_text() == "hidden"


def test_file_tools_need_no_program_of_the_sandbox(user_box):
    made = images.Layout(user_box.root / "image")
    layer = images.tar(*images.host_programs("echo"))
    manifest = {"config": made.blob(images.configuration([layer])), "layers": [made.blob(layer)]}
    made.tag(made.blob(json.dumps(manifest).encode()))
    for options in (["--image", made.path], ["--allow-exec", "/bin/echo", "--max-output", "1K"]):
        with connected(user_box, "--rm", *options) as client:
            client.call("run_command", fails=True, command=":")
            client.call("write_file", path="a/b", content="one\n" * 1000 + "two")
            client.call("edit_file", path="a/b", old_string="two", new_string="three")
            assert client.call("read_file", path="a/b") == ["one\n" * 1000 + "three"]
            assert client.call("list_files", depth=2) == ["a/\na/b\n"]
            assert client.call("search_files", pattern="thr") == ["a/b:1001:three\n"]
            assert client.fields("run_command", command="echo", arguments=["$a", "b"])[
                "stdout"] == "$a b\n"


def test_an_edit_changes_exactly_what_it_names(user_box):
    def edited(before, old, new, **more):
        client.call("write_file", path="file", content=before)
        client.call("edit_file", path="file", old_string=old, new_string=new, **more)
        return client.call("read_file", path="file")[0]

    def refusal(old):
        return client.call("edit_file", fails=True, path="file", old_string=old, new_string="")[0]

    user_box.write("script", b"\xff\0 old\n", mode=0o755)
    os.symlink("script", user_box.project / "link")
    with connected(user_box, "--rm") as client:
        assert edited("a long line\nb", "long line\n", "") == "a b"
        assert edited("aaaaa", "aa", "$&\\1aa", replace_all=True) == "$&\\1aa$&\\1aaa"
        assert edited("\ufeffa\r\nb\r\nc\r\n", "a\nb", "x\ny") == "\ufeffx\r\ny\r\nc\r\n"
        assert edited("a\r\nb\r\n", "b", "x\ny") == "a\r\nx\r\ny\r\n"
        assert edited("a\r\nb\nc\n", "a\nb", "x\ny") == "x\r\ny\nc\n"
        assert edited("aaa\nb\nb\nc", "c", "d") == "aaa\nb\nb\nd"
        assert "lines 2 and 3" in refusal("b") and "more than once" in refusal("aa")
        assert "not in it" in refusal("z") and "empty" in refusal("")
        assert client.sh("cat file") == "aaa\nb\nb\nd"
        assert client.fields("edit_file", path="link", old_string="old", new_string="newer") == {
            "replacements": 1, "line": 1}
        assert client.sh("test -L link && test -x script && cat script") == "\\xff\\x00 newer\n"


def test_a_full_disk_leaves_the_file_as_it_was(user_box):
    with connected(user_box, "--rm", "--disk", "2M") as client:
        client.call("write_file", path="file", content="kept")
        large = "x" * (3 << 20)
        assert "No space" in client.call("write_file", fails=True, path="file", content=large)[0]
        assert "No space" in client.call("edit_file", fails=True, path="file", old_string="kept",
                                         new_string=large)[0]
        assert client.call("read_file", path="file") == ["kept"]


def test_concurrent_edits_lose_nothing(user_box):
    user_box.write("file", "".join(f"<{n}>" for n in range(30)) + "." * 30000)
    os.symlink("file", user_box.project / "link")
    with connected(user_box, "--rm") as client:
        client.post(*(tool_call(n, "edit_file", path=("file", "link")[n % 2], old_string=f"<{n}>",
                                new_string=f"[{n}{n}]") for n in range(30)),
                    tool_call("read", "read_file", path="file"),
                    *(tool_call(f"diff{n}", "diff", names_only=True) for n in range(3)),
                    tool_call("after", "write_file", path="file", content=""))
        results = {id: reply["result"] for id, reply in client.replies(35).items()}
    assert not any(result["isError"] for result in results.values()), results
    assert results["read"]["content"][0]["text"] == "".join(
        f"[{n}{n}]" for n in range(30)) + "." * 30000


def test_an_edit_keeps_what_a_command_appends_meanwhile(user_box):
    user_box.write("log", "head\n" + "." * 200000 + "\n")
    with connected(user_box, "--rm") as client:
        id = client.fields("start_command", command=(
            "exec 3>>log; echo up; n=0; until test -e /tmp/stop || test $n = 100000; do "
            "n=$((n + 1)); echo $n >&3; done; echo $n"))["id"]
        client.call("command_output", id=id, wait_for="up")
        for _ in range(10):
            client.call("edit_file", path="log", old_string="head", new_string="head+")
        client.sh(": >/tmp/stop")
        count = int(client.fields("command_output", id=id, wait_seconds=600)["stdout"])
        assert client.sh(f"head -1 log; seq {count} >all; tail -n +3 log | cmp - all") == (
            "head++++++++++\n")


@pytest.mark.parametrize("opening, new, is_made", [
    (">>", "h", False), (">>", "header", True), ("<>", "h", False), ("<>", "header", False),
    ("<", "h", True)])
def test_an_edit_is_refused_if_an_open_writer_could_lose_by_it(user_box, opening, new, is_made):
    user_box.write("log", "head\n")
    edit = {"path": "log", "old_string": "head", "new_string": new}
    with connected(user_box, "--rm") as client:
        id = client.fields("start_command", command=f"exec 3{opening}log; echo up; sleep 600")["id"]
        client.call("command_output", id=id, wait_for="up")
        if not is_made:
            assert "has it open for writing" in client.call("edit_file", fails=True, **edit)[0]
            assert client.sh("cat log") == "head\n"
            client.call("stop_command", id=id)
        client.call("edit_file", **edit)
        assert client.sh("cat log") == f"{new}\n"


def test_an_edit_that_shortens_loses_no_append_in_silence(user_box):
    """Each append comes about when the edit has found the file quiet."""
    user_box.write("log", "head" + "+" * 40 + "\n" + "." * 200000 + "\n")
    with connected(user_box, "--rm") as client:
        id = client.fields("start_command", command=(
            "n=0; until test -e /tmp/stop; do n=$((n + 1)); echo $n >>log; "
            "sleep $((97 + n % 12))e-3; done; echo $n"))["id"]
        client.post(*(tool_call(n, "edit_file", path="log", old_string="head+", new_string="head")
                      for n in range(30)))
        results = [reply["result"] for reply in client.replies(30).values()]
        errors = [result["content"][0]["text"] for result in results if result["isError"]]
        refused = sum("stop that command" in error for error in errors)
        doubted = sum("may be lost" in error for error in errors)
        client.sh(": >/tmp/stop")
        count = int(client.fields("command_output", id=id, wait_seconds=600)["stdout"])
        head, *numbers = client.sh("sed 2d log").split()
    assert refused + doubted == len(errors) and head == "head" + "+" * (10 + refused)
    assert len({str(n + 1) for n in range(count)} - set(numbers)) <= doubted


def test_the_hosts_edit_is_not_lost_to_a_file_tool(user_box):
    for name in ("written", "edited"):
        user_box.write(name, "one\n")
    with connected(user_box, "--name", "work") as client:
        for name in ("written", "edited"):
            client.call("read_file", path=name)
            user_box.write(name, "one\nthe host's\n")
        user_box.expect_project_as_it_is()
        client.call("write_file", path="written", content="two\n")
        client.call("edit_file", path="edited", old_string="one", new_string="two")
        assert client.call("read_file", path="edited") == ["two\nthe host's\n"]
    refused = user_box.cordon("apply", "work")
    assert refused.returncode == 1 and "written" in refused.stderr
    assert "edited" not in refused.stderr


def test_listing_and_finding(user_box):
    def listed(**arguments):
        return without_notes(client.call("list_files", **arguments))

    user_box.write(".gitignore", "\ufeffbuild/\r\n*.log  \r\n# a.c\r\n!keep.log\r\n/top.h\r\n")
    user_box.write("src/.gitignore", "!b.log\n")
    for name in ("a.c", "top.h", "keep.log", "build/x.c", "src/b.c", "src/b.log", "src/c.log",
                 "src/top.h", "src/deep/c.c", "odd/a\nb\033"):
        user_box.write(name, "12345")
    os.symlink(".", user_box.project / "loop")
    with connected(user_box, "--rm") as client:
        assert listed() == [".gitignore", "a.c", "build/ (ignored)", "keep.log", "loop -> .",
                            "odd/", "src/", "top.h"]
        assert listed(glob="*.{c,h}") == ["a.c", "src/b.c", "src/deep/c.c", "src/top.h"]
        assert listed(glob="./src/*.c") == listed(glob="*.c", path="src/", depth=1) == ["src/b.c"]
        assert listed(glob="**/*.log") == ["keep.log", "src/b.log"]
        assert listed(glob="*.log", path="src") == ["src/b.log"]
        assert listed(glob="x.c", include_ignored=True) == listed(path="build") == ["build/x.c"]
        assert len(listed(path="odd")) == 1 and "\033" not in listed(path="odd")[0]
        assert client.fields("list_files", path="a.c")["entries"] == [
            {"path": "a.c", "type": "file", "size": 5}]
        assert "No such file" in client.call("list_files", fails=True, path="missing")[0]
        assert "alternatives" in client.call("list_files", fails=True, glob="{a,b}" * 100)[0]


def test_a_glob_is_read_as_in_gitignore(user_box):
    def found(glob, **arguments):
        names = without_notes(client.call("search_files", pattern="x", names_only=True, glob=glob,
                                          **arguments))
        entries = client.fields("list_files", glob=glob, **arguments)["entries"]
        assert names == [entry["path"] for entry in entries if entry["type"] == "file"]
        return names

    inner = ["src/a.ts", "src/lib/b.js", "src/lib/c.ts"]
    for name in ("top.js", *inner):
        user_box.write(name, "x")
    with connected(user_box, "--rm") as client:
        assert found("src") == found("src/") == found("/src") == found("!top.js") == inner
        assert found("!*.ts") == ["src/lib/b.js", "top.js"]
        assert found("!src/") == found("!*.{ts,c}", path="top.js") == ["top.js"]
        assert found("src/**/*.ts", path="src") == ["src/a.ts", "src/lib/c.ts"]
        for glob in ("lib/*.ts", "*/*.ts", "src/lib/*.ts", f"{user_box.project}/src/lib/*.ts"):
            assert found(glob, path="src") == ["src/lib/c.ts"]
        assert "matches nothing" in client.fields("list_files", glob="lib/*.ts")["notes"][0]


def test_an_ignore_rule_keeps_only_an_escaped_space(user_box):
    user_box.write(".gitignore", "a\\ \nb\\\\ \n")
    for name in ("a", "a ", "b\\"):
        user_box.write(name, "needle")
    with connected(user_box, "--rm") as client:
        result = client.call("search_files", pattern="needle", names_only=True)
        assert without_notes(result) == ["a"]


def test_each_file_is_tracked_by_its_own_repository(user_box):
    def found(path):
        return without_notes(client.call("search_files", pattern="x", path=path, names_only=True))

    user_box.write(".gitignore", "*.log\n")
    for name in ("a", "inner/a", "inner/b", "later/deep/a", "later/deep/b"):
        user_box.write(f"{name}.log", "x")
    with connected(user_box, "--rm") as client:
        client.sh("git init && git add -f a.log later/deep/a.log && "
                  "cd inner && git init && git add b.log")
        assert found(".") == ["a.log", "inner/b.log", "later/deep/a.log"]
        assert found("later/deep") == ["later/deep/a.log"]


def test_what_is_ignored_is_not_passed_over_in_silence(user_box):
    user_box.write(".gitignore", "build/\n*.log\n")
    for name in (".git/config", "a.log", "build/tracked.js", "src/a.js"):
        user_box.write(name, "needle")
    with connected(user_box, "--rm") as client:
        (note,) = client.fields("search_files", pattern="needle")["notes"]
        assert ": a.log, build/; set include_ignored" in note
        assert ": build/; set" in client.fields("list_files", glob="*.js")["notes"][0]
        assert client.fields("list_files", glob="src/*.js")["notes"] == []
        assert client.fields("list_files")["notes"] == []
        assert client.call("search_files", pattern="needle", glob="tracked.js",
                           include_ignored=True) == ["build/tracked.js:1:needle\n"]


@pytest.mark.parametrize("hashing, version", [("sha1", 2), ("sha1", 4), ("sha256", 2)])
def test_a_tracked_file_is_never_ignored(user_box, hashing, version):
    tracked = ["a.log", f"build/{'long' * 40}/a.js", "build/tracked.js"]
    user_box.write(".gitignore", "build/\n*.log\n")
    for name in (*tracked, "b.log", "build/other.js"):
        user_box.write(name, "needle")
    with connected(user_box, "--rm") as client:
        client.sh(f"git init --object-format={hashing} && git add -f {' '.join(tracked[1:])} && "
                  f"git add -fN a.log && git update-index --index-version {version}")
        result = client.call("search_files", pattern="needle", names_only=True)
        assert without_notes(result) == tracked and ": b.log, build/other.js; set" in result[0]
        client.sh("truncate -s 100 .git/index")
        assert ": a.log, b.log, build/; set" in client.call("search_files", pattern="needle")[0]


@pytest.mark.parametrize("options", [[], ["-e", "HOME=/tmp"]])
def test_a_tilde_is_the_guests_home(user_box, options):
    with connected(user_box, "--rm", *options) as client:
        home = client.sh("printf %s ~")
        client.call("write_file", path="~/d/tool", content="#!/bin/sh\necho old\n")
        client.call("edit_file", path="~/d/tool", old_string="old", new_string="$PWD")
        assert client.call("read_file", path="~/d/tool") == [client.sh("cat ~/d/tool")]
        assert client.call("list_files", path="~", glob="~/d/*") == [f"{home}/d/tool\n"]
        assert "/d/tool:2:" in client.call("search_files", path="~/d", pattern="PWD")[0]
        client.sh("chmod +x ~/d/tool")
        command = {"command": "~/d/tool", "arguments": [], "directory": "~"}
        assert client.fields("run_command", **command)["stdout"] == f"{home}\n"
        job = client.fields("start_command", **command)["id"]
        assert client.fields("command_output", id=job, wait_seconds=55)["stdout"] == f"{home}\n"
        for path in ("./~", "~lock"):
            client.call("write_file", path=path, content="")
        assert client.sh("LC_ALL=C ls -p") == "~\n~lock\n"


def test_searching(user_box):
    def found(pattern, **arguments):
        return client.call("search_files", pattern=pattern, **arguments)[0].splitlines()

    user_box.write("binary", b"\0value(1)")
    user_box.write("a.py", "\ufeffÉté\r\n\tvalue(12)\r\n3\r\n4\r\n5\r\n6\r\nvalue(x)")
    user_box.write("b/latin", b"\xe9 value(3) \033[2J\n")
    user_box.write("b/wide", "é" * 5000 + "needle" + "é" * 5000)
    with connected(user_box, "--rm") as client:
        assert found(r"value\(\d+\)") == ["a.py:2:\tvalue(12)", r"b/latin:1:\xe9 value(3) \x1b[2J"]
        assert found("^été$", ignore_case=True) == ["a.py:1:Été"]
        assert found("value(", literal=True, names_only=True) == ["a.py", "b/latin"]
        assert found("value|4", glob="*.py", context=1) == [
            "a.py-1-Été", "a.py:2:\tvalue(12)", "a.py-3-3", "a.py:4:4", "a.py-5-5", "a.py-6-6",
            "a.py:7:value(x)"]
        assert found("needle") == [f"b/wide:1:...{'é' * 50}needle{'é' * 147}..."]
        assert found("absent") == ["no matches"]
        assert "binary files" in found("value", path="binary")[1]
        assert "set literal" in client.call("search_files", fails=True, pattern="value(")[0]
        client.sh("head -c 5000000 /dev/zero | tr '\\0' a >huge")
        assert "longer than 4 MiB" in found("b", path="huge")[1]


def test_a_background_command_gives_each_piece_of_output_once(user_box):
    with connected(user_box, "--rm") as client:
        client.sh("mkfifo /tmp/hold; mkdir sub")
        id = client.fields("start_command", directory="sub", input="input", command=(
            r"cat; printf ' ready\303'; cat /tmp/hold; printf '\251'; "
            "basename $PWD >&2; exit 3"))["id"]
        assert client.fields("command_output", id=id, wait_for="ready") == {
            "running": True, "stdout": "input ready", "stderr": ""}
        assert client.call("command_output", id=id) == ["[still running]"]
        assert client.fields("list_commands")["commands"][0]["id"] == id
        client.sh(": >/tmp/hold")
        assert client.fields("command_output", id=id, wait_seconds=600) == {
            "running": False, "exit_status": 3, "stdout": "é", "stderr": "sub\n"}
        assert client.call("stop_command", id=id) == ["[exit status 3]"]
        assert "list_commands" in client.call("command_output", fails=True, id="other")[0]
        assert "No such file" in client.call("start_command", fails=True, command="missing",
                                             arguments=[])[0]
        assert "directory" in client.call("start_command", fails=True, command=":",
                                          directory="missing")[0]
        assert len(client.fields("list_commands")["commands"]) == 1


def test_stopping_a_command_ends_what_it_started(user_box):
    with connected(user_box, "--rm") as client:
        for command in ("(trap '' TERM; echo up; exec sleep 600) & wait", "sleep 600 & echo up",
                        "echo up; yes"):
            id = client.fields("start_command", command=f"exec 9>/tmp/l; flock 9; {command}")["id"]
            client.call("command_output", id=id, wait_for="up")
            stopped = client.fields("stop_command", id=id)
            assert not stopped["running"] and len(stopped["stdout"]) < 70000
            client.sh("flock -n /tmp/l true")


def test_background_commands_are_capped(user_box):
    def start(command, **more):
        return client.result("start_command", more.get("fails", False), {"command": command})

    with connected(user_box, "--rm", "--max-output", "1M") as client:
        loud = start("exec yes")["structuredContent"]["id"]
        ended = client.fields("command_output", id=loud, wait_seconds=600)
        assert ended["exit_status"] == 137 and "--max-output" in ended["failure"]
        for _ in range(32):
            start("exec sleep 600")
        assert "stop one" in start(":", fails=True)["content"][0]["text"]
        client.call("command_output", fails=True, id=loud)
