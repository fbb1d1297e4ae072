"""`cordon allow` gives a running sandbox what the same option would have given it at the start."""

import json
import os
import re
import socket

import pytest

import images
from harness import HANG_GUARD, one_line, read_line
from lab import Server, greet, read_all
from live import detached, inside, shell
from origin import TOKEN
from test_broker import events

pytest_plugins = ["lab", "origin"]

# Every name below a directory, with what can be read there.
SURVEY = "find {0} -printf '%p %y %l\\n' | sort; grep -rs . {0} | sort"


def allow(box, *words, **keywords):
    result = box.cordon("allow", "work", *words, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def refusal(box, *words):
    return one_line(box.cordon("allow", "work", *words), 125)


def make_library(box, top):
    box.write(top / "sub/plain", "plain\n")
    box.write(top / "tool", "#!/bin/sh\necho ran\n", 0o755)
    box.write(top / ".env", "KEY=hidden\n")
    box.write(top / "sub/vars", "KEY=hidden\n")
    (top / "sub/.env").symlink_to("vars")
    box.write(top / ".npmrc", "fund=false\n_authToken=hidden\n")
    box.write(top / "sub/notes.private", "hidden\n")
    box.write(top.parent / "beside", "hidden\n")


@pytest.mark.parametrize("place, options", [("library", []), ("home/.lib/x", ["--home", "mine"])])
def test_a_directory_is_shown_as_it_would_be_from_the_start(box, place, options):
    top, link = box.root / place, box.root / "link"
    make_library(box, top)
    link.symlink_to(top)
    (box.project / ".env").symlink_to(box.write(top / "linked", "KEY=hidden\n"))
    box.write("readme", "read before the grant\n")
    options = [*options, "--deny-read", "*.private"]
    script = f"{SURVEY.format(f'{top} {link}')}; cat {top.parent}/beside; {link}/tool"
    expected = box.run("bash", "-c", f"{{ {script}; }} 2>&1",
                       options=["--rm", "-q", *options, "--allow-read", link]).stdout
    assert "plain:plain" in expected and "ran" in expected and "hidden" not in expected
    with detached(box, "--name", "work", *options), shell(box) as run:
        assert "plain" not in run(f"cat readme .env; {script}")
        allow(box, "--allow-read", "../link")
        assert run(script) == expected
        assert run(f"echo more >>{top}/sub/plain; cat {top}/sub/plain") == "plain\nmore\n"
    assert (top / "sub/plain").read_text() == "plain\n"
    assert not list(box.state.glob("homes/**/plain"))


@pytest.mark.parametrize("options", [[], ["--home", "mine"]], ids=["empty", "home"])
def test_a_directory_around_the_target_is_shown_to_a_shell_inside_it(user_box, options):
    box = user_box
    box.project = box.home / "src/apps/project"
    box.write("file", "old\n")
    make_library(box, box.home / "src/apps/library")
    with detached(box, "--name", "work", *options), shell(box) as run:
        assert run("echo new >file; cd ..; ls") == "project\n"
        allow(box, "--allow-read", box.home / "src")
        assert run("ls").split() == ["beside", "library", "project"]
        assert run("cat library/sub/plain project/file") == "plain\nnew\n"
        assert "Permission denied" in run("cat library/.env")
        run("echo new >project/other; echo changed >library/sub/plain")
    assert "library/sub/plain" in box.cordon("diff", "work").stdout
    box.native(box.binary, "apply", "work").check_returncode()
    assert [(box.project / name).read_text() for name in ("file", "other")] == ["new\n"] * 2


def test_a_directory_of_the_hosts_covers_an_images(user_box):
    box = user_box
    image = images.layout(box, images.tar(*images.host_programs("bash", "ls"),
                                          images.entry("usr/include/own"))).path
    with detached(box, "--name", "work", "--image", image), shell(box) as run:
        assert run("cd /usr/include; ls") == "own\n"
        allow(box, "--allow-read", "/usr/include")
        assert run("ls").split() == sorted(os.listdir("/usr/include"))


def test_only_the_file_that_is_named_stops_being_withheld(user_box):
    box, log = user_box, user_box.root / "audit"
    for name in ".env", "a/.env", "b/.env", "c/.env":
        box.write(name, f"KEY={name}\n")
    options = ["--audit", log, "--deny-read", "c/.env"]
    with detached(box, "--name", "work", *options), shell(box) as run:
        assert run("grep -rs KEY .; mv a gone; mv b a") == ""
        allow(box, "--allow-read", ".env", "--allow-read", "b")
        assert "changes of its own" in refusal(box, "--allow-read", "a/.env")
        assert "--deny-read c/.env forbids" in refusal(box, "--allow-read", "c/.env")
        assert run("grep -rs KEY .") == "./.env:KEY=.env\n"
    assert [(it["option"], it["rule"]) for it in events(log, "allow")] == [
        ("allow-read", str(box.project / ".env"))]


def test_what_only_a_start_can_show_is_refused_and_changes_nothing(user_box):
    box = user_box
    box.write(box.home / ".tool/config", "host's\n")
    with detached(box, "--name", "work", "--home", "mine"):
        inside(box, "mkdir ~/.tool; echo own >~/.tool/config")
        for path, words in [(box.home / ".tool", "changes of its own"), (box.home, "has its own"),
                            ("/", "has its own"), (box.state, "state directory"),
                            ("/proc/self", "its own /proc"), ("missing", "No such file")]:
            assert words in refusal(box, "--allow-read", path)
        assert inside(box, "cat ~/.tool/config") == "own\n"
    assert box.sh("cat ~/.tool/config", options=["--home", "mine"]) == "own\n"


def test_the_state_directory_stays_hidden_inside_a_path_that_is_shown(user_box):
    box = user_box
    box.write("../one/file", "one\n")
    with detached(box, "--name", "work"):
        allow(box, "--allow-read", "../one", "--allow-read", box.root)
        assert inside(box, "ls ..; cat ../one/file; ls -A ~") == "home\none\nproject\none\n"


def test_a_request_is_added_to_the_brokers_rules(user_box, origin):
    box = user_box
    box.env["TOKEN"] = TOKEN
    get = 'curl -so /dev/null -w "%{http_code} " -H "Authorization: Bearer $TOKEN" $URL/v{2,3}/a'
    options = [*origin.options("GET /v1/*"), "--allow-net", "*.open.test"]
    with detached(box, "--name", "work", *options):
        assert inside(box, get).count("403") == 2
        allow(box, "--allow-http", f"GET api.test:{origin.port}/v2/*")
        assert re.findall(r"\b\d{3} ", inside(box, get)) == ["200 ", "403 "]
        for host in "a.open.test", "*.test":
            assert "would forbid the others" in refusal(box, "--allow-http", f"GET {host}/")
    assert origin.tokens() == ["Bearer " + TOKEN]


def test_a_request_needs_a_broker_from_the_start(user_box):
    with detached(user_box, "--name", "work"):
        assert "start it again" in refusal(user_box, "--allow-http", "GET api.test/")


# Tells each client which port it has reached.
PORTS = """
import select, socket
listeners = [socket.create_server(("127.0.0.1", port)) for port in (3000, 3001)]
print("ready", flush=True)
while listener := select.select(listeners, [], [])[0][0]:
    with listener.accept()[0] as client:
        client.sendall(b"%d" % listener.getsockname()[1])
"""


def reached(port):
    with socket.create_connection(("127.0.0.1", int(port)), HANG_GUARD) as client:
        return int(read_all(client))


def test_ports_are_published_later_and_outlast_a_new_egress_process(user_box):
    box = user_box
    with box.start("run", "--name", "work", "python3", "-Sc", PORTS) as process, \
            Server(greet) as server:
        assert read_line(process.stdout) == "ready"
        pairs = json.loads(allow(box, "--json", "--publish", "0:3000-3001"))["published"]
        assert {it["port"]: reached(it["host_port"]) for it in pairs} == {3000: 3000, 3001: 3001}
        assert "already in use" in refusal(box, "--publish", f"{server.port}:3000")
        allow(box, "--allow-net", f"localhost:{server.port}")
        later = re.match(r"localhost:(\d+) ", allow(box, "--publish", "0:3001"))[1]
        assert [reached(pairs[0]["host_port"]), reached(later)] == [3000, 3001]
        assert "more than 128" in refusal(box, "--publish", "0:1-126")


def test_a_run_takes_a_range_and_a_free_port(user_box, lab):
    options = ["--publish", "8000-8001:3000-3001", "--publish", "0:3001"]
    with user_box.start("run", *options, "python3", "-Sc", PORTS) as process:
        free = re.fullmatch(r"cordon: localhost:(\d+) leads to port 3001 in the sandbox",
                            read_line(process.stderr))[1]
        assert read_line(process.stdout) == "ready"
        assert [reached(port) for port in (8000, 8001, free)] == [3000, 3001, 3001]


@pytest.mark.parametrize("value", ["1-2:3", "0:0", "2-1:2-1", "0-1:1-2", "*:*", "0:1-129", "1:2:3"])
def test_a_bad_range_is_refused(user_box, value):
    result = user_box.run("true", options=["--publish", value])
    assert f"--publish '{value}' " in one_line(result, 125)
