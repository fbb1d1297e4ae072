"""`fork`, `checkpoint`, `rollback`, `diff --since` and `run --from`."""

import concurrent.futures
import json
import os
import random
import shutil

import pytest

import images
import mcp_client
from faults import CALLS, steps_in
from harness import one_line, read_line, sandboxes
from live import detached, inside, shell
from reviewing import (apply, copy_project, diff, guest, host, make_repository, names, succeeded,
                       tree)

# All that a guest can tell about its files, but for inode numbers and the times of directories.
LOOK = r"""find . /tmp/t -name .git -prune -o -type d -printf '%p %m\n' \
    -o -printf '%p %y %m %n %s %T@ %l\n' | sort
    find . /tmp/t -name .git -prune -o -type f -print0 | sort -z | xargs -0 md5sum"""
FIRST = """echo more >>a; mv lib library; echo new >library/two; rm b; mkdir -m 700 d; mkdir /tmp/t
    echo 1 >/tmp/t/1; ln -s a link; echo x >d/x; ln d/x d/y; mkfifo d/pipe; chmod 600 c"""
SECOND = """echo again >>a; mv library books; rm books/one; echo back >b; rm -r d; echo file >d
    echo 2 >/tmp/t/1; rm link; mkdir link; chmod 755 c; rm -r docs; mkdir docs; echo z >docs/z"""


@pytest.fixture
def project(user_box):
    for name in ("a", "b", "c", "lib/one", "docs/readme", "notes"):
        user_box.write(name, name + "\n")
    return user_box


def do(box, *words, **keywords):
    return succeeded(box.cordon(*words, **keywords))


def answer(box, *words):
    return json.loads(do(box, *words, "--json").stdout)


def labels(box, name="work"):
    return [each["label"] for each in answer(box, "checkpoint", name, "--list")["checkpoints"]]


def listed(box):
    return {each["name"]: each for each in answer(box, "ls")}


def started_from(box, script, *options, origin="work", **keywords):
    return box.sh(script, options=("--from", origin, *options), **keywords)


def test_a_fork_has_the_same_files_and_neither_affects_the_other(project):
    before = guest(project, f"{FIRST}\n{LOOK}")
    assert answer(project, "fork", "work", "other") == {
        "version": 1, "sandbox": "other", "origin": "work",
        "path": str(project.state / "sandboxes/other")}
    assert guest(project, LOOK, "other") == before
    after = guest(project, f"{SECOND}\n{LOOK}", "other")
    assert guest(project, LOOK) == before
    guest(project, "echo lost >a; rm -r library")
    do(project, "discard", "work")
    assert guest(project, LOOK, "other") == after
    apply(project, name="other")
    assert (project.project / "a").read_text() == "a\nmore\nagain\n"


def test_a_fork_of_a_running_sandbox_does_not_get_later_writes(project):
    with detached(project, "--name", "work"), shell(project) as run:
        run("exec 3>log; echo one >&3")
        do(project, "fork", "other")
        run("echo two >&3")
        assert guest(project, "echo own >>log; cat log", "other") == "one\nown\n"
        assert run("cat log") == "one\ntwo\n"


WRITER = """
import sqlite3, sys
db = sqlite3.connect('db', isolation_level=None)
db.executescript(f'''pragma journal_mode={sys.argv[1]}; pragma synchronous=off; pragma cache_size=2;
    pragma wal_autocheckpoint=20; create table t(n, pad); create index i on t(pad)''')
for n in range(1, 10**9):
    db.execute('begin')
    db.execute('delete from t where n < ?', (abs(n) - 5,))
    db.executemany('insert into t values (?, randomblob(3000))', [(n,)] * 10)
    db.execute('commit')
    if n == 6:
        print('ready', flush=True)
"""
CHECK = """
import sqlite3
db = sqlite3.connect('db')
print(*db.execute('pragma integrity_check').fetchone(),
      *db.execute('select count(*) from t').fetchone())
"""


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_fork_of_a_sandbox_that_writes_to_sqlite_has_a_valid_database(project, mode):
    with project.start("run", "--name", "work", "--", "python3", "-c", WRITER, mode) as writer:
        assert read_line(writer.stdout) == "ready"
        for number in range(4):
            do(project, "fork", "work", f"fork{number}")
        assert writer.poll() is None
    for number in range(4):
        options = ("--name", f"fork{number}")
        assert project.output("python3", "-c", CHECK, options=options) == "ok 60\n"


