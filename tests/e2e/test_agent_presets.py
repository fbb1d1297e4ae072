"""--agent, and the policy keys that presets are made of. tests/agents runs the real agents."""

import json
import os
import shlex
import shutil

import pytest

from harness import HANG_GUARD, WAIT, one_line, read_line
from live import detached, inside
from origin import TOKEN, certificate, origin  # noqa: F401
from screens import tmux_server

SHIPPED = ("claude", "codex", "gemini", "opencode")
ECHO = "command: [printf, '%s|', usual]\n"


@pytest.fixture
def box(user_box):
    return user_box


def own_preset(box, text, name="mine.yaml"):
    return box.write(box.home / ".config/cordon/agents" / name, text)


def run(box, *words, **keywords):
    return box.cordon("run", "--rm", "--agent", "mine", *words, **keywords)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_preset_starts_the_agent_wherever_it_is_installed(box, name):
    box.write(box.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.org\n")
    box.write(".env", "PASSWORD=hunter2-hunter2\n")
    box.write(box.home / "bin" / name, "#!/bin/sh\ngit config user.name; cat .env; env\n"
              "echo again >>~/history; cat ~/history\n", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), TOKEN)

    assert "no key is set; export " in one_line(box.cordon("run", "--agent", name), 0)
    result = box.cordon("run", "--agent", name, env=keys)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Ada\nPASSWORD=") and result.stdout.endswith("again\nagain\n")
    assert "_API_KEY=" in result.stdout
    assert TOKEN not in result.stdout and "hunter2" not in result.stdout


@pytest.mark.parametrize("name", SHIPPED)
def test_a_printed_preset_is_a_copy_to_start_from(box, name):
    printed = box.cordon("policy", "--agent", name, env={"OPENAI_API_KEY": TOKEN})
    assert (printed.returncode, printed.stderr) == (0, "")
    assert "allow-net" not in printed.stdout and "dotenv: masked\n" in printed.stdout
    own_preset(box, printed.stdout)
    assert box.cordon("policy", "--agent", "mine").stdout == printed.stdout


@pytest.mark.parametrize("words, printed", [
    ([], "usual|"),
    (["--", "-p", "hello"], "usual|-p|hello|"),
    (["resume-it", "now"], "usual|resume-it|now|"),
    (["mend src/a.c"], "usual|mend src/a.c|"),
    (["printf", "true"], "usual|true|"),
    (["--command", "more"], "usual|more|"),
    (["echo", "other"], "other\n"),
    (["/bin/echo", "other"], "other\n"),
])
def test_the_operands_are_a_command_or_the_agents_arguments(box, words, printed):
    own_preset(box, ECHO)
    assert run(box, *words).stdout == printed


@pytest.mark.parametrize("word", ["/review", "src/absent.c", "/etc/passwd"])
def test_an_argument_that_is_taken_for_a_program_gets_a_hint(box, word):
    own_preset(box, ECHO)
    assert f"an argument for printf, write -- printf {word}\n" in run(box, "--", word).stderr
    assert run(box, "--", "printf", word).stdout == f"usual|{word}|"


@pytest.mark.parametrize("name", SHIPPED)
def test_an_agent_that_is_missing_gets_a_plain_line(box, name):
    result = box.cordon("run", "--agent", name, env={"PATH": box.home / "empty"})
    assert one_line(result, 125).startswith(
        f"cordon: {name} is not installed, or not in PATH; install it with: npm install -g ")


def test_the_manuals_ways_to_find_what_an_agent_needs(box, origin):  # noqa: F811
    own_preset(box, "command: [sh, -c, 'curl -s $URL/needed']\n")
    options = ["--agent", "mine", *origin.options("GET /v1/*", secret=False)]
    assert f"GET {origin.host}/needed" in box.cordon("learn", "-o", "/dev/stdout", *options).stdout
    with detached(box, "--name", "work", *options), box.start("watch") as watcher:
        inside(box, "curl -s $URL/needed")
        words = shlex.split(read_line(watcher.stdout).split("allow it with ")[1])
        box.cordon("allow", *words).check_returncode()
        inside(box, "curl -sf $URL/needed")


