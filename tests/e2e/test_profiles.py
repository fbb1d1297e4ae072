"""--syscalls: which calls reach the kernel. test_filter.c checks the count against the filter."""

import json
import re
import shutil

import pytest

import harness
import mcp_client
from architecture import CALL_NUMBERS

STRICT = ("--rm", "--syscalls", "strict")
STRICT_LIMIT = 53
WAITID = ("python3", "-c", "import os; os.fork() and os.waitid(os.P_ALL, 0, os.WEXITED)")

C_SOURCE = """
#include <pthread.h>
#include <stdio.h>
static void *greet(void *name) { printf("hello %s\\n", (char *)name); return NULL; }
int main(void) { pthread_t t; pthread_create(&t, NULL, greet, "c"); return pthread_join(t, NULL); }
"""

PYTHON_SOURCE = """
import asyncio, concurrent.futures as futures, shutil, socket, sqlite3, subprocess, threading

def square(n):
    return int(subprocess.check_output(["expr", str(n), "*", str(n)], timeout=60))

async def echo():
    child = await asyncio.create_subprocess_shell("cat", stdin=-1, stdout=-1)
    return (await child.communicate(b"async"))[0]

with futures.ProcessPoolExecutor(2) as pool:
    print(sum(pool.map(square, range(1, 4))))
with futures.ThreadPoolExecutor(3) as pool:
    print(sum(pool.map(square, range(1, 4))))
server = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=lambda: server.accept()[0].sendall(b"tcp")).start()
print(socket.create_connection(server.getsockname(), 60).recv(3), asyncio.run(echo()))
sleeper = subprocess.Popen(["sleep", "600"])
sleeper.terminate()
shutil.copy(__file__, "copy.py")
sqlite3.connect("db").executescript("pragma journal_mode = wal; create table t (x)")
print(sleeper.wait(), open("copy.py").read() == open(__file__).read())
"""

NODE_SOURCE = """
const fs = require("fs"), http = require("http"), {once} = require("events");
const {execFileSync} = require("child_process"), {Worker} = require("worker_threads");
const server = http.createServer((_, reply) => reply.end("http"));
server.listen(0, "127.0.0.1", async () => {
  const request = http.get({host: "127.0.0.1", port: server.address().port, agent: false});
  const [reply] = await once(request, "response");
  const [body] = await once(reply, "data");
  const code = "require('worker_threads').parentPort.postMessage('worker')";
  const [word] = await once(new Worker(code, {eval: true}), "message");
  await new Promise(done => setTimeout(done, 5));
  await fs.promises.copyFile(__filename, "copy.js");
  console.log(`${body} ${word} ${execFileSync("cmp", [__filename, "copy.js"]).length}`);
  server.close();
});
"""

GO_SOURCE = """
package main

import ("fmt"; "io"; "net"; "os"; "os/exec"; "runtime"; "time")

func main() {
    go func() { for {} }() // only a signal can stop it for the collector
    time.Sleep(5 * time.Millisecond)
    runtime.GC()
    listener, _ := net.Listen("tcp", "127.0.0.1:0")
    go func() {
        connection, _ := listener.Accept()
        file, _ := os.Open("word")
        io.Copy(connection, file)
        connection.Close()
    }()
    connection, _ := net.Dial("tcp", listener.Addr().String())
    word, _ := io.ReadAll(connection)
    output, err := exec.Command("echo", string(word)).Output()
    fmt.Print(err, " ", string(output))
}
"""


def require(program):
    if not shutil.which(program, path=harness.SYSTEM_PATH):
        pytest.skip(f"{program} is not installed")


def names(box, profile):
    result = box.cordon("syscalls", "--names", "--syscalls", profile)
    assert (result.returncode, result.stderr) == (0, "")
    return set(result.stdout.split())


def test_a_c_build_runs(box):
    box.write("hello.c", C_SOURCE)
    box.write("Makefile", "hello: hello.o\nstatic: hello.o\n\t$(CC) -static -o $@ $^\n")
    script = "make -s -j2 hello static && ./hello && ./static"
    assert box.sh(script, options=STRICT) == "hello c\n" * 2


