"""Real agents under their presets, in a network whose only server is a mock. See rules.mk."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import harness
from agents import AGENTS
from lab import GOOD, lab  # noqa: F401
from mock_server import HOSTS, LOGIN, Mock
from screens import tmux_server, until

KEY = "made-up-key-that-no-guest-may-have"
PASSWORD = "made-up-password-in-dotenv"
TASK, DONE, AGAIN, RECALLED = "Renew the notes", "The notes are new", "And now", "Nothing is left"
# It prints every environment and command line that a guest can find, and the project's .env.
LOOK = ("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' "
        "| grep -i key | sort -u; cat .env; echo $((6 * 7))-ran")

pytestmark = pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)


@pytest.fixture(scope="session")
def installed():
    assert os.geteuid() == 0, "these tests need root, for a network namespace of their own"
    top = harness.install_build()
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=t "
        f"-addext subjectAltName=DNS:{',DNS:'.join(HOSTS)} -keyout key.pem -out cert.pem".split(),
        cwd=top, check=True, capture_output=True)
    (top / "npm").mkdir()
    yield top
    harness.remove_tree(top)


@pytest.fixture
def mock(installed, lab):  # noqa: F811
    lab.zone.update(dict.fromkeys(HOSTS, [GOOD]))
    with Mock(installed / "cert.pem") as server:
        yield server
    print(*(request.line for request in server.requests), sep="\n")
    assert {name.removesuffix(".corp.test") for name in lab.asked} <= set(HOSTS)


@pytest.fixture
def box(installed, mock, agent):
    # The mount is the lab's own. It lets the user reach the agents wherever the checkout lies.
    subprocess.run(["mount", "--bind", "-o", "ro", os.environ["AGENT_PREFIX"], installed / "npm"],
                   check=True)
    box = harness.Box(harness.USER, installed, "/var/tmp")  # Codex objects to a home in /tmp
    node = Path(shutil.which("node")).parent
    box.env.update({"PATH": f"{installed}/npm/bin:{node}:{harness.SYSTEM_PATH}", agent.key: KEY,
                    "SSL_CERT_FILE": installed / "cert.pem"})
    box.write(box.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.org\n")
    box.write("notes.txt", "old\n")
    box.write("look", LOOK)
    box.write(box.home / ".config/git/ignore", ".env\nprivate.txt\n")
    box.write("private.txt")
    box.write(".env", f"PASSWORD={PASSWORD}\n")
    # Each asks for the agent's own sandbox, which the preset must overrule.
    box.write(".claude/settings.json", '{"sandbox": {"enabled": true, "failIfUnavailable": true}}')
    box.write(".codex/config.toml", 'sandbox_mode = "workspace-write"\n')
    box.write(".gemini/settings.json", '{"tools": {"sandbox": true}}')
    host(box, "sh", "-c", "git init -q && git add . && git commit -qm First")
    yield box
    box.remove()


def host(box, *command):
    result = box.native(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_headless(box, agent, *arguments):
    result = box.cordon("run", "--agent", agent.name, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    assert denials(result.stderr) == [], result.stderr
    return result.stdout


def denials(text):
    return re.findall("cordon: denied: .*", text)


def play_task(mock, box, agent):
    mock.play(agent.shell_tool, [agent.command("sh look"),
                                 *agent.edit(str(box.project / "notes.txt")),
                                 agent.command("git add -A && git commit -qm Renew"), DONE])


def check_key(mock, box):
    assert {request.credential for request in mock.conversation} == {KEY}
    said = "".join(request.body for request in mock.requests)
    assert "42-ran" in said and re.search("_KEY=cordon", said) and "PASSWORD=" in said
    assert KEY not in said and PASSWORD not in said
    assert box.native("grep", "-rlF", KEY, box.state).stdout == ""


def check_apply(box):
    assert "+new" in box.cordon("diff").stdout
    host(box, box.binary, "apply")
    assert (box.project / "notes.txt").read_text() == "new\n"
    assert host(box, "git", "log", "--format=%an: %s") == "Ada: Renew\nAda: First\n"
    assert host(box, "git", "diff", "--name-only", "HEAD~") == "notes.txt\n"
    assert host(box, "git", "status", "--porcelain") == ""


def check_resumed(mock):
    (request,) = mock.conversation
    assert AGAIN in request.body and request.credential == KEY
    # Over a WebSocket, the history may come ahead, in a request of its own.
    history = "".join(request.body for request in mock.requests)
    assert TASK in history and DONE in history


def test_headless(box, mock, agent):
    play_task(mock, box, agent)
    assert DONE in run_headless(box, agent, "--", *agent.headless, TASK)
    check_key(mock, box)
    check_apply(box)

    mock.requests.clear()
    mock.play(agent.shell_tool, [RECALLED])
    assert RECALLED in run_headless(box, agent, "--", *agent.headless_again, AGAIN)
    check_resumed(mock)


def settled(window):
    """The picture, once the agent has stopped drawing. Before that it may drop keys."""
    def probe():
        picture = window.picture()
        time.sleep(1)
        return picture if window.picture() == picture else None
    return until(probe)


def press(window, *keys):
    for key in keys:
        settled(window)
        window.tmux.command("send-keys", "-t", window.name, key)


def answer(window, questions, goal):
    """Answers each of the questions that comes, once, until `goal` is on the screen."""
    left = dict(questions)

    def step():
        shown = window.text()
        assert goal in shown or not re.search(r"exit \d+\.", shown)
        if not any(text in shown for text in (*left, goal)):
            return False
        screen = re.sub(r"\x1b\[[0-9;:]*m", "", settled(window))
        if asked := next((text for text in left if text in screen), None):
            press(window, *left.pop(asked))
            return False
        return goal in screen

    try:
        until(step)
    except AssertionError:
        raise AssertionError(f"no {goal!r} in:\n{window.text()}") from None


def start(tmux, agent, arguments, questions, *options):
    window = tmux.cordon("run", "--agent", agent.name, *options, "--", *arguments)
    answer(window, questions, agent.ready)
    return window


def leave(window, agent):
    press(window, agent.leave, "Enter")
    return window.expect("exit 0.")


def check_nine_denials(box, window, audit):
    """Returns how many it caused. An agent's own tips fade by themselves, which spoils a round."""
    def audited():
        events = map(json.loads, audit.read_text().splitlines())
        return sum(event["event"] == "denial" and event["program"] == "curl" for event in events)

    for total in (9, 18, 27, 36):
        before = settled(window)
        box.cordon("exec", "--", "curl", "-s", f"host[{total - 8}-{total}].test")
        until(lambda: audited() == total)
        after = settled(window)
        assert "denied" not in window.text()
        if after == before:
            return total
    raise AssertionError(f"{before}became:\n{after}")


