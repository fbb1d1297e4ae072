"""Every remedy works: each test provokes a line, pastes its advice into a shell, and succeeds.

`@covers` names what a test provokes: the start of a wording in the sources, or `function()` for a
place that refuses something. The first test fails when the sources have one that nothing covers.
"""

import functools
import re
import shlex
import shutil
import subprocess

import pytest

import advice
from lab import GOOD, GOOD6, PROXY, Server, greet, read_head
from live import detached
from origin import TOKEN

pytest_plugins = ["lab", "origin"]

COVERED = set()

# Each of these offers nothing that could be followed.
NO_ADVICE = {
    "they only pass a denial on": [
        "denials_add()", "deny()", "egress_events_record()", "report_decision()"],
    "the operator's own rule forbids it": [
        "which --deny-exec", "which --deny-net", "which --deny-read", "cannot run %s: --deny-read",
        "from an earlier run of sandbox", "--secret does not give"],
    "no option allows it": [
        "allows_claim()", "consider()", "name_server_take_datagram()", "refuse_malformed()",
        "denied: %s tried to use a namespace", "record_denied_namespace()",
        "%s called %s, which cordon refuses",
        "refused more processes and threads", "refusing connections while",
        "its path is too long to tell"],
    "it asks the operator to look for a mistake": [
        "'%s': command not found in the image", "'%s': command not found; check",
        "'%s': not found; the command starts", "the TLS handshake did not finish",
        "the command of --secret-from", "--secret-from gave no value"],
    "it reports a fault, which other tests provoke": [
        "a newer cordon wrote it", "another run is writing it", "its last line is cut",
        "cannot write --report", "cordon-egress has ended", "cordon-egress is a part",
        "ended the sandbox, because programs", "a server had not read all",
        "--keep-programs lacks", "cordon-core was killed by", "that took over two minutes"],
    "only a /bin/sh for another processor causes it": ["; it must be an "],
    "it is no line": ["--detach", "HTTP/1.1 %u %s", "every --add-host finds room"],
    "test_screen.py follows it": ["cannot ask about %s from the background"],
    "test_agent_presets.py follows it": [
        "%s has HTTP rules, so its other requests", "%s; if it is an argument for"],
    "test_learn_from.py follows it": ["; only --audit FILE records"],
    "test_kubernetes.py follows it": ["the target belongs to another user"],
    "it only ends a line": ["; further ones go unsaid"],
    "test_full_disk.py follows it": ["%s, because the host's disk is nearly full"],
    "test_core_files.py follows it": ["%s (process %d) crashed with"],
    "test_apt.py follows it": ["%s failed; if it needs root", " --allow-net @apt"],
    "test_branching.py follows it": ["no changes, but sandbox %s is kept for its checkpoints"],
    "tests/web follows it": ["denied: %s needs namespaces"],
    "it is the name of a directory": [" (in %s, a temporary place"],
}


def matches(claim, kinds):
    return [claim] if claim in kinds else [kind for kind in kinds if kind.startswith(claim)]


def test_every_kind_of_line_has_a_case():
    kinds = advice.wordings() | {f"{name}()" for name in advice.refusing_functions()}
    claims = COVERED.union(*NO_ADVICE.values())
    assert [claim for claim in claims if len(matches(claim, kinds)) != 1] == [], "out of date"
    missing = kinds - {matches(claim, kinds)[0] for claim in claims}
    assert not missing, "add a test here that follows its advice, or a reason to NO_ADVICE"


def covers(*claims):
    """The test must really make cordon print each of these wordings."""
    COVERED.update(claims)

    def decorate(test):
        @functools.wraps(test)
        def checked(operator, **fixtures):
            test(operator, **fixtures)
            for claim in claims:
                pattern = ".*".join(map(re.escape, re.split("%[a-z]+", claim)))
                assert claim.endswith("()") or re.search(pattern, operator.heard), claim
        return checked
    return decorate


