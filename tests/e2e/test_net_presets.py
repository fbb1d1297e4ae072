"""The network presets serve the real tools, against a mock of the hosts that those are sent to."""

import contextlib
import dataclasses
import hashlib
import io
import json
import ssl
import subprocess
import zipfile

import pytest

import harness
import images
from lab import GOOD, Server, allow, lines
from origin import Handler
from test_terminal import Terminal
from test_toolchains import need

pytest_plugins = ["lab"]

STORAGE, S3 = "storage.googleapis.com", "github-cloud.s3.amazonaws.com"
CLOUD = "github-cloud.githubusercontent.com"
HOSTS = ("proxy.golang.org", STORAGE, "github.com", "lfs.github.com", CLOUD, S3, "repo.yarnpkg.com")
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
MODULE = f"https://{STORAGE}/proxy-golang-org-prod/1a-example.com:m-v1.0.0.zip?Signature=a%2Fb"
CODE = 'for url; do curl -so /dev/null -w "%{http_code} " "$url"; done'


class Site(Handler):
    """Answers from `pages`, which maps a URL to a body, to a URL to go to, or to a function."""

    def serve(self):
        url, body = f"https://{self.headers['Host']}{self.path}", self.read_body()
        self.server.requests.append((self.command, url, body))
        page = self.server.pages.get(url, b"")
        if isinstance(page, str):
            return self.reply(b"", 302, Location=page)
        if callable(page):
            return self.reply(page(body), Content_Type="application/vnd.git-lfs+json")
        return self.reply(page)


@dataclasses.dataclass
class Internet:
    certificate: object
    pages: dict = dataclasses.field(default_factory=dict)
    requests: list = dataclasses.field(default_factory=list)


