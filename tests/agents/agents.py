"""How to drive each agent: its arguments, its tools, and its questions with the keys to answer."""

import dataclasses
import json
from typing import Callable

from models import Call


@dataclasses.dataclass
class Agent:
    name: str
    key: str  # the variable
    shell_tool: str
    command: Callable  # of a shell command: the Call that runs it
    edit: Callable  # of a path: the Calls that change its line "old" to "new"
    headless: list  # these arguments come before the prompt
    headless_again: list
    interactive: list
    interactive_again: list
    questions: dict  # a text on the screen, and the keys that answer it
    ready: str  # on the screen while it waits for a prompt
    leave: str
    login: list  # the arguments that log in, if the first start does not
    login_questions: dict


def codex_script(tool, argument):
    return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")


CLAUDE_QUESTIONS = {"Choose the text style": ["Enter"], "Security notes": ["Enter"],
                    "Trust this folder?": ["Down", "Enter"], "Yes, I accept": ["Down", "Enter"]}
UNASKED = "--dangerously-skip-permissions"

CLAUDE = Agent(
    "claude", "ANTHROPIC_API_KEY", "Bash",
    command=lambda text: Call("Bash", {"command": text}),
    edit=lambda path: [Call("Read", {"file_path": path}),
                       Call("Edit", {"file_path": path, "old_string": "old", "new_string": "new"})],
    headless=[UNASKED, "-p"], headless_again=[UNASKED, "--continue", "-p"],
    interactive=[UNASKED], interactive_again=[UNASKED, "--continue"],
    questions={**CLAUDE_QUESTIONS, "Do you want to use this API key?": ["Up", "Enter"]},
    ready="bypass permissions on", leave="/exit",
    login=[],
    login_questions={**CLAUDE_QUESTIONS, "Select login method": ["Enter"],
                     "Paste code here": ["code#state", "Enter"], "Login successful": ["Enter"]})

CODEX = Agent(
    "codex", "OPENAI_API_KEY", "exec",
    command=lambda text: codex_script("exec_command", {"cmd": text}),
    edit=lambda path: [codex_script(
        "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch")],
    headless=["exec"], headless_again=["exec", "resume", "--last"],
    interactive=[], interactive_again=["resume", "--last"],
    questions={"Sign in with Device Code": ["3"], "Use an OpenAI API key": ["Enter"],
               "Detected OPENAI_API_KEY": ["Enter"], "Trust this folder?": ["Enter"]},
    ready=" default · ", leave="/quit",
    login=[], login_questions={"Sign in with Device Code": ["2"], "Signed in": ["Enter"],
                               "Trust this folder?": ["Enter"]})

GEMINI = Agent(
    "gemini", "GEMINI_API_KEY", "run_shell_command",
    command=lambda text: Call("run_shell_command", {"command": text}),
    edit=lambda path: [Call("replace", {"file_path": path, "old_string": "old", "new_string": "new",
                                        "instruction": "Renew it."})],
    headless=["--yolo", "-p"], headless_again=["--yolo", "--resume", "latest", "-p"],
    interactive=["--yolo"], interactive_again=["--yolo", "--resume"],
    questions={"Existing API key detected": ["Enter"], "Enter Gemini API Key": ["Enter"]},
    ready="Type your message", leave="/quit",
    login=[],
    login_questions={"Sign in with Google": ["Enter"], "authorization code": ["code", "Enter"]})

OPENCODE = Agent(
    "opencode", "ANTHROPIC_API_KEY", "bash",
    command=lambda text: Call("bash", {"command": text, "description": "Work"}),
    edit=lambda path: [Call("read", {"filePath": path}),
                       Call("edit", {"filePath": path, "oldString": "old", "newString": "new"})],
    headless=["run"], headless_again=["run", "--continue"],
    interactive=[], interactive_again=["--continue"],
    questions={}, ready="ctrl+p commands", leave="/exit",
    login=["auth", "login", "--provider", "openai"],
    login_questions={"(headless)": ["Down", "Enter"]})

AGENTS = [CLAUDE, CODEX, GEMINI, OPENCODE]