def test_python_runs_with_threads_and_subprocesses(user_box):
    user_box.write("main.py", PYTHON_SOURCE)
    output = user_box.output("python3", "main.py", options=STRICT)
    assert output == "14\n14\nb'tcp' b'async'\n-15 True\n"


def test_node_runs(user_box):
    require("node")
    user_box.write("main.js", NODE_SOURCE)
    assert user_box.output("node", "main.js", options=STRICT) == "http worker 0\n"


def test_a_go_program_runs(user_box):
    require("go")
    user_box.write("main.go", GO_SOURCE)
    user_box.write("word", "go")
    built = user_box.native("go", "build", "main.go", env={"CGO_ENABLED": "0"})
    assert built.returncode == 0, built.stderr
    assert user_box.output("./main", options=STRICT) == "<nil> go\n"


@pytest.mark.parametrize("suite", ["substitutes", "fifos", "watches", "udp"])
def test_other_means_give_the_answers_of_linux(user_box, suite):
    result = user_box.run(user_box.install("compat"), "run", suite, options=(*STRICT, "-q"))
    lines = result.stderr.splitlines()
    assert lines and [line for line in lines if not re.fullmatch(r"=== \w+ 0", line)] == []


def test_the_listing_counts_the_continued_calls(user_box):
    calls = json.loads(user_box.cordon("syscalls", "--syscalls", "strict", "--json").stdout)
    reaching = {it["name"] for it in calls if it["action"] == "pass" or it["continued"]}
    assert reaching == names(user_box, "strict") and len(reaching) <= STRICT_LIMIT
    assert names(user_box, "minimal") < reaching < names(user_box, "default")
    assert f"\n{len(reaching)} can reach" in user_box.cordon("syscalls", "--syscalls=strict").stdout


def test_the_manual_lists_the_profile(user_box):
    page = (harness.REPOSITORY / "docs/profiles.md").read_text()
    section = page.split("## What `strict` has")[1].split("\n## ")[0]
    rows = [set(re.findall(r"`(\w+)`", row.split("|")[2])) for row in section.splitlines()
            if row.startswith("| ") and "`" in row.split("|")[2]]
    assert rows[0] == names(user_box, "minimal")
    assert rows[0] | rows[1] == names(user_box, "strict")
    assert set().union(*rows) == names(user_box, "default")


def calls_in(pattern, *globs):
    paths = [path for glob in globs for path in harness.REPOSITORY.glob(glob)]
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


def test_the_calls_of_cordons_own_code_in_the_sandbox_are_in_the_profiles(user_box):
    dropped = names(user_box, "default") - names(user_box, "minimal")
    injected = calls_in(r"request_inject\([^;]*?SYS_(\w+)", "supervisor/*/*.c", "syscalls/*/*.c")
    assert injected and not injected & dropped
    emulations = ("emulation.c", "id_filter.c", "splice.c", "substitutes.c", "transfer.c")
    files = [f"loader/{path.name}" for path in harness.REPOSITORY.glob("loader/*.[ch]")
             if path.name not in emulations]
    assert calls_in(r"_call\(\s*SYS_(\w+)", *files) & dropped == {"fstat", "gettid"}
    # It asks this only of a socket, and `minimal` is not for programs that use those.
    assert calls_in(r"_call\(\s*SYS_(\w+)", "loader/transfer.c") & dropped == {"getsockopt"}


@pytest.mark.parametrize("profile, is_mapped", [
    ("strict", True), ("strict,!fstat", False), ("strict,!gettid", False)])
def test_the_cache_works_or_is_off(user_box, profile, is_mapped):
    script = ("import os; print(all(os.stat('/usr').st_ino for _ in range(50)),"
              " 'cordon-answers' in open('/proc/self/maps').read())")
    output = user_box.output("python3", "-c", script, options=("--rm", "--syscalls", profile))
    assert output == f"True {is_mapped}\n"