@pytest.fixture
def internet(lab, tmp_path):
    """Its certificate stands for the system's roots."""
    need("openssl", "curl")
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=t "
        f"-addext subjectAltName=DNS:{',DNS:'.join(HOSTS)} -keyout key.pem -out cert.pem".split(),
        cwd=tmp_path, check=True, capture_output=True)
    mock = Internet(tmp_path / "cert.pem")
    mock.certificate.chmod(0o644)
    subprocess.run(["mount", "--bind", mock.certificate, BUNDLE], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(mock.certificate, tmp_path / "key.pem")
    lab.zone.update({host: [GOOD] for host in HOSTS})

    def handle(client):
        with context.wrap_socket(client, server_side=True) as stream:
            Site(stream, None, mock)

    with Server(handle, (GOOD, 443)):
        yield mock


def shell(box, text, *rules):
    result = box.run("bash", "-ec", text, options=["--rm", *allow(*rules)])
    assert (result.returncode, lines(result)) == (0, []), result.stderr
    return result.stdout


def codes(box, options, *urls):
    return box.run("sh", "-c", CODE, "-", *urls, options=["--rm", *options]).stdout.split()


def test_go_follows_the_proxy_to_its_bucket(user_box, internet):
    need("go")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as module:
        module.writestr("example.com/m@v1.0.0/m.go", "package m\n")
    version = "https://proxy.golang.org/example.com/m/@v/v1.0.0"
    internet.pages.update({
        version + ".info": b'{"Version": "v1.0.0"}', version + ".mod": b"module example.com/m\n",
        version + ".zip": MODULE, MODULE: archive.getvalue()})
    assert shell(user_box, "GOSUMDB=off go mod download example.com/m@v1.0.0; "
                 "cat ~/go/pkg/mod/example.com/m@v1.0.0/m.go", "@go") == "package m\n"


def test_git_lfs_pushes_and_pulls(user_box, internet):
    need("git-lfs")
    content = b"large\n"
    oid = hashlib.sha256(content).hexdigest()
    path = f"/alambic/media/1/{oid[:2]}/{oid[2:4]}/{oid}?actor_id=1"
    verify = f"https://lfs.github.com/me/app/objects/{oid}/verify"

    def batch(body):
        urls = {"download": f"https://{CLOUD}{path}"}
        if json.loads(body)["operation"] == "upload":
            urls = {"upload": f"https://{S3}{path}", "verify": verify}
        actions = {name: {"href": url} for name, url in urls.items()}
        entry = {"oid": oid, "size": len(content), "authenticated": True, "actions": actions}
        return json.dumps({"objects": [entry]}).encode()

    internet.pages.update({"https://github.com/me/app.git/info/lfs/objects/batch": batch,
                           f"https://{CLOUD}{path}": content})
    assert shell(user_box, f"""git init -q; git remote add origin https://github.com/me/app.git
        git config lfs.locksverify false; echo large | git lfs clean f >pointer
        git lfs push --object-id origin {oid} >&2
        rm -r .git/lfs; git lfs smudge f <pointer""", "@github") == "large\n"
    assert ("PUT", f"https://{S3}{path}", content) in internet.requests
    assert verify in [url for _, url, _ in internet.requests]


def test_corepack_fetches_yarn(user_box, internet):
    need("corepack")
    internet.pages["https://repo.yarnpkg.com/4.1.0/packages/yarnpkg-cli/bin/yarn.js"] = \
        b"console.log('yarn')"
    user_box.write(user_box.project / "package.json", '{"packageManager": "yarn@4.1.0"}')
    assert shell(user_box, f"NODE_EXTRA_CA_CERTS={BUNDLE} corepack yarn", "@npm") == "yarn\n"


def test_nobody_elses_bucket_is_open(user_box, internet):
    text = f"""code() {{ curl -so /dev/null -w '%{{http_code}} ' "$@"; }}
        code '{MODULE}'; code -XPUT '{MODULE}'; code https://{STORAGE}/thief/a
        code --path-as-is https://{STORAGE}/proxy-golang-org-prod/../thief/a
        code https://{STORAGE}/proxy-golang-org-prod-thief/a
        code -H 'Host: thief.{STORAGE}' '{MODULE}'
        code -XPUT -H 'Host: thief.s3.amazonaws.com' https://{S3}/alambic/a
        code --connect-to ::proxy.golang.org: https://{STORAGE}/thief/a"""
    result = user_box.run("bash", "-c", text, options=["--rm", *allow("@go", "@github")])
    assert result.stdout.split() == ["200", *["403"] * 6, "000"]
    assert internet.requests == [("GET", MODULE, b"")]


@pytest.mark.parametrize("wider", [STORAGE, "*.googleapis.com", GOOD])
def test_a_wider_rule_keeps_its_meaning(user_box, internet, wider):
    """The server's own certificate is the only one that this curl trusts."""
    user_box.write(user_box.project / "only.pem", internet.certificate.read_text())
    text = f"curl -sS --cacert only.pem --capath /none -d x https://{STORAGE}/mine/a"
    for rules in (("@go", wider), (wider, "@go")):
        shell(user_box, text, *rules)
    assert len(internet.requests) == 2


@pytest.mark.parametrize("options, expected", [
    ([*allow("@go"), "--allow-http", f"GET {STORAGE}/mine/*"], "200 200 403"),
    ([*allow("@go", STORAGE + ":8443")], "200 403 403"),
    ([*allow("@go"), "--deny-net", "@go"], "000 000 000"),
    ([*allow("@go"), "--deny-net", STORAGE], "000 000 000"),
    ([*allow(STORAGE), "--deny-net", "@go"], "200 200 200"),
])
def test_beside_other_rules(user_box, internet, options, expected):
    urls = (MODULE, f"https://{STORAGE}/mine/a", f"https://{STORAGE}/thief/a")
    assert codes(user_box, options, *urls) == expected.split()


def test_a_bucket_changes_no_variable_and_keeps_an_images_roots(user_box, lab):
    assert shell(user_box, "env | grep -c 'CERT\\|CA_\\|CAINFO' || true", "@go") == "0\n"
    image = images.layout(user_box, images.tar(
        *images.host_programs("cat"), images.entry(BUNDLE[1:], b"the image's\n"))).path
    bundle = user_box.output("cat", BUNDLE, options=["--rm", *allow("@go"), "--image", image])
    assert bundle.startswith("the image's\n") and bundle.count("BEGIN CERTIFICATE") == 1


@pytest.mark.parametrize("first, bucket", [([], "000"), (["@pypi"], "000"), (["@github"], "200")])
def test_a_preset_for_a_running_sandbox(user_box, internet, first, bucket):
    text = f"{harness.WAIT}; {CODE}"
    with user_box.start("run", "--name", "n", *allow(*first), "sh", "-c", text, "-",
                        "https://proxy.golang.org/", MODULE, f"https://{STORAGE}/thief/a") as run:
        assert harness.read_line(run.stdout) == "ready"
        granted = user_box.cordon("allow", "n", "--allow-net", "@go")
        output = run.communicate("\n", harness.HANG_GUARD)[0].split()
    assert output == ["200", bucket, "403" if bucket == "200" else "000"]
    assert (granted.returncode, "only at its start" in granted.stderr) == (0, bucket == "000")


def test_a_preset_that_settles_a_question_opens_only_its_bucket(user_box, internet):
    script = f"set -- '{MODULE}' https://{STORAGE}/thief/a; {CODE}; echo over"
    with contextlib.closing(Terminal(user_box)) as terminal, \
            terminal.run(script, ["--name", "n", "--ask", *allow("@github")]) as process:
        terminal.expect(f"allow {STORAGE}:443? ")
        user_box.cordon("allow", "n", "--allow-net", "@go").check_returncode()
        terminal.expect("over")
        assert terminal.finish(process) == 0
    assert internet.requests == [("GET", MODULE, b"")]