@pytest.mark.parametrize("is_running", [False, True], ids=["kept", "running"])
def test_rollback_returns_and_can_itself_be_taken_back(project, is_running):
    def scenario(run):
        first = run(f"{FIRST}\n{LOOK}")
        assert answer(project, "checkpoint", "work", "first")["label"] == "first"
        patch = diff(project)
        second = run(f"{SECOND}\n{LOOK}")
        assert answer(project, "rollback", "work", "first")["saved_as"] == "before-rollback-1"
        assert (run(LOOK), diff(project)) == (first, patch)
        run("echo spoilt >a; echo spoilt >d/x")
        do(project, "rollback", "before-rollback-1")
        assert run(LOOK) == second
        do(project, "rollback", "first")
        assert run(LOOK) == first
        return first

    if is_running:
        with detached(project, "--name", "work"):
            first = scenario(lambda script: inside(project, script))
    else:
        first = scenario(lambda script: guest(project, script))
    assert guest(project, LOOK) == first
    assert labels(project) == ["first", *(f"before-rollback-{number}" for number in (1, 2, 3))]


def random_script(chance):
    def path():
        return "/".join(chance.choices(["a", "lib", "docs", "one", "n"], k=chance.randint(1, 2)))

    steps = ["echo {2} >>{0}", "mv -T {0} {1}", "mv -T {0} {1}", "rm -r {0}", "mkdir {0}",
             "ln -T {0} {1}", "ln -sT gone {0}", "chmod 750 {0}"]
    return "".join(f"({chance.choice(steps).format(path(), path(), chance.random())}) 2>&- || :\n"
                   for _ in range(12)) + "mkdir -p /tmp/t\n"


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROLLBACK_SEEDS", 2))))
def test_a_running_sandbox_returns_to_any_of_its_states(project, seed):
    chance, states = random.Random(seed), {}
    with detached(project, "--name", "work"):
        for number in range(6):
            states[f"s{number}"] = inside(project, random_script(chance) + LOOK)
            do(project, "checkpoint", f"s{number}")
            label = chance.choice(list(states))
            do(project, "rollback", label)
            assert inside(project, LOOK) == states[label]
    assert guest(project, LOOK) == states[label]


def test_programs_go_on_through_a_rollback_and_cannot_spoil_it(project):
    with detached(project, "--name", "work"), shell(project) as run:
        run("mkdir made; cd made; echo 1 >file; exec 3>log; echo kept >&3; echo same >same")
        inode = run("stat -c %i same")
        do(project, "checkpoint", "work", "one")
        run("echo 2 >file; touch extra")
        do(project, "rollback", "work", "one")
        assert run("echo late >&3; ls; cat file log") == "file\nlog\nsame\n1\nkept\n"
        assert run("stat -c %i same") == inode


def test_rollback_brings_back_commits(project):
    make_repository(project)
    guest(project, "echo 1 >a; git commit -qam one")
    do(project, "checkpoint", "work", "one")
    guest(project, "echo 2 >a; git commit -qam two; git checkout -qb other")
    assert names(project, "--since", "one") == ["M a"]
    do(project, "rollback", "work", "one")
    status = "git fsck; git status -sb; git log --format=%s"
    assert guest(project, status) == "## main\none\nfirst\n"
    apply(project)
    assert host(project, status) == "## main\none\nfirst\n"


@pytest.mark.parametrize("command", [["rollback", "work", "first"], ["fork", "work", "other"],
                                     ["checkpoint", "work", "first", "--force"]],
                         ids=lambda command: command[0])
def test_a_kill_at_any_step_leaves_all_or_nothing(project, command):
    def traced(*options):
        shutil.rmtree(project.state)
        host(project, f"cp -a {project.root / 'kept'} {project.state}")
        return project.native("strace", "-qq", "-o", trace, *options, project.binary, *command)

    def files(name):
        return do(project, "diff", name).stdout

    trace = project.root / "trace"
    guest(project, "echo 1 >a; echo 1 >new")
    do(project, "checkpoint", "work", "first")
    first = files("work")
    guest(project, "echo 2 >a; rm b")
    second = files("work")
    host(project, f"cp -a {project.state} {project.root / 'kept'}")
    changing = [call for call in CALLS if call.startswith(("rename", "unlink", "mkdir", "link"))]
    succeeded(traced("-e", "trace=" + ",".join(changing)))
    outcomes = set()
    for call, step in steps_in(trace.read_text().splitlines()):
        assert traced("-e", f"inject={call}:signal=KILL:when={step}").returncode == -9
        outcomes.add(now := files("work"))
        if now == first:
            do(project, "rollback", "work", "before-rollback-1")
        assert files("work") == second
        if project.cordon("diff", "other").returncode == 0:
            assert files("other") == second
        do(project, "rollback", "work", "first")
        assert files("work") in ((first, second) if "--force" in command else (first,))
        do(project, "discard", "--all")
        assert not [path for path in sandboxes(project) if any(path.iterdir())]
    assert second in outcomes


