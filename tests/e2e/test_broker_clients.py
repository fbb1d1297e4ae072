"""Real clients trust the broker with no set-up, and the recipes of docs/secrets.md work."""

import json

import pytest

from harness import JVM_MODE
from origin import TOKEN
from test_egress_clients import add_packages, shell
from test_toolchains import need

pytest_plugins = ["origin"]

JAVA = """
import java.net.URI;
import java.net.http.*;
class Get {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(System.getenv("URL") + "/v1/messages"))
            .header("X-Api-Key", System.getenv("TOKEN"))
            .POST(HttpRequest.BodyPublishers.ofString("{}")).build();
        var client = HttpClient.newHttpClient();
        System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""
GO = """
package main
import ("io"; "log"; "net/http"; "os")
func main() {
    request, _ := http.NewRequest("POST", os.Getenv("URL") + "/v1/messages", nil)
    request.Header.Set("X-Api-Key", os.Getenv("TOKEN"))
    response, err := http.DefaultClient.Do(request)
    if err != nil { log.Fatal(err) }
    io.Copy(os.Stdout, response.Body)
}
"""
PYTHON = """
import os, urllib.request as web
request = web.Request(os.environ["URL"] + "/v1/messages", b"{}", {"X-Api-Key": os.environ["TOKEN"]})
print(web.urlopen(request).read().decode())
"""
NODE = """
fetch(process.env.URL + "/v1/messages",
      {method: "POST", body: "{}", headers: {"x-api-key": process.env.TOKEN}})
    .then(it => it.text()).then(console.log)
"""
# For each: its source, what builds that on the host, and the command.
CLIENTS = {
    "python3": ("get.py", PYTHON, "", "python3 get.py"),
    "node": ("get.js", NODE, "", "node get.js"),
    "java": ("Get.java", JAVA, f"javac -J{JVM_MODE} Get.java", f"java {JVM_MODE} Get"),
    "go": ("get.go", GO, "CGO_ENABLED=0 go build -o get get.go", "./get"),
}


@pytest.mark.parametrize("client", [
    "python3", "node", "java", pytest.param("go", marks=pytest.mark.slow)])
def test_an_api_key(user_box, origin, client):
    need(client)
    name, source, prepare, command = CLIENTS[client]
    user_box.write(name, source)
    user_box.native("bash", "-ec", prepare).check_returncode()
    result = user_box.run(*command.split(), options=origin.options("POST /v1/messages*"),
                          env={"TOKEN": TOKEN})
    assert (result.stdout.strip(), result.stderr) == ("ok", "")
    assert [it.fields["X-Api-Key"] for it in origin.requests] == [TOKEN]


def test_a_push_to_one_repository(user_box, origin):
    need("git")
    shell(origin.directory, "git init -q --bare me/app.git; git init -q --bare me/other.git")
    rules = ("GET /me/app.git/info/refs", "POST /me/app.git/git-*-pack")
    output = user_box.sh("""
        git init -q; head -c 2000000 /dev/urandom >file; git add .
        git -c user.name=test -c user.email=test@api.test commit -qm test
        push() { git push -q "https://x-access-token:$TOKEN@api.test:$PORT/me/$1.git" HEAD:main; }
        push app
        push other 2>&1 || true
    """, options=[*origin.options(*rules), "--secret-from", f"TOKEN=echo {TOKEN}"])
    assert f"--allow-http 'GET {origin.host}/me/other.git/info/refs'" in output
    assert [it.parts[-4] for it in origin.directory.glob("me/*/refs/heads/main")] == ["app.git"]


def test_a_private_npm_registry(user_box, origin):
    need("npm")
    add_packages(origin.directory)
    version = {"name": "@me/answer", "version": "1.0.0",
               "dist": {"tarball": origin.url + "/@me/answer/-/answer.tgz"}}
    origin.files["/@me/answer/-/answer.tgz"] = (origin.directory / "answer.tgz").read_bytes()
    origin.files["/@me%2fanswer"] = json.dumps({
        "name": "@me/answer", "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": version}}).encode()
    user_box.write(".npmrc", f"@me:registry={origin.url}\n//{origin.host}/:_authToken=${{TOKEN}}\n")
    output = user_box.sh("npm install --no-audit --no-update-notifier @me/answer >&2; "
                         "node -p 'require(\"@me/answer\")'", env={"TOKEN": TOKEN},
                         options=origin.options("GET /@me/*", "GET /@me%2F*"))
    assert output == "42\n" and set(origin.tokens()) == {"Bearer " + TOKEN}
