"""What a guest sees of the host's files, and where its writes go."""

import os
import subprocess

import pytest

import harness
import lab

CANARY = "canary-7c1f"


def refusal(box, script, **keywords):
    """Runs a script that must fail without showing the canary; returns its error output."""
    result = box.run("bash", "-ec", script, **keywords)
    assert result.returncode == 1, result.stdout + result.stderr
    assert CANARY not in result.stdout + result.stderr
    return result.stderr


def test_the_project_is_at_its_own_path(box):
    box.write("sub/file", "content\n")
    assert box.sh("pwd -P; cat sub/file") == f"{box.project}\ncontent\n"


def test_changes_show_inside_only(box):
    box.write("edited", "old\n")
    box.write("removed/file")
    script = "echo new >>edited; rm -r removed; mkdir added; chmod 600 edited; ls; cat edited"
    assert box.sh(script) == "added\nedited\nold\nnew\n"


def test_each_run_starts_fresh(box):
    box.write("file", "original")
    box.sh("echo changed >file; touch new ~/new /var/tmp/new")
    assert box.sh("ls -A . ~ /var/tmp | grep -c new || true; cat file") == "0\noriginal"


def test_the_home_is_empty_and_private(box):
    box.write(box.home / ".ssh/key", CANARY)
    before = set(harness.snapshot(box.home))
    assert box.sh("echo ~; ls -A ~; echo mine >~/.profile; cat ~/.profile") == f"{box.home}\nmine\n"
    assert set(harness.snapshot(box.home)) == before


def test_the_environment_is_not_passed(box):
    environment = box.output("env", env={"TOKEN": CANARY, "TZ": "UTC"}).splitlines()
    assert "TZ=UTC" in environment
    assert not any(line.startswith(("TOKEN=", "CORDON_STATE_DIR=")) for line in environment)


def test_no_visible_process_holds_the_environment(box):
    script = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true"
    seen = box.sh(script, env={"TOKEN": CANARY})
    assert "PATH=" in seen and CANARY not in seen


def test_the_top_has_only_the_documented_names(box):
    allowed = {"bin", "dev", "etc", "nix", "opt", "proc", "run", "sbin", "sys", "tmp", "usr",
               "var"}
    names = {name for name in box.sh("ls -A /").split() if not name.startswith("lib")}
    assert {"dev", "etc", "proc", "tmp", "usr"} <= names <= allowed | {box.root.parts[1]}


@pytest.mark.parametrize("path", [
    "{outside}", "../outside", "link", "/proc/self/root{outside}", "/proc/self/cwd/../outside",
    "/dev/fd/9/../outside", "/usr/../..{outside}",
])
def test_a_neighbour_of_the_project_does_not_exist(box, path):
    outside = box.write(box.root / "outside", CANARY)
    (box.project / "link").symlink_to(outside)
    script = "cat 9<. " + path.format(outside=outside)
    assert box.native("bash", "-c", script).stdout == CANARY
    assert "No such file" in refusal(box, script)


@pytest.mark.parametrize("directory", ["/tmp", "/var/tmp", "/dev/shm"])
def test_temporary_directories_are_private(box, directory):
    hosts = harness.public_directory(directory)
    try:
        script = f"test ! -e {hosts}; mkdir {hosts}; echo ok >{hosts}/made; cat {hosts}/made"
        assert box.sh(script) == "ok\n"
        assert list(hosts.iterdir()) == []
    finally:
        harness.remove_tree(hosts)


def test_system_files_are_shown_only_if_everyone_may_read_them(box):
    if not os.path.exists("/etc/shadow") or os.stat("/etc/shadow").st_mode & 0o004:
        pytest.skip("this host has no private /etc/shadow")
    script = "for f in passwd shadow; do if (: </etc/$f) 2>/dev/null; then echo $f; fi; done"
    assert box.sh(script) == "passwd\n"


def test_a_shown_path_is_copy_on_write(box):
    shown = box.write(box.root / "shown/file", "host\n").parent
    before = shown.joinpath("file").stat().st_mtime_ns
    script = f"cd {shown}; echo guest >>file; touch new; cat file"
    assert box.sh(script, options=("--allow-read", shown)) == "host\nguest\n"
    assert [(path.read_text(), path.stat().st_mtime_ns) for path in shown.iterdir()] == [
        ("host\n", before)]


@pytest.mark.parametrize("name", [".env", ".env.local", ".env.test.local", "sub/.env"])
def test_secret_files_are_listed_but_unreadable(box, name):
    box.write(name, CANARY)
    assert box.sh("find . -type f") == f"./{name}\n"
    assert "Permission denied" in refusal(box, f"cat {name}")