def test_diff_since_is_a_patch_from_the_checkpoint(project):
    expected = copy_project(project, "expected")
    script = FIRST.replace("mkfifo d/pipe", ":").replace("/tmp/t", "t")
    later = SECOND.replace("/tmp/t", "t").replace("chmod 755 c", "chmod 755 a")
    guest(project, script)
    do(project, "checkpoint", "work", "first")
    assert diff(project, "--since", "first") == ""
    guest(project, later)
    host(project, script, cwd=expected)
    patched = shutil.copytree(expected, project.root / "patched", symlinks=True)
    host(project, later, cwd=expected)
    host(project, "git apply -", cwd=patched, input=diff(project, "--since", "first"))
    files = [{path: each for path, each in tree(top).items() if each[1] and path != "c"}
             for top in (patched, expected)]
    assert files[0] == files[1]
    assert "R library/two books/two" in names(project, "--since", "first")
    assert names(project, "--since", "first", "a") == ["M a"]
    assert diff(project, "--since", "first", "--stat", "a").startswith(" a |     1 +\n")
    assert diff(project, "--since", "first", "a", "--tool", 'sh -c \'cat "$0"/a "$1"/a\'') == (
        "a\nmore\na\nmore\nagain\n")
    report = answer(project, "diff", "work", "--since", "first", "b")
    assert (report["since"], report["changes"][0]["status"]) == ("first", "added")


def test_diff_since_shows_a_revert_but_not_the_hosts_edits(project):
    guest(project, "echo more >>a")
    do(project, "checkpoint", "work", "first")
    guest(project, "echo guest >>b")
    do(project, "revert", "work", "a")
    project.write("b", "host\n")
    project.write("c", "host\n")
    lines = diff(project, "--since", "first").splitlines()
    assert [line for line in lines if line[0] in "+-" and line[1] != line[0]] == ["-more", "+guest"]


def test_many_runs_start_from_one_sandbox_and_leave_it_as_it_is(project):
    before = guest(project, f"{FIRST}\n{LOOK}")

    def run(number):
        return succeeded(project.native(project.binary, "run", "--rm", "--from", "work", "sh", "-c",
                                        f"echo {number} >>a; cat a", cwd=project.home)).stdout

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(8))) == [f"a\nmore\n{number}\n" for number in range(8)]
    assert [path.name for path in sandboxes(project)] == ["work"]
    assert guest(project, LOOK) == before


def test_from_serves_every_kind_of_run(project):
    guest(project, "echo prepared >a")
    project.write("policy.yaml", "from: work\nrm: true\n")
    assert project.output("cat", "a", options=("--policy", "policy.yaml")) == "prepared\n"
    assert do(project, "trace", "--rm", "--from", "work", "cat", "a").stdout == "prepared\n"
    do(project, "learn", "-o", "../learnt.yaml", "--policy", "policy.yaml", "grep", "prepared", "a")
    with mcp_client.connected(project, "--rm", "--from", "work") as client:
        assert client.sh("cat a") == "prepared\n"
    with detached(project, "--rm", "--from", "work") as name:
        inside(project, "echo more >>a", name)
        do(project, "checkpoint", name, "one")
        assert started_from(project, "cat a", "--name", "next", origin=name) == "prepared\nmore\n"
    assert {name: each["origin"] for name, each in listed(project).items()} == {
        "work": None, "next": name}
    assert len(sandboxes(project)) == 2


def test_the_steps_of_a_ci_job_go_on_from_one_another(project):
    guest(project, "echo prepared >a")
    for count in (1, 2):
        assert started_from(project, "echo step >>a; cat a", "--ci", "--name", "job") == (
            "prepared\n" + "step\n" * count)