@pytest.mark.parametrize("text", [
    "strict\nwaitid\ntee\n",
    "\ufeff# ours\r\nstrict\r\n\r\n  waitid  # for Go\r\ntee",
    "strict\rwaitid\rtee\r",
    "strict, waitid,tee,\ttee, read,\n",
    '["strict", "waitid", "tee"]',
    "- strict\n- SYS_waitid\n- Tee(2)\u00a0\n",
    "strict waitid tee openat clone3\n",
    "!mlock\nstrict waitid tee mlock\n",
])
def test_a_file_reads_as_people_type_it(user_box, text):
    user_box.write("my calls", text)
    assert names(user_box, "my calls") == names(user_box, "strict") | {"waitid", "tee"}


def test_the_listed_names_are_a_profile(user_box):
    user_box.write("calls", "\n".join(names(user_box, "strict")))
    assert user_box.sh("echo a | cat", options=("--rm", "--syscalls", "calls")) == "a\n"


@pytest.mark.parametrize("text, complaint", [
    ("strict\r\n\r\nwaitdi\r\n", "calls:3: unknown system call 'waitdi'; did you mean 'waitid'?"),
    ("strict\nmount\n", "calls:2: cordon always refuses 'mount', and a profile can only narrow"),
    ("strict\n// note\n", "calls:2: unknown system call '//'"),
    ("strict\n247\n", "calls:2: '247' is no name"),
    ("default\n-tee\n", "calls:2: '-tee' is no system call; to leave it out, write '!tee'"),
    ("default\n! tee\n", "calls:2: '!' lacks a name"),
    ("default !read", "calls:1: cordon itself needs 'read'"),
    ("default !openat", "calls:1: cordon answers 'openat' itself"),
    ('{"defaultAction": 1}', "calls:1: this looks like a seccomp profile in JSON"),
    ("strict\n".encode("utf-16"), "calls:1: this is not plain text; if it is UTF-16"),
    ("read\nwrite\n", "calls: the list lacks calls that cordon itself needs"),
    ("", "add the word 'minimal'"),
])
def test_a_bad_file_starts_nothing(user_box, text, complaint):
    user_box.write("calls", text)
    result = user_box.run("echo", "ran", options=("--syscalls", "calls"))
    assert complaint in harness.one_line(result, 125)
    assert not result.stdout and not harness.sandboxes(user_box)


@pytest.mark.parametrize("value, complaint", [
    ("stict", "did you mean 'strict'?"),
    ("/tmp", "cannot read --syscalls '/tmp': Is a directory"),
    ("/dev/zero", "File too large"),
    ("strict,wiatid", "--syscalls: unknown system call 'wiatid'"),
])
def test_a_bad_value_starts_nothing(user_box, value, complaint):
    assert complaint in harness.one_line(user_box.run("true", options=("--syscalls", value)), 125)


def test_a_refusal_has_a_remedy_that_works_and_leaves_evidence(user_box):
    report, audit = user_box.root / "report", user_box.root / "audit"
    failed = user_box.run(*WAITID, options=(*STRICT, "--report", report, "--audit", audit))
    remedy = re.search(r"cordon: python3 called waitid, .* with (--syscalls \S+)\n", failed.stderr)
    assert failed.returncode == 1 and remedy, failed.stderr
    assert json.loads(report.read_text())["syscalls"] == {
        "profile": "strict", "count": len(names(user_box, "strict")), "refused": ["waitid"],
        "remedy": "strict,waitid"}
    events = [json.loads(line) for line in audit.read_text().splitlines()]
    assert events[0]["policy"]["syscalls"] == "strict"
    assert [it["call"] for it in events if it["event"] == "refusal"] == ["waitid"]
    assert user_box.run(*WAITID, options=("--rm", *remedy[1].split())).returncode == 0


def test_the_remedy_names_the_file_and_a_success_needs_none(user_box):
    user_box.write("calls", "strict\n")
    options = ("--rm", "--syscalls", "calls")
    assert "allow waitid in calls\n" in user_box.run(*WAITID, options=options).stderr
    quiet = user_box.run("sh", "-c", '"$@" 2>/dev/null; true', "sh", *WAITID, options=options)
    assert (quiet.returncode, quiet.stderr) == (0, "")


