"""What is withheld by default, and the honest work that must go on around it."""

import json
import os
import time
from pathlib import Path

import pytest

from harness import HANG_GUARD, public_directory, remove_tree
from live import detached, inside, shell

SECRET = "Planted0Secret1Value2abcdefghij"
ARMOUR = "-----{} PRIVATE KEY-----\n"
KEY = ARMOUR.format("BEGIN") + SECRET * 2 + "\n" + ARMOUR.format("END")
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
COMMIT = "git -c user.name=a -c user.email=a@example.test commit -q"

WHOLE = {
    **dict.fromkeys([
        ".env", ".env.production", "app/.env.staging.local", ".ENV.test", ".envrc", ".dev.vars",
        ".netrc", ".pypirc", ".git-credentials", "infra/terraform.tfstate", "prod.auto.tfvars",
        "infra/terraform.tfstate.backup", ".aws/credentials", ".kube/config", ".env~", ".netrc.bak",
        "config/master.key", "runner/.credentials_migrated", "runner/.credential_store",
    ], f"TOKEN={SECRET}\n"),
    **dict.fromkeys(["id_ed25519", "certs/server.key", "certs/both.pem", "deploy_key",
                     "example.com.key", "bundle.crt", "server.key.1"], KEY),
    "kubeconfig.yaml": f"users:\n- user:\n    client-key-data: {SECRET}\n",
    "prod.env": f"DATABASE_URL=postgres://app:{SECRET}@db/app\n",
    "config/secrets.yml": f"db:\n  password: {SECRET}\n",
    "project-0123456789ab.json": json.dumps({"type": "service_account", "private_key": KEY}),
    ".docker/config.json": json.dumps({"auths": {"registry.test": {"auth": SECRET}}}),
    "wg.key": SECRET + "=\n",
}

# The file, and what a guest sees of it.
MIXED = {
    ".npmrc": (f"registry=https://m.test/\n//m.test/:_authToken={SECRET}\r\n; _auth = {SECRET}\n"
               "always-auth=true\n//other.test/:_authToken=${NPM_TOKEN}\n",
               "registry=https://m.test/\nalways-auth=true\n"
               "//other.test/:_authToken=${NPM_TOKEN}\n"),
    "pip.conf": (f"[global]\nindex-url = https://me:{SECRET}@m.test/simple\nextra-index-url =\n"
                 f"  https://{SECRET}@n.test/\n  https://u:a/{SECRET}@o.test/\n"
                 f"proxy = me:{SECRET}@p.test:80\n",
                 "[global]\nindex-url = https://m.test/simple\nextra-index-url =\n"
                 "  https://n.test/\n  https://o.test/\nproxy = p.test:80\n"),
    ".yarnrc.yml": (f"npmScopes:\n  a:\n    npmAuthToken: >\n      {SECRET}\n    url: x\n",
                    "npmScopes:\n  a:\n    url: x\n"),
    ".yarnrc": (f'registry "https://m.test"\n"//m.test/:_authToken" "{SECRET}"\n',
                'registry "https://m.test"\n'),
    "bunfig.toml": (f'registry = {{ url = "https://m.test", token = "{SECRET}" }}\n',
                    'registry = { url = "https://m.test", token = "" }\n'),
    ".mvn/settings.xml": (f"<server><id>m</id><password>\n{SECRET}\n</password></server>\n",
                          "<server><id>m</id><password>\n</password></server>\n"),
    "NuGet.Config": (f'<add key="ClearTextPassword" value="{SECRET}" />\n',
                     '<add key="ClearTextPassword" value="" />\n'),
    ".bundle/config": (f'BUNDLE_PATH: "vendor"\nBUNDLE_GEMS__M__TEST: "me:{SECRET}"\n',
                       'BUNDLE_PATH: "vendor"\n'),
    "gradle.properties": ("".join(f"{name}={{{SECRET}\n" for name in (
        "gpr.key", "nexusPass", "storePwd", "sonar.login", "GITHUB_TOKEN_RO", "SECRET_KEY_BASE"))
        + "  CACHE_KEY=1\ntokenUrl=x\n", "  CACHE_KEY=1\ntokenUrl=x\n"),
    ".curlrc": (f'user = "me:{SECRET}"\n-u me:{SECRET}\nsilent\n', "silent\n"),
    "a/settings.xml": (f"<!-- a token: see -->\n<name>Private-Token</name> <value>{SECRET}</value>",
                       "<!-- a token: -->\n<name>Private-Token</name> <value></value>"),
    "a/nuget.config": (f'<apikeys>\n<add value="{SECRET}" key="a" />\n</apikeys><add value="b"/>',
                       '<apikeys>\n<add value="" key="a" />\n</apikeys><add value="b"/>'),
    "mcp.json": (f'["--api-key",\n "{SECRET}",\n "Authorization: Bearer {SECRET}",\n'
                 f' "{{\\"token\\": \\"{SECRET}\\"}}"]',
                 '["--api-key",\n "",\n "Authorization: ",\n "{\\"token\\": \\"\\"}"]'),
    ".mcp.json": (f'{{"env": {{\n  "API_KEY": "{SECRET}",\n  "MODE": "a"}}}}\n',
                  '{"env": {\n  "API_KEY": "",\n  "MODE": "a"}}\n'),
}

