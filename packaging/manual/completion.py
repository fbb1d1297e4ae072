"""Shell completions: a table of the commands, before the code that each shell has for it.

A word's kind says what completes it: file, directory, user, variable, sandbox, running, home,
command, none, or a list of choices such as `always,never,auto`.
"""

import re
import shlex
from pathlib import Path

from interface import Command, Option, Program

KIND_OF_OPTION = {"name": "sandbox", "home": "home", "env": "variable",
                  "dotenv": "deny,empty,masked", "syscalls": "default,strict",
                  "on-memory": "sandbox,process"}
KIND_OF_VALUE = {"FILE": "file", "PATH": "file", "PROGRAM": "file", "REF": "file", "GLOB": "file",
                 "AUDIT": "file", "DIR": "directory", "USER": "user", "COMMAND": "command"}
FOR_RUNNING = {"exec", "stop", "allow", "watch", "read", "write"}


def option_kind(option: Option) -> str:
    if choices := re.search(r"(?:[a-z]+, )+[a-z]+ or [a-z]+$", option.help):
        return re.sub(", | or ", ",", choices[0])
    if (option.name, option.value) == ("from", "NAME"):
        return "sandbox"
    return KIND_OF_OPTION.get(option.name, KIND_OF_VALUE.get(option.value, "none"))


def operand_kinds(command: Command) -> tuple[str, str]:
    """Of the first operand, and of the others."""
    usage = re.sub(r"-[a-z-]+( [A-Z]+)?|OPTION", "", command.usage)
    words = re.findall(r"[A-Z]+", usage)
    rest = next((KIND_OF_VALUE[word] for word in words if word in KIND_OF_VALUE), "none")
    if verbs := re.findall(r"[a-z]+", usage):
        return ",".join(verbs), rest
    if "NAME" not in words:
        return rest, rest
    if words[0] == "FILE":
        return "file", "none"
    names = "running" if command.name in FOR_RUNNING else "sandbox"
    return names, names if "NAME..." in usage else rest


def spellings(option: Option) -> list[str]:
    return [f"--{option.name}", *(f"-{letter}" for letter in option.letter)]


def assemble(template: str, tables: dict[str, list[str]]) -> str:
    """Puts each table where the template has `# @NAME@` on a line of its own."""
    text = Path(__file__).with_name(template).read_text()
    return re.sub(r"^(\t*)# @(\w+)@$",
                  lambda mark: "\n".join(mark[1] + line for line in tables[mark[2]]),
                  text, flags=re.MULTILINE)


def bash_case(command: Command) -> str:
    first, rest = operand_kinds(command)
    options = " ".join(f"[{word}]={option_kind(option) if option.value else 'flag'}"
                       for option in command.options for word in spellings(option))
    return f"{command.name}) first={first} rest={rest} options=({options}) ;;"


def for_bash(program: Program) -> str:
    return assemble("cordon.bash", {
        "COMMANDS": ["commands=" + ",".join(command.name for command in program.commands)],
        "CASES": [bash_case(command) for command in program.commands]})


def zsh_option(option: Option, word: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\\[\]:]", r"\\\g<0>", text)

    if not option.value:
        return f"{word}[{escape(option.help)}]"
    joint = "=" if word.startswith("--") else "+"
    return (f"*{word}{joint}[{escape(option.help)}]:{escape(option.value)}:"
            f" _cordon_offer {option_kind(option)}")


def zsh_case(command: Command) -> str:
    first, rest = operand_kinds(command)
    specs = [zsh_option(option, word) for option in command.options for word in spellings(option)]
    if first != rest:
        specs.append(f"1:operand: _cordon_offer {first}")
    specs.append(f"(-)*::command: _cordon_delegate {int(first != rest)}" if rest == "command"
                 else f"*:operand: _cordon_offer {rest}")
    return f"{command.name}) specs=({shlex.join(specs)}) ;;"


def for_zsh(program: Program) -> str:
    return assemble("cordon.zsh", {
        "COMMANDS": [shlex.quote(f"{each.name}:{each.summary}") for each in program.commands],
        "CASES": [zsh_case(command) for command in program.commands]})