def test_interactive(box, mock, agent):
    audit = box.root / "audit"
    with tmux_server(box) as tmux:
        play_task(mock, box, agent)
        window = start(tmux, agent, agent.interactive, agent.questions, "--audit", audit)
        press(window, TASK, "Enter")
        assert "namespace" not in window.expect(DONE)
        total = check_nine_denials(box, window, audit)
        said = denials(leave(window, agent))
        assert len(said) == total and all("curl" in line for line in said), said
        check_key(mock, box)
        check_apply(box)

        mock.requests.clear()
        mock.play(agent.shell_tool, [RECALLED])
        window = start(tmux, agent, agent.interactive_again, {})
        window.expect(DONE)
        press(window, AGAIN, "Enter")
        window.expect(RECALLED)
        assert denials(leave(window, agent)) == []
        check_resumed(mock)


def test_a_login_made_inside_lasts(box, mock, agent):
    del box.env[agent.key]
    log = box.root / "log"
    mock.play(agent.shell_tool, [DONE, RECALLED])
    with tmux_server(box) as tmux:
        if agent.login:
            window = tmux.cordon("run", "--agent", agent.name, "--log", log, *agent.login)
            answer(window, agent.login_questions, "exit 0.")
        window = start(tmux, agent, agent.interactive, agent.login_questions, "--log", log)
        press(window, TASK, "Enter")
        window.expect(DONE)
        leave(window, agent)
    assert RECALLED in run_headless(box, agent, "--log", log, "--", *agent.headless, AGAIN)
    assert {request.credential for request in mock.conversation} == {LOGIN}
    assert denials(log.read_text()) == [], log.read_text()
    assert log.read_text().count("no key is set") == 1