def test_a_branch_keeps_the_restrictions_of_its_origin(project):
    attempt = "cat notes || :; /usr/bin/id || :; cat .env || :"
    project.write(".env", "KEY=hidden\n")
    guest(project, "echo 1 >a")
    do(project, "checkpoint", "work", "early")
    project.output("true", options=("--name", "work", "--deny-read", "notes", "--deny-exec", "id",
                                    "--deny-net", "example.invalid", "--syscalls", "strict"))
    do(project, "fork", "work", "other")
    do(project, "fork", "work", "older", "--at", "early")
    do(project, "rollback", "work", "early")
    assert started_from(project, attempt, "--name", "next") == ""
    for name in ("work", "other", "older", "next"):
        assert guest(project, attempt, name) == ""
        rules = (project.state / "sandboxes" / name / "info.rules").read_bytes()
        assert b"example.invalid" in rules and b"strict" in rules
    assert started_from(project, "cat notes", "--rm", "--forget") == "notes\n"
    guest(project, "rm .env; mv notes moved")
    shown = diff(project, "--since", "early")
    assert "is not readable" in shown and "hidden" not in shown and "\n-notes" not in shown


def test_a_branch_keeps_the_image_of_its_origin(project):
    image = images.layout(project).path
    project.output("sh", "-c", ":", options=("--name", "work", "--image", image))
    do(project, "fork", "work", "other")
    for options in (("--name", "other"), ("--from", "other", "--rm")):
        assert project.output("cat", "/etc/release", options=options) == "tiny\n"
    assert "lacks this option" in do(project, "pack", "work", "-o", "../work.pack").stderr


def test_the_home_is_no_part_of_a_branch(project):
    home = ("--home", "agent")
    with detached(project, "--name", "work", *home):
        inside(project, "echo old >~/login; mkdir ~/dir; echo 1 >a")
        do(project, "checkpoint", "work", "one")
        do(project, "fork", "work", "other")
        inside(project, "echo new >~/login; rmdir ~/dir; echo 2 >a")
        do(project, "rollback", "work", "one")
        assert inside(project, "cat ~/login a; ls ~") == "new\n1\nlogin\n"
    do(project, "rollback", "work", "one")
    for options in (("--name", "work"), ("--name", "other"), ("--from", "work", "--rm")):
        assert project.sh("cat ~/login a; ls ~", options=(*options, *home)) == "new\n1\nlogin\n"
    assert started_from(project, "ls ~", "--rm") == ""
    assert not list(project.state.glob("saved/*"))


def test_checkpoints_follow_a_project_that_has_moved(project):
    guest(project, "echo 1 >a")
    do(project, "checkpoint", "work", "one")
    guest(project, "echo 2 >a")
    project.project = project.project.rename(project.root / "moved")
    do(project, "retarget", "work")
    assert names(project, "--since", "one") == ["M a"]
    do(project, "rollback", "work", "one")
    assert guest(project, "cat a") == "1\n"


def test_only_discard_removes_a_sandbox_that_has_checkpoints(project):
    with detached(project) as name:
        do(project, "checkpoint", name, "empty")
        inside(project, "echo work >a", name)
        do(project, "rollback", name, "empty")
        assert "kept for its checkpoints" in do(project, "stop", name).stderr
    assert "before-rollback-1" in do(project, "checkpoint", name, "--list").stdout
    do(project, "discard", "--only-ignored")
    do(project, "rollback", name, "before-rollback-1")
    apply(project, name=name)
    assert "cordon undo" in do(project, "rollback", name, "empty").stderr
    succeeded(project.native(project.binary, "undo"))
    assert (project.project / "a").read_text() == "a\n"
    assert guest(project, "cat a", name) == "work\n"
    assert "with its 4 checkpoints" in do(project, "discard", name).stderr
    assert not sandboxes(project)


def test_ls_shows_origins_and_sizes(project):
    guest(project, "head -c 1M /dev/urandom >big")
    do(project, "fork", "work", "other")
    do(project, "checkpoint", "other", "one")
    other = listed(project)["other"]
    assert (other["origin"], other["checkpoints"]) == ("work", 1)
    assert 1 << 20 <= other["size"] + other["shared_size"] < 2 << 20
    guest(project, "head -c 1M /dev/urandom >more", "other")
    do(project, "checkpoint", "other", "two")
    other = listed(project)["other"]
    assert 2 << 20 <= other["size"] + other["shared_size"] < 3 << 20
    heading, row, _ = do(project, "ls").stdout.splitlines()
    assert row[heading.index("ORIGIN"):].startswith("work ")