class Operator:
    """Somebody at a shell. A command has succeeded when its status is 0 and it has said hello."""

    def __init__(self, box):
        self.box, self.heard = box, ""

    def types(self, line):
        result = self.box.native("bash", "-c", f'cordon() {{ {self.box.binary} "$@"; }}; {line}')
        self.heard += result.stderr + result.stdout
        return result

    def fails(self, line):
        """Returns cordon's lines."""
        result = self.types(line)
        assert result.returncode != 0 or "hello" not in result.stdout, "it needs no remedy"
        return "".join(re.findall("cordon: .*\n", result.stderr))

    def succeeds(self, line):
        result = self.types(line)
        assert result.returncode == 0 and "hello" in result.stdout, f"{line}\n{self.heard}"

    def reads(self, line, pattern=r".* (?:with|use) (-.*)"):
        """The advice that a failure brings. By default, that is the options which end a line."""
        lines = self.fails(line)
        found = re.search(pattern, lines)
        assert found, f"no advice in {lines!r}"
        return found[1]

    def follows(self, command, options="", *pattern, filling=lambda words: words, times=1):
        """Adds the advised options to the run. `filling` puts a value in the place of FILE."""
        for _ in range(times):
            options += " " + filling(self.reads(run(command, options), *pattern))
        self.succeeds(run(command, options))

    def follows_live(self, command, *options):
        with detached(self.box, "--name", "work", *options):
            self.types("cordon allow " + self.reads(f"cordon exec -- {command}"))
            self.succeeds(f"cordon exec -- {command}")


def run(command, options=""):
    return f"cordon run --rm {options} -- {command}"


def sh(script):
    return "bash -ec " + shlex.quote(script)


def quoted(words):
    return shlex.join(map(str, words))


@pytest.fixture
def operator(user_box):
    return Operator(user_box)


# Files

AWKWARD = "a b'c\"$d\\e*\n\x1b\udcff,é"
SCRIPT = "#!/bin/sh\necho hello\n"


def git(box, script):
    box.native("sh", "-ec", "git() { command git -c user.name=a -c user.email=a@b \"$@\"; }; "
               + script).check_returncode()


@covers("denied: %s tried to read", "--allow-read", "--allow-read %s", "record_denied_read()")
def test_a_withheld_file(operator):
    operator.box.write(f"{AWKWARD}/.netrc", "hello")
    operator.box.write(".pypirc", "hello")
    (operator.box.project / ".envrc").symlink_to(operator.box.write("plain", "hello"))
    for script in "cat a*/.netrc", "cat .envrc", "mv .pypirc moved; cat moved":
        operator.follows(sh(script))
    operator.follows_live(sh("cat a*/.netrc"))


@covers("give it a stand-in with", "--dotenv masked", "the command saw .env without its values",
        "the masked '%s' is empty", "the masked '%s' lacks some names")
def test_a_stand_in(operator):
    stand_in = operator.box.write("../stand-in", "KEY=hello\n")
    operator.box.write(".env", "KEY=real\n")
    operator.follows(sh(". .env; echo ${KEY+hello}"), "", "stand-in with (.*), or")
    command = sh(". .env; echo $KEY; [ $KEY = hello ]")
    for content, pattern in [("KEY=real\n", "or all with (.*)"),
                             ("A='\nKEY=real\n", "stand-in with (.*)"),
                             ("#" * (2 << 20), "stand-in with (.*)")]:
        operator.box.write(".env", content)
        operator.follows(command, "--dotenv masked", pattern,
                         filling=lambda words: words.replace("FILE", str(stand_in)))


@covers("'%s' may hold secrets", "the command saw '%s' without its credentials")
def test_a_copy_in_place_of_a_file(operator):
    operator.box.write(".env", "KEY=committed\n")
    git(operator.box, "git init -q; git add .env; git commit -qm first; echo KEY=hello >.env")
    operator.box.write(".npmrc", "_authToken=hello\n")
    operator.follows("grep hello .env")
    operator.follows("grep hello .npmrc")


@covers("the target is part of a git repository", "the target's .git leads to",
        "%s%s--allow-read %s")
def test_a_repository_out_of_sight(operator):
    box = operator.box
    git(box, "git init -q; git commit -q --allow-empty -m hello; mkdir 'sub dir'; "
             "git clone -q --separate-git-dir '../git dir' . ../clone")
    top, box.project = box.project, box.project / "sub dir"
    operator.follows("git log")
    box.project = top.with_name("clone")
    operator.follows("git log")