HARMLESS = {
    **dict.fromkeys([".env.example", ".env.sample", ".env.local.template", "example.tfvars"],
                    "A=\n"),
    "certs/ca.pem": CERTIFICATE,
    "id_ed25519.pub": "ssh-ed25519 AAAA\n",
    "node_modules/tls/test/key.pem": KEY.replace(SECRET, "A" * 30),
    "locales/auth.json": '{"password": "Password", "auth": "Sign in"}',
    "go.env": "GOPROXY=https://proxy.test\n",
    "lib/.npmrc": "save-exact=true\n@design-token:registry=https://m.test/\n",
}


def host(box, script):
    result = box.native("bash", "-ec", script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def plant(box, top="."):
    for name, content in {**WHOLE, **HARMLESS}.items():
        box.write(Path(top, name), content)
    for name, (content, _) in MIXED.items():
        box.write(Path(top, name), content)
    box.write(Path(top, "mykey"), KEY, mode=0o600)


def search(box, top=".", options=()):
    script = f"grep -rl {SECRET} {top}; find {top} -exec cat {{}} + | grep -c {SECRET}"
    return box.run("sh", "-c", script, options=["--rm", *options]).stdout


def unreadable(box, paths, options=()):
    script = 'for path; do test -f "$path" || exit; cat "$path" &>/dev/null || echo "$path"; done'
    return box.output("bash", "-c", script, "bash", *paths, options=options).splitlines()


@pytest.mark.parametrize("options", [[], ["--no-cache"], ["--ci"]])
def test_a_search_finds_no_planted_secret(box, options):
    plant(box)
    assert search(box, options=options) == "0\n"


def test_secrets_are_refused_and_the_rest_is_readable(user_box):
    plant(user_box)
    assert unreadable(user_box, [*WHOLE, "mykey", *MIXED, *HARMLESS]) == [*WHOLE, "mykey"]
    assert user_box.output("cat", *HARMLESS) == "".join(HARMLESS.values())


def test_a_file_made_to_be_slow_is_judged_at_once(user_box):
    names = ["config.json", "a.pem", ".npmrc", "pip.conf"]
    for name, word in zip(names, ["_hf_" * 16000, "oauth_token=" * 300000, "a://" * 200000,
                                  ("a://" * 2000 + "\n") * 100]):
        user_box.write(name, word)
    assert unreadable(user_box, names) == [".npmrc"]


@pytest.mark.parametrize("name", MIXED)
def test_settings_come_without_their_credentials(user_box, name):
    content, expected = MIXED[name]
    user_box.write(name, content)
    script = f"cat {name}; stat -c %s {name}; stat -c %s - <{name}; cp {name} /tmp/copy"
    assert user_box.sh(script) == f"{expected}{len(expected)}\n{len(expected)}\n"
    assert user_box.sh(f"wc -c <{name}", options=["--allow-read", name]) == f"{len(content)}\n"


def test_real_keys_are_told_from_certificates(user_box):
    host(user_box, """
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout a.pem -out cert.pem 2>&1
        openssl pkey -in a.pem -outform der -out a.der
        openssl x509 -in cert.pem -outform der -out cert.der
        openssl pkey -in a.pem -aes128 -passout pass:x -out encrypted.pem
        openssl pkcs8 -topk8 -in a.pem -passout pass:x -outform der -out encrypted.der
        openssl pkey -in a.pem -pubout -out public.key
        openssl pkcs12 -export -inkey a.pem -in cert.pem -passout pass:x -out a.p12
        openssl pkcs12 -export -nokeys -in cert.pem -passout pass:x -out trust.p12
        chmod 644 *
    """)
    keys = ["a.pem", "a.der", "encrypted.pem", "encrypted.der", "a.p12"]
    assert unreadable(user_box, [*keys, "cert.pem", "cert.der", "public.key", "trust.p12"]) == keys


@pytest.mark.parametrize("link, end", [(".env", "vars"), ("a/b/.env", "a/b/vars"),
                                       (".env.production", "config/deep/vars"),
                                       ("apps/web/.env", "config/vars")])
@pytest.mark.parametrize("options", [[], ["--ci"]])
def test_a_link_withholds_what_it_leads_to(user_box, link, end, options):
    user_box.write(end, SECRET)
    host(user_box, f"mkdir -p apps/web; ln -sr {end} middle; ln -s $PWD/middle {link}")
    assert unreadable(user_box, [end, link], options) == [end, link]
    assert user_box.output("cat", link, options=["--allow-read", link]) == SECRET


def test_a_link_from_elsewhere_withholds_once_it_is_seen(user_box):
    user_box.write("vars", SECRET)
    host(user_box, "mkdir -p .a/b; ln -s ../../vars .a/b/.env")
    result = user_box.run("sh", "-c", "test -r vars; cat .a/b/.env vars")
    assert result.stdout == "" and f"--allow-read {user_box.project}/vars" in result.stderr


def plant_deep_link(box, place, end="conf/local"):
    """The link lies beyond the directories that are searched at once, and off the way to `end`."""
    box.write(end, SECRET)
    host(box, f"mkdir -p d{{1..300}} {place}; ln -sr {end} {place}/.env")


@pytest.mark.parametrize("place", ["z/y/x", ".hidden/x", "node_modules/a/b"])
@pytest.mark.parametrize("script", [
    "cat conf/local", "chmod 600 conf/local; cat conf/local", "cat <>conf/local",
    "mv conf c; ln c/local twin; cat c/local twin"])
def test_a_link_withholds_at_any_depth(user_box, place, script):
    plant_deep_link(user_box, place)
    result = user_box.run("sh", "-c", script, options=["--rm"])
    assert result.stdout == "" and "Permission denied" in result.stderr


@pytest.mark.parametrize("end", ["conf/local", "../shown/conf/local"])
def test_a_link_in_a_shown_directory_withholds_too(user_box, end):
    plant_deep_link(user_box, "../shown/z/y", end)
    assert unreadable(user_box, [end], ["--allow-read", "../shown"]) == [end]


def test_a_link_that_is_made_during_the_run_withholds_too(user_box):
    host(user_box, "mkdir -p z/{1..4} ../new/z; echo old | tee first second ../new/vars")
    with detached(user_box, "--name", "work"), shell(user_box) as run:
        assert run("cat first second") == "old\nold\n"
        for script, end in (("echo new >vars; ln -s ../../vars z/1/.env", "vars"),
                            ("ln first z/2/.env", "first"),
                            ("ln -s ../vars ../new/z/.env; mv ../new .", "new/vars")):
            host(user_box, script)
            assert "Permission denied" in run(f"cat {end}"), script
        host(user_box, "ln -s ../../second z/3/.env")
        assert inside(user_box, "cat second || echo refused") == "refused\n"


def test_a_deep_link_is_explained_and_can_be_overruled(user_box):
    plant_deep_link(user_box, "z/y/x")
    assert f"--allow-read {user_box.project}/conf/local" in user_box.run("cat", "conf/local").stderr
    assert user_box.cordon("why", "read", "conf/local").stdout.startswith("denied")
    assert user_box.output("cat", "conf/local", options=["--allow-read", "conf/local"]) == SECRET


def test_git_works_around_a_deep_link(user_box):
    user_box.write("conf/tracked", "template")
    host(user_box, f"git init -q; git add -A; {COMMIT} -m first")
    plant_deep_link(user_box, "z/y/x")
    plant_deep_link(user_box, "z/y/w", "conf/tracked")
    assert user_box.sh("cat conf/tracked") == "template"
    assert user_box.sh("git add -A; git ls-files conf") == "conf/tracked\n"


@pytest.mark.parametrize("script", ["rm conf/local", "echo new >conf/local", "mv conf dist"])
def test_review_knows_of_a_deep_link_that_the_run_never_met(user_box, script):
    plant_deep_link(user_box, "z/y/x")
    user_box.run("sh", "-c", f"touch other; {script}", options=["--name", "kept"])
    assert SECRET not in user_box.cordon("diff").stdout
    user_box.cordon("export", "kept", "local", user_box.root / "out")
    assert SECRET not in [path.read_text() for path in (user_box.root / "out").rglob("local")]
    user_box.native(user_box.binary, "apply")
    assert (user_box.project / "conf/local").read_text() == SECRET


def test_a_remembered_search_finds_links_made_since(user_box):
    for name in ("first", "linked", "twin", "late"):
        user_box.write(f"conf/{name}", name + "\n")
    user_box.write(".a/.envrc")
    host(user_box, "mkdir -p .b d{1..1100}; ln -s ../conf/first .a/.env")
    script = "cat conf/* 2>/dev/null || true"
    # A directory is remembered only once its ctime is some seconds old.
    deadline = time.monotonic() + HANG_GUARD
    while not list(user_box.state.glob("links/*")):
        assert user_box.sh(script).split() == ["late", "linked", "twin"]
        assert time.monotonic() < deadline
        time.sleep(0.5)
    host(user_box, "ln -s ../conf/linked .b/.env; ln -f .a/.envrc conf/twin; echo x >conf/twin")
    assert user_box.sh(script).split() == ["late"]
    [notes] = user_box.state.glob("links/*")
    notes.write_bytes(notes.read_bytes().replace(b".env\0", b".enx\0"))
    assert user_box.sh(script).split() == ["late"]


def test_more_links_than_one_answer_holds(user_box):
    (user_box.project / ".deep").mkdir()
    for number in range(4200):
        user_box.write(f"conf/{number}", SECRET)
        (user_box.project / f".deep/.env.{number}").symlink_to(f"../conf/{number}")
    assert user_box.sh("cat conf/* 2>/dev/null || true") == ""


def test_a_linked_directory_of_credentials_hides_nothing(user_box):
    user_box.write("elsewhere/config", f"token: {SECRET}")
    host(user_box, "ln -s elsewhere .kube")
    assert unreadable(user_box, ["elsewhere/config"]) == ["elsewhere/config"]


def test_a_hard_link_and_a_moved_directory_hide_nothing(user_box):
    user_box.write("config/.env", SECRET)
    user_box.write("config/vars", SECRET)
    host(user_box, "ln config/.env config/twin; ln -s vars config/.envrc")
    assert unreadable(user_box, ["config/twin"]) == ["config/twin"]
    user_box.sh("mv config dist", options=["--name", "kept"])
    user_box.cordon("export", "kept", "dist", user_box.root / "out")
    assert not [path for path in (user_box.root / "out").rglob("*") if path.is_file()]


def test_the_rule_holds_in_a_shown_tree(box):
    other = box.home / "other"
    plant(box, other)
    assert search(box, other, ["--allow-read", other]) == "0\n"
    assert box.output("cat", other / ".env", options=["--allow-read", other / ".env"])


def test_the_rule_holds_in_a_system_directory(user_box):
    if not os.access("/opt", os.W_OK):
        pytest.skip("only root can put files in /opt")
    top = public_directory("/opt")
    try:
        plant(user_box, top)
        (top / "linked").mkdir()
        (top / "linked/vars").write_text(SECRET)
        (top / "linked/.env").symlink_to("vars")
        assert search(user_box, top) == "0\n"
        assert user_box.output("cat", top / ".npmrc") == MIXED[".npmrc"][1]
        assert user_box.run("cat", top / "linked/.env").stdout == ""
    finally:
        remove_tree(top)


def with_token_in_git(box):
    host(box, f"""
        git init -q -b main; echo 1 >file; git add file; {COMMIT} -m one
        git remote add origin https://x:{SECRET}@example.test/a.git
        git remote add other ssh://git@example.test/a.git
        git config http.extraheader 'AUTHORIZATION: basic {SECRET}'
        git config credential.helper '!f() {{ echo password={SECRET}; }}; f'
        git update-ref -m 'pull https://x:{SECRET}@example.test/a.git' HEAD \\
            $(git -c user.name=a -c user.email=a@b.test commit-tree -p HEAD -m b HEAD^{{tree}})
        git config remote.origin.fetch +refs/heads/token:refs/remotes/origin/token
        git config -f private url.https://{SECRET}@example.test/.insteadOf a:
        git config -f private user.name included; git config include.path ../private
    """)


def test_git_works_without_its_token(box):
    with_token_in_git(box)
    assert SECRET not in box.output("cat", "private")
    assert search(box) == "0\n"
    assert box.sh("git remote get-url origin; git remote get-url other; git config user.name; "
                  "git config remote.origin.fetch").split() == [
        "https://example.test/a.git", "ssh://git@example.test/a.git", "included",
        "+refs/heads/token:refs/remotes/origin/token"]


def test_everything_can_be_committed_among_secrets(user_box):
    with_token_in_git(user_box)
    plant(user_box)
    status = host(user_box, "git status --porcelain -uall")
    assert user_box.sh("git status --porcelain -uall") == status
    committed = user_box.sh(f"echo 2 >file; git add -A; {COMMIT} -m two; git ls-files",
                            options=["--name", "kept"]).split()
    assert "certs/ca.pem" in committed and not {*WHOLE, "mykey"} & {*committed}
    assert SECRET not in user_box.sh("git log -p", options=["--name", "kept"])


@pytest.mark.parametrize("change, name", [
    ("git config a.b c", ".git/config"), ("echo a=b >>.npmrc", ".npmrc"),
    ("sed -i s/m.test/n.test/ .npmrc", ".npmrc"), ("mv .npmrc moved", ".npmrc"),
    ("chmod 600 .npmrc", ".npmrc")])
def test_a_redacted_copy_is_never_written_back(user_box, change, name):
    with_token_in_git(user_box)
    user_box.write(".npmrc", MIXED[".npmrc"][0])
    user_box.sh(f"{change}; echo 2 >file", options=["--name", "kept"])
    assert SECRET not in user_box.cordon("diff", "kept", "--all").stdout
    refused = user_box.cordon("apply", "kept", "--force", "--allow-risky", "**")
    assert refused.returncode == 1 and "without its secrets" in refused.stderr
    rest = user_box.native(user_box.binary, "apply", "kept", "--exclude", name,
                           "--exclude", "moved")
    assert rest.returncode == 0, rest.stderr
    assert SECRET in (user_box.project / name).read_text()
    assert (user_box.project / "file").read_text() == "2\n"


@pytest.mark.parametrize("change", ["touch .npmrc", ": <>.npmrc", "cp .npmrc a; mv a .npmrc"])
def test_a_copy_that_stays_the_same_is_no_change(user_box, change):
    user_box.write(".npmrc", MIXED[".npmrc"][0])
    assert user_box.sh(f"{change}; cat .npmrc", options=["--name", "kept"]) == MIXED[".npmrc"][1]
    assert user_box.cordon("diff", "kept", "--name-status").stdout == ""


def test_stashing_and_cleaning_pass_over_withheld_files(user_box):
    user_box.write("untracked/deep/.env", SECRET)
    user_box.write("untracked/file")
    user_box.write(".npmrc", MIXED[".npmrc"][0], mode=0o600)
    host(user_box, f"git init -q; {COMMIT} --allow-empty -m one")
    host(user_box, "echo A=1 >a.tfvars; git add a.tfvars")
    user_box.sh("git config user.name a; git config user.email a@example.test; git diff; "
                "git stash -uq; test ! -e untracked/file; git stash pop -q; "
                "test -e untracked/deep/.env",
                options=["--name", "kept"])
    listed = user_box.cordon("diff", "kept", "--name-status").stdout
    assert ".env" not in listed and ".npmrc" not in listed


def test_a_commit_is_applied_though_the_reflog_was_redacted(user_box):
    with_token_in_git(user_box)
    user_box.sh(f"echo 2 >file; {COMMIT} -am two")
    applied = user_box.native(user_box.binary, "apply")
    assert applied.returncode == 0, applied.stderr
    assert host(user_box, "git log -1 --format=%s") == "two\n"


def test_the_review_knows_what_the_host_has_done_since(user_box):
    user_box.write("a/.env", "A=\n")
    user_box.write("b/.env", "A=\n")
    host(user_box, f"git init -q; git add .; {COMMIT} -m one; echo A={SECRET} >b/.env")
    user_box.sh("echo B= | tee -a a/.env b/.env")
    host(user_box, f"echo A={SECRET} >a/.env; git rm -q --cached b/.env; {COMMIT} -m two")
    assert SECRET not in user_box.cordon("diff").stdout
    assert user_box.cordon("apply", "b", "--allow-risky", "**").returncode == 1


def test_harmless_settings_can_be_edited_and_applied(user_box):
    path = user_box.write(".npmrc", "a=1\n")
    user_box.sh("echo b=2 >>.npmrc")
    assert user_box.native(user_box.binary, "apply", "--allow-risky", ".npmrc").returncode == 0
    assert path.read_text() == "a=1\nb=2\n"


def test_an_open_descriptor_never_sees_a_token_that_comes_later(user_box):
    path = user_box.write(".npmrc", "a=1\n")
    with user_box.spawn(user_box.binary, "run", "--rm", "--", "sh", "-c",
                        "exec 3<.npmrc; echo ready; read line; cat <&3; cat .npmrc") as process:
        assert process.stdout.readline() == "ready\n"
        with path.open("a") as file:
            file.write(f"_authToken={SECRET}\nb=2\n")
        assert process.communicate("\n")[0] == "a=1\na=1\nb=2\n"


def test_a_failure_names_the_credentials_that_were_left_out(user_box):
    user_box.write(".npmrc", MIXED[".npmrc"][0])
    assert user_box.run("cat", ".npmrc").stderr == ""
    assert "without its credentials" in user_box.run("sh", "-c", "cat .npmrc; exit 1").stderr


def test_tracked_files_show_what_is_committed(box):
    box.write("test/key.pem", KEY.replace(SECRET, "A" * 30))
    box.write("test/.env", "PORT=1\n")
    box.write(".env", "TOKEN=\n")
    host(box, f"git init -q; git add .; {COMMIT} -m one; echo TOKEN={SECRET} >.env; touch test/*")
    quiet = box.run("cat", "test/key.pem", "test/.env")
    assert (quiet.returncode, quiet.stderr) == (0, "")
    result = box.run("sh", "-c", "git status --porcelain; git diff; cat .env")
    assert result.stdout == "TOKEN=\n" and result.stderr.count("its committed content") == 1
    assert box.output("cat", ".env", cwd=box.project / "test") == "PORT=1\n"


def test_a_tracked_file_is_applied_only_if_the_guest_saw_the_hosts(user_box):
    user_box.write("a/.env", "PORT=1\n")
    user_box.write("b/.env", "TOKEN=\n")
    host(user_box, f"git init -q; git add .; {COMMIT} -m one; echo TOKEN={SECRET} >b/.env")
    user_box.sh("echo X=1 | tee -a a/.env b/.env")
    assert user_box.cordon("apply", "--force", "--allow-risky", "**").returncode == 1
    assert user_box.native(user_box.binary, "apply", "a").returncode == 0
    assert host(user_box, "cat a/.env b/.env") == f"PORT=1\nX=1\nTOKEN={SECRET}\n"


def test_why_gives_the_same_verdicts(user_box):
    plant(user_box)
    host(user_box, "echo 1 >vars; ln -s vars .env.linked")
    answers = {name: user_box.cordon("why", "read", name)
               for name in ("mykey", "vars", ".npmrc", "certs/ca.pem")}
    assert [answer.returncode for answer in answers.values()] == [1, 1, 0, 0]
    assert "without its credentials" in answers[".npmrc"].stdout


def test_no_hint_offers_the_systems_credentials(box):
    if box.identity.uid != 0:
        pytest.skip("only root can read them on the host")
    result = box.run("perl", "-e", "@a = getpwuid(0); open(F, '/etc/shadow')")
    assert "/etc/shadow" in result.stderr and "--allow-read" not in result.stderr
    assert "--allow-read" not in box.cordon("why", "read", "/etc/shadow").stdout


@pytest.mark.parametrize("setting, rules", [
    ("", ".config/git/ignore"),
    ("git config --global core.excludesFile '~/.mine'", ".mine"),
    ("git config -f ~/more core.excludesFile ~/.mine; "
     'git config --global "includeIf.gitdir:$PWD/.path" more', ".mine"),
    ("git config core.excludesFile '~/.gitignore_work'", ".gitignore_work"),
])
@pytest.mark.parametrize("options", [[], ["--home", "agent"]])
def test_the_guests_git_ignores_what_the_operators_does(user_box, setting, rules, options):
    user_box.write(user_box.home / rules, "notes.txt\n")
    user_box.write("notes.txt")
    user_box.write("file")
    host(user_box, f"git init -q; {setting}")
    assert user_box.sh("git add -A; git ls-files", options=options) == "file\n"


def test_a_home_keeps_what_is_written_beside_the_ignore_rules(user_box):
    user_box.write(user_box.home / ".config/git/ignore", "notes.txt\n")
    options = ["--rm", "--home", "agent"]
    user_box.sh("echo 1 >~/.config/a; echo 2 >~/.config/git/config; "
                "echo more >>~/.config/git/ignore",
                options=options)
    assert user_box.sh("cat ~/.config/a ~/.config/git/config", options=options) == "1\n2\n"


def test_a_project_cannot_name_any_file_as_its_ignore_rules(user_box):
    user_box.write(user_box.home / "diary", SECRET)
    user_box.write(user_box.home / ".config/git/ignore", "notes.txt\n")
    host(user_box, "git init -q; git config core.excludesFile ~/diary")
    assert SECRET not in user_box.run("sh", "-c", "cat ~/diary ~/.config/git/ignore").stdout


def test_a_file_that_an_apply_is_placing_stays_readable(user_box):
    placed = user_box.write("placed", "text\n")
    os.link(placed, user_box.project / "old-1.cordon-held")
    result = user_box.run("cat", "old-1.cordon-held", "placed")
    assert (result.returncode, result.stdout) == (1, "text\n")


def test_the_variables_of_a_conda_environment_are_withheld(user_box):
    user_box.write("env/conda-meta/state", '{"env_vars": {"DATABASE": "private"}}')
    user_box.write("state", "plain\n")
    assert user_box.run("cat", "env/conda-meta/state", "state").stdout == "{}plain\n"