def test_a_policy_names_a_file_beside_itself(user_box):
    user_box.write("rules/calls", "strict\n")
    user_box.write("rules/policy.yaml", "syscalls: calls\n")
    result = user_box.run(*WAITID, options=("--rm", "--policy", "rules/policy.yaml"))
    assert "rules/calls\n" in result.stderr


def test_a_named_sandbox_remembers_the_calls_and_not_the_file(user_box):
    calls = user_box.write(user_box.root / "calls", "strict\n")
    user_box.sh("touch made", options=("--name", "box", "--syscalls", calls))
    calls.write_text("default\n")
    assert user_box.run(*WAITID, options=("--name", "box")).returncode == 1
    user_box.output(*WAITID, options=("--name", "box", "--syscalls", "default"))
    user_box.output(*WAITID, options=("--name", "box"))


def test_exec_has_the_profile_and_the_remedy(user_box):
    assert user_box.cordon("run", "--detach", "--name", "box", *STRICT).returncode == 0
    try:
        assert user_box.cordon("exec", "box", "--", "sh", "-c", "echo a | cat").stdout == "a\n"
        failed = user_box.cordon("exec", "box", "--", *WAITID)
        assert failed.returncode == 1 and "--syscalls strict,waitid" in failed.stderr
    finally:
        user_box.cordon("stop", "box")


@pytest.mark.parametrize("profile", ["strict", "strict,getuid,geteuid", "default,!getuid"])
def test_a_faked_root_can_change_its_ids(user_box, profile):
    options = ("--rm", "--root", "--syscalls", profile)
    assert user_box.sh("id -u; setpriv --reuid 5 id -u", options=options) == "0\n5\n"


def test_mcp_has_the_profile_and_the_remedy(user_box):
    with mcp_client.connected(user_box, *STRICT) as client:
        client.call("write_file", path="main.py", content=WAITID[2])
        assert WAITID[2] in "".join(client.call("read_file", path="main.py"))
        command = {"command": "python3 main.py"}
        reply = client.ask("tools/call", name="run_command", arguments=command)
        assert "--syscalls strict,waitid" in json.dumps(reply)


def test_a_trace_shows_the_call_that_the_program_made(user_box):
    script = "import os, select; select.poll().poll(1); os.getppid(); os.waitid(0, 0, 4)"
    lines = user_box.cordon("trace", *STRICT, "--", "python3", "-c", script).stderr
    assert re.search(r" poll\(\w+, 0, 1\) = 0 \[served\]\n", lines) and "ppoll" not in lines
    assert re.search(r" getppid\(\) = \d+ \[served\]\n", lines)
    assert re.search(r" waitid\(.*ENOSYS.* \[refused\]\n", lines)


def learn(box, *words):
    policy = box.root / "policy.yaml"
    given = ("--policy", policy, "--force") if policy.exists() else ()
    result = box.cordon("learn", "-o", policy, "--narrow-syscalls", *given, "--", *words)
    assert result.returncode == 0, result.stderr
    return re.search(r"^syscalls: (\S+)", policy.read_text(), re.MULTILINE)[1]


def test_learn_widens_for_a_failure_and_then_narrows(user_box):
    assert learn(user_box, *WAITID) == "strict,waitid"
    learnt = learn(user_box, *WAITID)
    assert {"waitid"} < names(user_box, learnt) < names(user_box, "strict,waitid")
    assert "sendto" not in names(user_box, learnt)
    user_box.output(*WAITID, options=("--rm", "--policy", user_box.root / "policy.yaml"))


def test_learn_keeps_the_call_that_another_is_made_of(user_box):
    number = CALL_NUMBERS["nanosleep"]
    command = ("perl", "-e", f"syscall({number}, $_ = pack('qq', 0, 1), 0) == 0 or die")
    learnt = learn(user_box, *command)
    assert "clock_nanosleep" in learnt.split(",") and "nanosleep" not in learnt.split(",")
    user_box.output(*command, options=("--rm", "--syscalls", learnt))