@covers("%s, kept in sandbox", "what was written beside the target")
def test_where_the_work_is(operator):
    operator.succeeds(operator.reads("cordon run -- " + sh("echo hello >new"), "with '(.*)'"))
    operator.box.project = operator.box.write(operator.box.home / "src/app/file").parent
    operator.succeeds("cat " + operator.reads(run(sh("echo hello >../notes.md"), "--home mine"),
                                              "see ('.*')"))


# Programs


@covers("%s is on the host but not", "running %s, because", "--with",
        "'%s' needs the interpreter %s, which is on")
def test_a_hidden_program(operator):
    box = operator.box
    tools = box.home / "my tools/bin"
    box.env["PATH"] = f"{tools}:{box.env['PATH']}"
    for name in "greet", "whoami":
        box.write(tools / name, SCRIPT, 0o755)
    shutil.copy("/bin/sh", box.write(box.home / "shell/bin/myshell", mode=0o755))
    (tools / "myshell").symlink_to(box.home / "shell/bin/myshell")
    box.write("by-env", "#!/usr/bin/env myshell\necho hello\n", 0o755)
    box.write("by-path", f"#!{box.home}/shell/bin/myshell\necho hello\n", 0o755)
    for command in "greet", "whoami", "./by-env", "./by-path", "~/my\\ tools/bin/greet":
        operator.follows(command)


@covers("--with leaves %s hidden")
def test_a_toolchain_that_the_project_leads_to(operator):
    box = operator.box
    box.write(box.home / "elsewhere/bin/node", SCRIPT, 0o755)
    (box.project / "tools").symlink_to(box.home / "elsewhere")
    box.env["PATH"] = f"{box.project}/tools/bin:{box.env['PATH']}"
    operator.follows(sh("node </dev/null"), "--with node")


@covers("'%s' needs the interpreter '%s', which does not", "'%s': command not found; give each",
        "; it must be a file that")
def test_a_command_that_is_written_wrongly(operator):
    assert "or use sh -c" in operator.fails(run("'echo hello'"))
    operator.succeeds(run("sh -c 'echo hello'"))
    for content, mode, words in [(SCRIPT.replace("\n", "\r\n"), 0o755, "convert the script's CRLF"),
                                 (SCRIPT, 0o644, "may read and execute")]:
        operator.box.write("script", content, mode)
        assert words in operator.fails(run("./script"))
    operator.box.write("script", SCRIPT, 0o755)
    operator.succeeds(run("./script"))


@covers("--allow-exec %s", "record_denied_exec()")
def test_a_program_that_no_rule_allows(operator):
    shutil.copy("/bin/echo", operator.box.write(AWKWARD, mode=0o755))
    operator.box.write("script", "#!/bin/dash\necho hello\n", 0o755)
    rules = "--allow-exec bash --allow-exec cp"
    for script in "./a* hello", "cp /bin/echo made; echo >>made; ./made hello":
        operator.follows(sh(script), rules)
    operator.follows(sh("./script"), rules, times=2)


@covers("denied: %s tried to trace", "record_denied_tracing()")
def test_a_tracer(operator):
    command = operator.reads(run("strace echo hello"), "'(cordon .*)' shows")
    operator.succeeds(f"{command} -- echo hello")


