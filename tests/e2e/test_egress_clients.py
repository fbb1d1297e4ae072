"""Real clients reach an allowed name over TLS or SSH, unconfigured, and fail on another."""

import contextlib
import functools
import http.server
import io
import json
import os
import ssl
import subprocess
import tarfile
import zipfile

import pytest

import harness
from lab import EVIL, GOOD, Server, allow, lines, untouched_listener
from test_toolchains import need
from test_withheld import COMMIT, SECRET, plant, with_token_in_git

pytest_plugins = ["lab"]

JAVA = """
import java.net.URI;
import java.net.http.*;
class Get {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(arguments[0])).build();
        var client = HttpClient.newHttpClient();
        System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""
GO = """
package main
import ("io"; "log"; "net/http"; "os")
func main() {
    response, err := http.Get(os.Args[1])
    if err != nil { log.Fatal(err) }
    io.Copy(os.Stdout, response.Body)
}
"""

# For each: what prepares it on the host, what prints 42 inside, and how it words the refusal.
CLIENTS = {
    "curl": ("", "curl -sS --cacert cert.pem https://$HOST/answer", "Could not resolve host"),
    "git": ("", "git -c http.sslCAInfo=$PWD/cert.pem clone -q https://$HOST/repo/.git /tmp/clone; "
                "cat /tmp/clone/answer", "Could not resolve host"),
    "node": ("", "node -e 'fetch(process.argv[1]).then(it => it.text()).then(console.log)' "
                 "https://$HOST/answer", "ENOTFOUND"),
    "npm": ("", "cd /tmp; npm install --no-audit --no-update-notifier --fetch-retries 0 "
                "--cafile $NODE_EXTRA_CA_CERTS --registry https://$HOST answer-js >&2; "
                "node -p 'require(\"answer-js\")'",
            "ENOTFOUND"),
    "pip": ("", "pip install -q --disable-pip-version-check --retries 1 --cert cert.pem -v "
                "--target /tmp/site -i https://$HOST/simple answer >&2; "
                "python3 /tmp/site/answer.py", "Name or service not known"),
    "java": ("keytool -importcert -noprompt -file cert.pem -keystore trust -storepass changeit; "
             "javac Get.java",
             "java -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=changeit "
             "Get https://$HOST/answer", "UnresolvedAddressException"),
    "go": ("CGO_ENABLED=0 go build -o get get.go",
           "SSL_CERT_FILE=cert.pem ./get https://$HOST/answer", "no such host"),
}
QUICK = ("curl", "git", "node")


def shell(directory, script):
    subprocess.run(["bash", "-ec", script], cwd=directory, check=True, capture_output=True,
                   env={"PATH": harness.SYSTEM_PATH, "HOME": directory})


def add_packages(site):
    (site / "simple/answer").mkdir(parents=True)
    with zipfile.ZipFile(site / "simple/answer/answer-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("answer.py", "print(42)")
        wheel.writestr("answer-1.dist-info/METADATA",
                       "Metadata-Version: 2.1\nName: answer\nVersion: 1\n")
        wheel.writestr("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("answer-1.dist-info/RECORD", "")
    package = {"name": "answer-js", "version": "1.0.0"}
    with tarfile.open(site / "answer.tgz", "w:gz") as archive:
        for name, text in (("package.json", json.dumps(package)),
                           ("index.js", "module.exports = 42")):
            member = tarfile.TarInfo("package/" + name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    version = {**package, "dist": {"tarball": "https://good.test/answer.tgz"}}
    (site / "answer-js").write_text(json.dumps(
        {"name": "answer-js", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need("openssl", "git")
    made = tmp_path_factory.mktemp("site")
    shell(made, """
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
            -subj /CN=good.test -addext subjectAltName=DNS:good.test -keyout key.pem -out cert.pem
        echo 42 >answer
        git init -q repo; cd repo; cp ../answer .; git add .
        git -c user.name=test -c user.email=test@good.test commit -qm test; git update-server-info
    """)
    add_packages(made)
    return made


class Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass


def serve_https(site, client):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site / "cert.pem", site / "key.pem")
    with context.wrap_socket(client, server_side=True) as secured:
        Files(secured, None, None, directory=site)


def check_both_names(box, lab, script, port, refusal, *options):
    def run(host):
        return box.run("bash", "-ec", f"export HOST={host}; {script}", options=[
            "--rm", *options, *allow(f"good.test:{port}"),
            "-e", f"NODE_EXTRA_CA_CERTS={box.project}/cert.pem"])

    with untouched_listener((EVIL, port)):
        reached, refused = run("good.test"), run("evil.test")
    assert (reached.stdout.strip(), lines(reached)) == ("42", []), reached.stderr
    assert refused.returncode != 0 and refusal in refused.stderr
    (line,) = lines(refused)
    rule = "evil.test:22" if port == 22 else "evil.test"
    assert line.endswith(f"tried to resolve 'evil.test'; allow it with --allow-net {rule}")
    assert lab.asked == {"good.test"}


@pytest.mark.parametrize("client", [
    pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in CLIENTS])
def test_https(box, lab, site, client):
    need(client)
    prepare, script, refusal = CLIENTS[client]
    box.write("cert.pem", (site / "cert.pem").read_text())
    box.write("Get.java", JAVA)
    box.write("get.go", GO)
    box.native("bash", "-ec", prepare).check_returncode()
    with Server(functools.partial(serve_https, site), (GOOD, 443)):
        check_both_names(box, lab, script, 443, refusal)


@pytest.mark.slow
def test_private_mirrors_and_a_commit_work_among_secrets(user_box, lab, site):
    need("npm", "pip")
    with_token_in_git(user_box)
    plant(user_box)
    user_box.write("cert.pem", (site / "cert.pem").read_text())
    user_box.write(".gitignore", "node_modules\n")
    user_box.write(".npmrc", f"registry=https://good.test/\n//good.test/:_authToken={SECRET}\n"
                   f"cafile={user_box.project}/cert.pem\naudit=false\nupdate-notifier=false\n")
    user_box.write("pip.conf", f"[global]\nindex-url = https://me:{SECRET}@good.test/simple\n"
                   "cert = cert.pem\ndisable-pip-version-check = true\n")
    needs = {"name": "app", "dependencies": {"answer-js": "1.0.0"}}
    user_box.write("package.json", json.dumps(needs))
    user_box.write("package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {
        "": needs, "node_modules/answer-js": {"version": "1.0.0"}}}))
    with Server(functools.partial(serve_https, site), (GOOD, 443)):
        seen = user_box.sh(f"""
            npm ci >&2; node -p 'require("answer-js")'
            PIP_CONFIG_FILE=pip.conf pip install -q --target /tmp/site answer >&2
            python3 /tmp/site/answer.py
            git add -A; {COMMIT} -m work; git log --format=%s -1
            git log -p | grep -c {SECRET} || grep -rls {SECRET} . ~ /tmp /proc/self/environ || true
        """, options=["--rm", *allow("good.test")])
    assert seen.split() == ["42", "42", "work", "0"]


@pytest.mark.slow
def test_ssh(box, lab, tmp_path):
    need("ssh", "/usr/sbin/sshd")
    shell(tmp_path, "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
    box.write("key", (tmp_path / "user").read_text(), 0o600)
    box.write("known", "good.test " + (tmp_path / "host.pub").read_text())
    settings = [f"HostKey={tmp_path}/host", f"AuthorizedKeysFile={tmp_path}/user.pub",
                "StrictModes=no", "ForceCommand=echo 42", "DisableForwarding=yes"]
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)
    os.mkdir("/run/sshd", 0o755)

    def serve(client):
        client.setblocking(True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(["/usr/sbin/sshd", "-iqe", "-f", os.devnull,
                            *[f"-o{setting}" for setting in settings]],
                           stdin=client, stdout=client, timeout=harness.HANG_GUARD)

    with Server(serve, (GOOD, 22)):
        check_both_names(box, lab, "ssh -n -i key -oBatchMode=yes -oUserKnownHostsFile=known "
                         "root@$HOST true", 22, "Could not resolve hostname", "--allow-read", "key")