def test_a_checkpoint_is_replaced_or_deleted_only_on_request(project):
    guest(project, "echo 1 >a")
    do(project, "checkpoint", "work", "one")
    guest(project, "echo 2 >a")
    assert "--force" in one_line(project.cordon("checkpoint", "work", "one"), 125)
    assert names(project, "--since", "one") == ["M a"]
    do(project, "checkpoint", "work", "one", "--force")
    assert names(project, "--since", "one") == []
    assert do(project, "checkpoint", "--list").stdout.split()[3:] == ["one", "now", "checkpoint"]
    do(project, "checkpoint", "work", "one", "--delete")
    assert not list(project.state.glob("sandboxes/work/checkpoints/*"))


def test_a_damaged_checkpoint_changes_nothing(project):
    guest(project, "echo 1 >a")
    do(project, "checkpoint", "work", "one")
    guest(project, "echo 2 >a")
    (project.state / "sandboxes/work/checkpoints/one/journal").write_text("not a journal at all")
    assert "is damaged" in one_line(project.cordon("rollback", "work", "one"), 125)
    assert guest(project, "cat a") == "2\n"


def test_mistakes_get_a_remedy_and_leave_nothing(project):
    guest(project, "echo 1 >a")
    do(project, "checkpoint", "work", "first")
    do(project, "fork", "work", "other")
    for words, remedy in [
        ("fork work other", "choose another name"), ("fork work work", "choose another name"),
        ("fork wrok new", "did you mean work"), ("fork work ../new", "is not a name"),
        ("fork", "cordon fork NAME NEW"), ("fork work new --at none", "--list"),
        ("checkpoint work ../x", "is not a label"), ("checkpoint work a --list", "takes no label"),
        ("checkpoint work", "NAME LABEL"),
        ("checkpoint work none --delete", "--list"), ("rollback work frist", "did you mean first"),
        ("rollback", "cordon rollback NAME LABEL"), ("diff work --since none", "--list"),
        ("run --from none true", "cordon ls"), ("run --from work --name work true", "drop --from"),
        ("run --from work --name other true", "choose another name"),
        ("run --from work -C lib true", "leave out -C"), ("run --from work --home h true", "drop"),
    ]:
        assert remedy in one_line(project.cordon(*words.split()), 125), words
    assert [path.name for path in sandboxes(project)] == ["other", "work"]
    assert labels(project) == ["first"]


def test_an_mcp_client_rolls_back_to_its_own_checkpoints_only(project):
    guest(project, "echo private >a")
    do(project, "checkpoint", "work", "operators")
    guest(project, "echo 1 >a")
    with mcp_client.connected(project, "--name", "work") as client:
        assert client.fields("checkpoint", label="one") == {"checkpoints": ["one"]}
        client.sh("echo 2 >a")
        assert client.call("diff", since="one", names_only=True) == ["M\ta\n"]
        assert client.fields("rollback", label="one")["saved_as"] == "before-rollback-1"
        assert client.sh("cat a") == "1\n"
        client.call("rollback", label="before-rollback-1")
        assert client.sh("cat a") == "2\n"
        for label in ("operators", "../other", "--force"):
            client.call("rollback", fails=True, label=label)
            client.call("checkpoint", fails=True, label=label)
            client.call("checkpoint", fails=True, label=label, delete=True)
            client.call("diff", fails=True, since=label)
    assert "-private" in diff(project, "--since", "operators")


def test_an_mcp_clients_checkpoints_are_capped(project):
    with mcp_client.connected(project, "--rm", "--disk", "4M") as client:
        for number in range(32):
            client.call("checkpoint", label=f"c{number}")
        assert "delete one" in client.call("checkpoint", fails=True, label="more")[0]
        assert "delete one" in client.call("rollback", fails=True, label="c0")[0]
        for number in range(4):
            client.call("checkpoint", label=f"c{number}", delete=True)
        for number in range(4):
            client.sh("rm -f big; head -c 2500K /dev/urandom >big")
            last = client.ask("tools/call", name="checkpoint", arguments={"label": f"big{number}"})
        assert "limit of 4M" in last["result"]["content"][0]["text"]
    assert not sandboxes(project)