def test_allowing_a_host_with_http_rules_names_the_option_that_works(box, origin):  # noqa: F811
    with detached(box, "--name", "work", *origin.options("GET /v1/*", secret=False)):
        assert box.cordon("allow", "--allow-net", "other.test").stderr == ""
        for rule in ("api.test", "*.test:*", origin.host):
            line = one_line(box.cordon("allow", "--allow-net", rule), 0)
            assert "its other requests stay refused" in line
        assert inside(box, "curl -sf $URL/a/b || echo refused") == "refused\n"
        box.cordon("allow", *shlex.split(line.split("or all with ")[1])).check_returncode()
        inside(box, "curl -sf $URL/a/b")


def test_allow_net_says_at_the_start_that_a_presets_http_rules_prevail(box):
    def started(*options):
        return box.cordon("run", "--rm", "--agent", "claude", *options, "true",
                          env={"ANTHROPIC_API_KEY": TOKEN})

    box.write(box.home / "bin/claude", "#!/bin/sh\n", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    assert started("--allow-net", "@go", "--allow-net", "other.test").stderr == ""
    line = one_line(started("--allow-net", "api.anthropic.com"), 0)
    assert "api.anthropic.com has HTTP rules, so its other requests stay refused" in line
    remedy = shlex.split(line.split("or all with ")[1])
    assert remedy == ["--allow-http", "* api.anthropic.com/*"]
    result = started("--allow-net", "api.anthropic.com", *remedy)
    assert (result.returncode, result.stderr) == (0, "")


def test_an_upgrade_during_a_run_is_named(box):
    copy = box.root / "installed"
    copy.mkdir()
    (copy / "libexec").symlink_to(box.binary.parent / "libexec")
    shutil.copy(box.binary, copy / "cordon")
    with box.spawn(copy / "cordon", "run", "sh", "-c", f"touch work; {WAIT}") as process:
        assert read_line(process.stdout) == "ready"
        os.replace(shutil.copy(box.binary, copy / "new"), copy / "cordon")
        errors = process.communicate("\n", timeout=HANG_GUARD)[1]
    assert "cordon was replaced" in errors and "/proc" not in errors
    assert "work" in box.cordon("diff", "--name-status").stdout


def test_a_detached_sandbox_does_not_start_the_agent(box):
    own_preset(box, "command: [touch, started]\n")
    audit = box.root / "audit"
    assert run(box, "--detach", "--name", "d", "--audit", audit).returncode == 0
    assert box.cordon("stop", "d").returncode == 0
    assert json.loads(audit.read_text().splitlines()[0])["command"] == []


def test_the_preset_comes_before_files_and_options(box):
    own_preset(box, "command: [sh, -c, 'echo $A$B$C']\nenv: {A: 1, B: 1, C: 1}\n", "claude.yml")
    box.write("policy.yaml", "env: {B: 2, C: 2}\nagent: claude\n")
    assert box.cordon("run", "-e", "C=3", "--policy", "policy.yaml").stdout == "123\n"
    assert "dotenv: deny" in box.cordon("policy", "--agent", "claude", "--dotenv", "deny").stdout


def test_presets_follow_xdg_config_home(box):
    box.write(box.root / "config/cordon/agents/mine.yaml", ECHO)
    assert run(box, env={"XDG_CONFIG_HOME": box.root / "config"}).stdout == "usual|"


@pytest.mark.parametrize("preset, words, said", [
    (ECHO, ["--agent", "cluade"], "choose mine, claude, codex, gemini, opencode, or write"),
    (ECHO, ["-p", "hello"], "the agent's own options go after '--'"),
    ("\nagent: claude\n", [], "mine.yaml: a preset cannot name another"),
    ("\nmute: GET x.test/a\n", [], "mine.yaml:2: --mute"),
    ("\noptional-secret: UNSET@x.test\n", [], "mine.yaml:2: --optional-secret"),
    ("\nsecret-alias: PATH=HOME\n", [], "mine.yaml:2: --secret-alias"),
    ("\nlogin-file: ~/../x\n", [], "mine.yaml:2: --login-file"),
    ("\nadd-file: {/etc/../x: text}\n", [], "mine.yaml:2: --add-file"),
    ("\nadd-file: {~/x: text}\n", [], "add --home NAME"),
])
def test_a_fault_is_named(box, preset, words, said):
    own_preset(box, preset)
    assert said in one_line(run(box, *words), 125)


def test_a_file_cannot_name_a_preset_by_a_path(box):
    own_preset(box, ECHO)
    box.write("policy.yaml", "agent: ../agents/mine\n")
    assert "is unknown" in one_line(box.cordon("run", "--policy", "policy.yaml"), 125)


@pytest.mark.parametrize("variables, sent", [
    ({"FIRST": TOKEN}, [TOKEN, ""]),
    ({"FIRST": "", "SECOND": TOKEN}, ["", TOKEN]),
    ({"OTHER": TOKEN}, ["", TOKEN]),
    ({"OTHER": "not-this-one", "SECOND": TOKEN}, ["", TOKEN]),
])
def test_each_optional_secret_that_is_set_is_brokered(box, origin, variables, sent):  # noqa: F811
    own_preset(box, "optional-secret: [FIRST@api.test, SECOND@api.test]\n"
                    "secret-alias: SECOND=OTHER\n")
    script = 'env; for key in "$FIRST" "$SECOND"; do curl -s -H "Authorization: $key" $URL; done'
    result = run(box, *origin.options(secret=False), "sh", "-c", script, env=variables)
    assert (result.returncode, result.stderr) == (0, "") and TOKEN not in result.stdout
    assert [token or "" for token in origin.tokens()] == sent


def test_a_login_stands_in_for_a_key(box):
    own_preset(box, "home: mine\nallow-net: x.test\noptional-secret: [A@x.test, B@x.test]\n"
                    "login-file: ~/.agent/login\n")
    line = one_line(run(box, "sh", "-c", "mkdir ~/.agent; touch ~/.agent/login"), 0)
    assert "export A or B," in line and "every command can read the login" in line
    assert run(box, "true").stderr == ""


def test_a_muted_refusal_is_only_audited(box, origin):  # noqa: F811
    audit = box.root / "audit"
    script = ("for url in http://a.stats.test $URL/events/1 http://loud.test $URL/a.stats.test; "
              "do curl -sf $url || echo refused; done")
    result = box.run("sh", "-c", script, options=[
        *origin.options("GET /v1/*", secret=False), "--audit", audit,
        "--mute", "*.stats.test", "--mute", "api.test/events/*"])
    assert result.stdout == "refused\n" * 4 and origin.requests == []
    first, second = result.stderr.splitlines()
    assert "loud.test" in first and "/a.stats.test" in second
    events = map(json.loads, audit.read_text().splitlines())
    assert [event.get("muted") for event in events if event["event"] == "denial"] == [
        True, True, None, None]


def test_a_host_that_is_muted_for_one_program_is_still_reported_for_another(box):
    result = box.run("sh", "-c", "getent hosts stats.test; curl -s stats.test",
                     options=["--mute", "getent@stats.test", "--mute", "cur@stats.test"])
    assert "denied: curl tried to resolve 'stats.test'" in one_line(result, 6)


def test_a_muted_host_is_not_asked_about(box):
    with tmux_server(box) as tmux:
        window = tmux.cordon("run", "--ask", "--mute", "stats.test", "curl", "-s", "stats.test")
        assert "stats.test" not in window.expect("exit ")


def test_files_are_added_to_etc_and_to_a_home_that_lacks_them(box):
    own_preset(box, "home: mine\nadd-file:\n  /etc/mine/a.conf: |\n    a = 1\n"
                    "  ~/.mine/b.conf: |\n    b = 1\n")
    script = "cat /etc/mine/a.conf ~/.mine/b.conf; echo b = 2 >~/.mine/b.conf"
    assert run(box, "sh", "-c", script).stdout == "a = 1\nb = 1\n"
    assert run(box, "sh", "-c", script).stdout == "a = 1\nb = 2\n"


def test_a_link_in_the_home_leads_no_added_file_out_of_it(box):
    outside = box.root / "outside"
    outside.mkdir()
    box.sh(f"ln -s {outside} ~/directory; ln -s {outside}/file ~/file", options=["--home", "mine"])
    box.sh("true", options=["--home", "mine", "--add-file", "~/directory/file=text",
                            "--add-file", "~/file=text"])
    assert os.listdir(outside) == []


def test_a_preset_that_a_guest_wrote_stops_apply(box):
    box.sh("mkdir -p .config/cordon/agents; echo >.config/cordon/agents/claude.yaml")
    result = box.cordon("apply")
    assert result.returncode == 1 and ".config/cordon" in result.stderr