def mount(place, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", place], check=True)


@covers("cannot run %s: system directories show")
def test_a_private_program_of_the_systems(operator, lab):
    mount("/opt", "mode=755")
    program = operator.box.write("/opt/greet", SCRIPT, 0o700)
    shutil.chown(program, operator.box.identity.uid)
    operator.follows(str(program), "", "show it with (.*)")
    operator.box.env["PATH"] += ":/opt"
    operator.follows(sh("greet"), "--with greet", "--with leaves.*show it with (.*)")


@covers("but it is on a noexec", "but it is stored in the state", "no program or library that",
        "the project's own programs and", "record_noexec()")
def test_a_noexec_mount(operator, lab):
    box = operator.box
    mount(box.project, "noexec")
    try:
        shutil.copy("/bin/echo", box.project)
        copying = sh("cp echo copy; ./copy hello || exit 1")
        assert "run a copy of it" in operator.fails(run(sh("./echo hello || exit 1")))
        operator.succeeds(run(copying))
        box.state, elsewhere = box.project / "state", box.state
        variable = operator.reads(run(copying), r"set (\w+) to a directory on another mount")
        operator.succeeds(f"{variable}={elsewhere} {run(copying)}")
    finally:
        subprocess.run(["umount", "-l", box.project], check=True)


# Limits


@covers("%s %s %s the limit of %s; raise", "timed out after")
def test_a_limit(operator):
    for option, raised, command in [
            ("--disk 64K", "10M", sh("fallocate -l 1M file; echo hello")),
            ("--inodes 2", "100", sh("touch 1 2 3 4 5; echo hello")),
            ("--pids 1", "100", "timeout 100 echo hello"),
            ("--max-output 1K", "1M", sh("seq 9999; echo hello")),
            ("--timeout 1ms", "10m", sh("sleep 0.2; echo hello"))]:
        operator.follows(command, option, r"raise (\S+) to",
                         filling=lambda words, raised=raised: f"{words} {raised}")


@covers("killed %s for memory past")
def test_a_process_that_is_too_large(operator):
    hog = sh("{ head -c 64M /dev/zero; sleep 1; } | tail >/dev/null && echo hello")
    operator.follows(hog, "--on-memory process --memory 24M", r"raise (\S+) to",
                     filling=lambda words: f"{words} 1G")


@covers("have the command wait for them", "killed leftover processes that were still at")
def test_a_leftover_process(operator):
    work = "(exec >/dev/null 2>&1; until [ -e stop ]; do :; done) & "
    assert "have the command wait" in operator.fails(run(sh(work), "--linger 1ms"))
    operator.succeeds(run(sh(work + "touch stop; wait; echo hello"), "--linger 1ms"))


# The network


def page(connection):
    read_head(connection)
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")


def dial(host, port):
    return sh(f"head -1 </dev/tcp/{host}/{port}")


@covers("; allow it with ", "--allow-net", "judge()", "refuse()", "allows_other_host()")
def test_a_host(operator, lab):
    lab.zone.update({"registry.npmjs.org": [GOOD], "inner.test": ["127.0.0.1"]})
    with Server(page, ("0.0.0.0", 80)), Server(greet, (GOOD, 81)), Server(greet, (GOOD6, 81)):
        operator.follows("curl -s good.test")
        operator.follows("curl -s registry.npmjs.org")
        operator.follows("curl -s inner.test", "--allow-net inner.test")
        operator.follows("curl -sH Host:other.test good.test", "--allow-net good.test")
        operator.follows(dial("good.test", 81), "--allow-net good.test")
        operator.follows(dial(GOOD, 81))
        operator.follows(dial(GOOD6, 81))
        operator.follows_live("curl -s good.test")


def test_a_name_whose_port_is_not_known_yet(operator, lab):
    shutil.copy("/bin/bash", operator.box.project / "ssh")
    with Server(greet, (GOOD, 22)):
        operator.follows("./ssh -c 'head -1 </dev/tcp/good.test/22'")
        operator.follows(dial("good.test", 22), times=2)


@covers("with %s whose host cordon cannot read", "%s%s--allow-net %s", "tolerates()")
def test_a_request_that_cannot_be_read(operator, lab):
    lab.zone["good.test"] = [GOOD, GOOD6]
    with Server(page, (GOOD, 80)):
        script = r"exec 3<>/dev/tcp/good.test/80; printf 'PRI * HTTP/2.0\r\n\r\n' >&3; cat <&3"
        operator.follows(sh(script), "--allow-net good.test")


@covers("%s found nobody listening", "record_unheard()")
def test_a_server_on_the_hosts_loopback(operator):
    for address in "127.0.0.1", "127.0.0.2":
        with Server(greet, (address, 0)) as server:
            operator.follows(dial(address, server.port))


@covers("--allow-socket", "host_socket_connect()")
def test_a_socket(operator):
    with Server(page, operator.box.project / "a socket"):
        (operator.box.project / "link").symlink_to("a socket")
        operator.follows("curl -s --unix-socket link http://localhost")


@covers("cannot use the proxy", "the proxy in HTTPS_PROXY answered")
def test_a_proxy_that_is_of_no_use(operator, lab):
    def refuse(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 403 No\r\n\r\n")

    line = run("curl -s good.test", "--allow-net good.test")
    with Server(page, (GOOD, 80)), Server(refuse, (PROXY, 80)):
        for port in 80, 81:
            operator.box.env["HTTPS_PROXY"] = f"http://{PROXY}:{port}"
            operator.succeeds(operator.reads(line, r"no proxy.* in (\w+)") + f"=good.test {line}")


# The broker


def get(path, *options):
    return sh(f"curl -s {' '.join(options)} $URL{shlex.quote(path)} | tee /dev/stderr | "
              "grep -x ok && echo hello")


@covers("--allow-http", "; allow it with --allow-http ", "exchange_refuse()")
def test_a_request(operator, origin):
    options = origin.options("GET /v1/*", secret=False)
    for command in get("/a/../b%20c/it's*;$x?query"), get("/v1/a", "-X DELETE"):
        operator.follows(command, quoted(options))
    operator.follows_live(get("/v2"), *options)


@covers("its certificate was refused", "%s failed at TLS with the broker")
def test_a_certificate(operator, origin):
    options = quoted(origin.options("GET /*", secret=False, trusted=False))
    operator.follows(get("/a"), options, "name that with (.*)",
                     filling=lambda words: f"{words} {origin.certificate}")
    options += f" --ca-file {origin.certificate}"
    shutil.copy(origin.certificate, operator.box.project / "own.crt")
    variable = operator.reads(run(get("/a", "--cacert own.crt --capath /none"), options),
                              r"certificates? in (\S+)")
    operator.succeeds(run(get("/a", "--cacert", variable), options))


@covers("%s sent the placeholder of %s in", "%s sent the placeholder of %s to")
def test_a_placeholder_in_a_place_of_the_servers_own(operator, origin):
    operator.box.env["TOKEN"] = TOKEN
    options = quoted(origin.options("GET /*"))
    command = sh('curl -s -H "X-Own: $TOKEN" "$URL/a/$TOKEN"')
    added = operator.reads(run(command, options), "add (--.*)")
    operator.types(run(sh('curl -s -H "X-Own: $TOKEN" $URL/a'), f"{options} {added}"))
    assert [request.fields["X-Own"] == TOKEN for request in origin.requests] == [False, True]


@covers("with a stale placeholder, saved from another run; give",
        "with a stale placeholder, saved from another run; make")
def test_a_stale_placeholder(operator, origin):
    operator.box.env["TOKEN"] = TOKEN
    lent, bare = (quoted(origin.options("GET /*", secret=it)) for it in (True, False))
    saved = operator.types(run("printenv TOKEN", f"{lent} --home mine")).stdout.strip()
    stale = get("/a", f"-H 'Authorization: Bearer {saved}'")
    variable = operator.reads(run(stale, lent), r"forget that key and read (\S+) again")
    operator.succeeds(run(get("/a", f'-H "Authorization: Bearer {variable}"'), lent))
    operator.follows(stale, f"{bare} --home mine", "give this run that (.*) too",
                     filling=lambda words: f"{words} TOKEN@api.test")


@covers("refused a socket: with a hard limit")
def test_more_sockets_than_the_limit_on_open_files_allows(operator):
    script = ("import socket as s; kept = [s.socket(type=s.SOCK_DGRAM) for _ in range(400)];"
              "print('hello')")
    command = run(shlex.join(["python3", "-c", script]))
    assert operator.reads(f"ulimit -n 1024; {command}", r"can keep (\d+) .* 'ulimit -Hn'") == "341"
    operator.succeeds(f"ulimit -Sn 1024; ulimit -Hn 2048; {command}")


# System calls


@covers("%swhich --syscalls refuses", "run it with --syscalls")
def test_a_call_that_the_profile_refuses(operator):
    script = "import signal; signal.sigpending(); print('hello')"
    operator.follows(quoted(["python3", "-c", script]), "--syscalls strict")
