"""`cordon learn`."""

import http.server
import io
import json
import shutil
import tarfile

import pytest

from harness import SYSTEM_PATH, one_line, sandboxes
from lab import Server, untouched_listener


def learn(box, *command, options=()):
    """Returns the lines of the policy that it writes to ../policy.yaml, without the heading."""
    result = box.cordon("learn", "-o", "../policy.yaml", *options, "--", *command)
    assert result.returncode == 0, result.stderr
    assert not sandboxes(box)
    return (box.root / "policy.yaml").read_text().splitlines()[1:]


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def publish_package(site, url):
    package = {"name": "answer", "version": "1.0.0"}
    with tarfile.open(site / "answer.tgz", "w:gz") as archive:
        for name, text in (("package.json", json.dumps(package)), ("index.js", "console.log(42)")):
            member = tarfile.TarInfo("package/" + name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    version = {**package, "dist": {"tarball": f"{url}/answer.tgz"}}
    (site / "answer").write_text(json.dumps(
        {"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))


@pytest.mark.skipif(not shutil.which("npm", path=SYSTEM_PATH), reason="npm is not installed")
def test_the_policy_for_an_npm_install_lets_it_pass(user_box, tmp_path):
    user_box.write("package.json", '{"dependencies": {"answer": "1"}}')
    with Server(lambda client: Files(client, None, None, directory=tmp_path)) as registry:
        url = f"http://localhost:{registry.port}"
        publish_package(tmp_path, url)
        script = (f"npm install --no-audit --no-update-notifier --fetch-retries 0 --registry {url}"
                  " >&2 && node node_modules/answer")
        lines = learn(user_box, "sh", "-c", script)
        assert not registry.clients
        assert [line for line in lines if not line.startswith("  #")][-2:] == [
            "allow-net:", f"  - localhost:{registry.port}  # SENSITIVE: a service of this host"]
        assert user_box.sh(script, options=["--policy", "../policy.yaml"]) == "42\n"


def test_it_adds_names_and_lifts_no_deny_rule(user_box):
    user_box.write("a.key")
    user_box.write(".netrc")
    with untouched_listener(("127.0.0.1", 0)) as port:
        script = (f"cat a.key .netrc; : >/dev/tcp/good.test/{port}; : >/dev/tcp/bad.test/{port}; "
                  "touch new")
        pins = ["--add-host", "good.test:127.0.0.1", "--add-host", "bad.test:127.0.0.1"]
        lines = learn(user_box, "bash", "-c", script,
                      options=["--deny-read", "*.key", "--deny-net", "bad.test", *pins])
    assert lines == [
        "allow-read:", f"  # - {user_box.project}/.netrc  # SENSITIVE: it is withheld by default",
        "deny-read:", '  - "*.key"', "allow-net:", f"  - good.test:{port}",
        "deny-net:", "  - bad.test",
        "add-host:", "  - good.test:127.0.0.1", "  - bad.test:127.0.0.1"]


def test_an_existing_file_is_replaced_only_on_request(user_box):
    path = user_box.write(user_box.root / "policy.yaml", "timeout: 1h\n")
    result = user_box.cordon("learn", "-o", path, "echo", "ran")
    assert "--force" in one_line(result, 125) and not result.stdout
    result = user_box.cordon("learn", "-o", path, "--force", "--allow-read", "absent", "true")
    assert "absent" in one_line(result, 125)
    assert path.read_text() == "timeout: 1h\n"
    assert learn(user_box, "true", options=["--policy", path, "--force"]) == ["timeout: 1h"]


def test_it_adds_hidden_files_only_if_the_command_failed(user_box):
    for name in ("notes", ".ssh/config", "api-token", "denied", "photos/a", "other"):
        user_box.write(user_box.home / name)
    (user_box.project / "link").symlink_to(user_box.home / "other")
    tool = user_box.write(user_box.home / ".cargo/bin/tool", "#!/bin/sh\n", 0o755)
    user_box.env["PATH"] += f":{tool.parent}"
    script = ("cat ~/notes ~/.ssh/config ~/api-token ~/denied ~/absent $PWD/link "
              f"{user_box.state}; ls ~/photos; tool")
    options = ["--force", "--deny-read", "~/denied"]
    assert learn(user_box, "sh", "-c", script + "; true", options=options) == \
        ["deny-read:", "  - ~/denied"]
    lines = learn(user_box, "sh", "-c", script, options=options)
    assert [line for line in lines if not line.startswith("  #")] == \
        ["allow-read:", "  - ~/notes  # SENSITIVE: a file in your home",
         "deny-read:", "  - ~/denied", "with:", "  - rust"]
    assert "  # - ~/.ssh/config  # SENSITIVE: it may hold credentials" in lines
    assert "  # - ~/api-token  # SENSITIVE: its name suggests credentials" in lines
    assert not [line for line in lines if "absent" in line or "state" in line]
    user_box.sh("cat ~/notes; tool", options=["--policy", "../policy.yaml"])


def test_a_socket_of_the_host_is_commented_out(user_box):
    path = user_box.root / "socket"
    with Server(lambda client: None, path) as server:
        lines = learn(user_box, "test", "-S", path)
        assert not server.clients
    assert lines[-2:] == [
        "allow-socket:", f"  # - {path}  # SENSITIVE: a socket of the host can lead anywhere"]


def test_it_writes_to_standard_output_and_through_no_other_link(user_box):
    result = user_box.cordon("learn", "-o", "/dev/stdout", "--timeout", "1h", "true")
    assert result.stdout.endswith("\ntimeout: 1h\n")
    other = user_box.write(user_box.home / "other", "mine")
    (user_box.root / "policy.yaml").symlink_to(other)
    assert learn(user_box, "true", options=["--force", "--quiet"]) == ["quiet: true"]
    assert other.read_text() == "mine"


def test_it_sees_a_named_sandbox_and_leaves_it_as_it_is(user_box):
    user_box.write("a.key")
    user_box.write("gone")
    script = "echo one >made; echo two >/tmp/kept; rm gone; touch -d 2001-02-03 made"
    assert user_box.cordon("run", "--name", "old", "--deny-read", "*.key", "--deny-net", "bad.test",
                           "--", "sh", "-c", script).returncode == 0
    look = "date -r made +%F; cat made /tmp/kept; ls; cat a.key"
    script = f"{look}; : >/dev/tcp/bad.test/80; echo more >>made; rm /tmp/kept"
    result = user_box.cordon("learn", "-o", "../out", "--name", "old", "--", "bash", "-c", script)
    assert result.stdout.split() == ["2001-02-03", "one", "two", "a.key", "made"], result.stderr
    assert "--deny-read" in result.stderr
    assert (user_box.root / "out").read_text().splitlines()[1:] == ["name: old"]
    assert user_box.cordon("run", "--name", "old", "--", "sh", "-c", look).stdout == result.stdout
    assert user_box.cordon("learn", "-o", "../new", "--name", "new", "touch", "a").returncode == 0
    assert [it["name"] for it in json.loads(user_box.cordon("ls", "--json").stdout)] == ["old"]


def test_a_sandbox_that_cannot_be_continued_is_no_empty_start(user_box):
    assert user_box.cordon("run", "--name", "old", "touch", "made").returncode == 0
    result = user_box.cordon("learn", "-o", "../out", "--name", "old", "--no-target", "true")
    assert "different target" in one_line(result, 125)