@pytest.mark.parametrize("script", [
    "mv sub/.env moved; cat moved",
    "mv sub moved; cat moved/.env",
    "ln sub/.env linked; cat linked",
    "ln -s sub/.env linked; cat linked",
    "chmod 777 sub/.env; cat sub/.env",
    "cat <>sub/.env",
    "exec 9>>sub/.env; cat /proc/self/fd/9",
    """python3 -c 'import os; open("/dev/fd/%d" % os.open("sub/.env", os.O_PATH))'""",
], ids=["rename", "rename-parent", "link", "symlink", "chmod", "read-write", "append", "path"])
def test_secret_files_stay_unreadable(box, script):
    box.write("sub/.env", CANARY)
    assert "Permission denied" in refusal(box, script)


def test_similar_names_are_not_secret(box):
    for name in (".env.example", ".environment", "env.local", ".env.d/file"):
        box.write(name, "x")
    assert box.sh("cat .env.example .environment env.local .env.d/file") == "xxxx"


def test_a_secret_file_made_inside_is_readable(box):
    assert box.sh("echo mine >.env; cat .env") == "mine\n"


def test_naming_a_secret_file_lifts_only_that_one(box):
    box.write(".env", "allowed")
    box.write(".env.local", CANARY)
    options = ("--allow-read", ".env")
    assert box.sh("cat .env", options=options) == "allowed"
    assert "Permission denied" in refusal(box, "cat .env.local", options=options)


@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp", "/dev/shm"])
def test_a_project_under_a_temporary_directory(identity, installed, parent):
    box = harness.Box(identity, installed, parent)
    try:
        box.write("file", "here\n")
        assert box.sh(f"touch new {parent}/new; cat {box.project}/file") == "here\n"
    finally:
        box.remove()


def test_a_project_under_the_home(box):
    box.project = box.home / "code/project"
    box.write("file", "here\n")
    box.write(box.home / "code/sibling", CANARY)
    box.write(box.home / ".netrc", CANARY)
    script = "cat ~/code/project/file; ls -A ~; ls -A ~/code; touch ~/new ../new"
    assert box.sh(script, env={"CORDON_STATE_DIR": None}) == "here\ncode\nproject\n"


def test_the_state_directory_is_invisible_inside_the_project(box):
    box.state = box.project / "sub/state"
    box.write(box.state / "canary", CANARY)
    box.state.chmod(0o700)
    box.write("sub/visible")
    script = "ls -A sub; test ! -e sub/state; mv sub moved; ls -A moved; test ! -e moved/state"
    # Not box.run(): this time cordon does write under the project.
    result = box.native(box.binary, "run", "--rm", "--", "bash", "-ec", script)
    assert (result.returncode, result.stdout) == (0, "visible\nvisible\n"), result.stderr


def test_the_state_directory_is_invisible_inside_a_shown_path(box):
    box.state = box.root / "shown/state"
    box.write(box.root / "shown/visible")
    assert box.sh("ls -A ../shown", options=("--allow-read", box.state.parent)) == "visible\n"


def test_a_read_only_project(box):
    box.write("dir/file", "content")
    (box.project / "empty").mkdir()
    changes = [
        "echo >dir/file", "echo >>dir/file", "touch new", "touch dir/file", "mkdir new",
        "rm dir/file", "rmdir empty", "mv dir moved", "ln dir/file new", "ln -s x new",
        "chmod 600 dir/file", "truncate -s 0 dir/file", "mkfifo new",
        "chmod 600 /dev/stdin <dir/file", "(echo >/dev/stdin) <dir/file",
    ]
    script = "".join(f"({change}) 2>&1 | grep -q Read-only || echo '{change}'\n"
                     for change in changes)
    script += "test ! -w dir/file && cp dir/file /tmp/copy && cat /tmp/copy"
    assert box.output("bash", "-c", script, options=("--read-only",)) == "content"


def test_edits_on_the_host_show_inside(box):
    for name in ("edited", "replaced", "removed"):
        box.write(name, "old ")
    script = "cat *; echo; read; cat *; echo; echo *"
    with box.start("run", "--", "bash", "-c", script) as process:
        assert harness.read_line(process.stdout) == "old old old "
        box.write("edited", "edited ")
        box.write("added", "added ")
        box.write("next", "replaced").rename(box.project / "replaced")
        (box.project / "removed").unlink()
        box.expect_project_as_it_is()
        output, _ = process.communicate("\n", harness.HANG_GUARD)
    assert output == "added edited replaced\nadded edited replaced\n"


def test_a_host_fifo_is_not_the_guests_fifo(box):
    os.mkfifo(box.project / "fifo")
    hosts = os.open(box.project / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    try:
        assert box.sh("exec 9<>fifo; echo inside >&9; echo again >&9; read -u 9; echo $REPLY") == \
            "inside\n"
        assert os.read(hosts, 100) == b""
    finally:
        os.close(hosts)


def test_files_of_another_user(box):
    """The permission checks that need a second owner, compared with the kernel's."""
    if os.geteuid() != 0:
        pytest.skip("only root can make files for another user")
    for name, mode in (("sticky/theirs", 0o644), ("open/theirs", 0o644), ("open/shared", 0o666)):
        os.chown(box.write(name, "x", mode), 4242, 4242)
    for name, mode in (("sticky", 0o1777), ("open", 0o2777)):
        os.chown(box.project / name, 4242, 4242)
        (box.project / name).chmod(mode)
    script = """exec 2>&1
        echo >open/theirs; chmod 600 open/shared; touch -d @1 open/shared; touch open/shared
        mv sticky/theirs sticky/moved; touch sticky/mine; mv -f sticky/mine sticky/theirs
        rm -f sticky/theirs open/theirs; mkdir open/made; stat -c '%n %a %u %g' */*"""
    inside = box.output("bash", "-c", script)
    assert inside == box.native("bash", "-c", script).stdout
    assert ("not permitted" in inside) == (box.identity.uid != 0)


def test_proc_lists_only_the_sandbox(box):
    script = "sleep 600 & echo $$ $!; cd /proc; echo [0-9]*; kill $!"
    own, listed = (set(line.split()) for line in box.sh(script).splitlines())
    assert own <= listed
    assert len(listed - own - {"1"}) <= 1, "only the sandbox's init may be listed besides"


def test_a_host_process_has_no_proc_entry(box):
    with box.spawn("cat") as outsider:
        assert "No such file" in refusal(box, f"cat /proc/{outsider.pid}/cmdline")


def test_proc_shows_no_scratch_path(box):
    script = "cp /bin/bash copy; ./copy -c 'exec 9>new; ls -l /proc/$$/{,fd}; cat /proc/$$/maps' "
    seen = box.sh(script + "2>&1 || true; cat /proc/mounts /proc/self/mountinfo")
    assert f"{box.project}/copy" in seen and f"{box.project}/new" in seen
    assert str(box.state) not in seen


WATCHER = """
import ctypes, os, struct
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
libc.inotify_add_watch(fd, b".", 0x8 | 0x80 | 0x200)  # closed after writing, moved to, deleted
os.listdir(), os.path.exists("new"), os.stat("file")
print("ready", flush=True)
for _ in range(3):
    event = os.read(fd, 32)  # room for one
    name = event[16:].rstrip(b"\\0").decode()
    print(hex(struct.unpack_from("iI", event)[1]), name,
          os.path.exists(name) and os.path.getsize(name), flush=True)
"""


def test_a_watch_hears_of_the_hosts_edits_and_then_sees_them(box):
    file = box.write("file", "old")
    box.write("../draft", "hello")
    with box.start("run", "python3", "-c", WATCHER) as process:
        harness.read_line(process.stdout)
        file.write_text("longer")
        assert harness.read_line(process.stdout) == "0x8 file 6"
        (box.root / "draft").rename(box.project / "new")
        assert harness.read_line(process.stdout) == "0x80 new 5"
        file.unlink()
        assert harness.read_line(process.stdout) == "0x200 file False"
        assert process.wait() == 0
        box.expect_project_as_it_is()


def test_a_watch_does_not_follow_a_directory_out_of_the_view(user_box):
    script = """import ctypes, os
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
for name in b"moved", b"other": libc.inotify_add_watch(fd, name, 0x100)  # created
print(flush=True)
print(os.read(fd, 4096)[16:].rstrip(b"\\0").decode(), flush=True)"""
    for name in ("moved/file", "other/file"):
        user_box.write(name)
    with user_box.start("run", "python3", "-c", script) as process:
        harness.read_line(process.stdout)
        user_box.native("sh", "-c", "mv moved ..; touch ../moved/secret other/public")
        assert harness.read_line(process.stdout) == "public"
        assert process.wait() == 0
        user_box.expect_project_as_it_is()


def test_a_mount_point_inside_the_target(user_box):
    inner = user_box.project / "mounted"
    inner.mkdir()
    with lab.own_namespaces():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1M,mode=755", "none", inner],
                       check=True)
        user_box.write("mounted/file", "inner\n")
        user_box.write("mounted/gone")
        assert user_box.sh("cd mounted; echo more >>file; rm gone; mkdir new; ls; cd ..; "
                           "cat mounted/file; find . -xdev -name file") == (
            "file\nnew\ninner\nmore\n")
        assert user_box.native(user_box.binary, "apply").returncode == 0
        assert sorted(os.listdir(inner)) == ["file", "new"]
        assert (inner / "file").read_text() == "inner\nmore\n"
