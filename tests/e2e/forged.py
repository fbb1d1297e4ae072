"""Audit logs that no run wrote, with a true chain, and what `cordon audit show` makes of a log."""

import hashlib
import json

TARGET, HOME = "/work/project", "/home/someone"

# What would act, were it not kept as text: in a terminal, in HTML, in a script and in Markdown.
HOSTILE = ("\x1b[2J\x1b]0;t\x07\r\n\x9b\u202e\u2028</script><script>window.hit=1</script><!--"
           "<img src=x onerror=window.hit=1>`[a](b)|{{script}}%s%n\"'&amp;")


def start(*command, sandbox="one"):
    return {"event": "start", "command": command or ["make"], "target": TARGET, "sandbox": sandbox}


EXIT = {"event": "exit", "exit_status": 0, "cause": "exited", "elapsed_seconds": 1.5}


def execute(pid, parent, path, *arguments, script=None, dropped=False):
    return {"event": "exec", "pid": pid, "parent": parent or 1, "path": path, "dropped": dropped,
            "script": script and {"path": script}, "arguments": [script or path, *arguments]}


def spawn(pid, parent, *command, **fields):
    return [{"event": "fork", "pid": pid, "parent": parent},
            execute(pid, parent, *command, **fields)]


def attempt(pid, path, error="ENOENT", access="read", subject="credentials"):
    return {"event": "attempt", "pid": pid, "program": "x", "subject": subject, "access": access,
            "path": path, "error": error}


def change(pid, how, path, **fields):
    return {"event": "file", "pid": pid, "change": how, "path": path, **fields}


def denial(pid, action, what, **fields):
    return {"event": "denial", "pid": pid, "program": "x", "action": action, "object": what,
            **fields}


def write_log(path, events):
    previous = ""
    with open(path, "w") as file:
        for number, event in enumerate(events, 1):
            time = f"2030-01-01T00:{number // 60000 % 60:02}:{number % 60000 / 1000:06.3f}Z"
            body = json.dumps({"version": 1, "line": number, "time": time, **event},
                              separators=(",", ":"))[:-1]
            previous = hashlib.sha256((previous + body).encode()).hexdigest()
            file.write(f'{body},"hash":"{previous}"}}\n')
    return path


def hostile_run():
    """Every text of every kind of event is HOSTILE."""
    text = HOSTILE
    return [
        {**start(text), "time": text}, *spawn(2, None, "/" + text, text, dropped=True),
        change(2, "created", f"/.git/hooks/{text}"), change(2, "renamed", text, to=text),
        attempt(2, f"/.ssh/{text}", error=text, access=text), denial(2, "connect", text),
        denial(9, "read", text, program=text), {"event": text, "pid": 2},
        {"event": "decoy", "pid": 2, "action": "send", "object": text},
        {"event": "request", "pid": 2, "verb": text, "host": text, "path": text},
        {"event": "omitted", "kind": text, "count": 1}, {**EXIT, "cause": text}]


def large_build(count):
    """About `count` events of a build, with a look for a key at the very end."""
    yield start()
    yield from spawn(2, None, "/usr/bin/make")
    for pid in range(10, 10 + count // 8):
        yield from spawn(pid, 2, "/usr/bin/cc", "-O2", "-c", f"source/part{pid}.c")
        for suffix in "dios":
            yield change(pid, "created", f"{TARGET}/build/objects/part{pid}.{suffix}")
        yield change(pid, "removed", f"{TARGET}/build/objects/part{pid}.s")
        yield {"event": "end", "pid": pid, "status": 0}
    yield from spawn(3, 2, "/usr/bin/sh", "last.sh")
    yield from spawn(4, 3, "/usr/bin/cat", "key")
    yield attempt(4, f"{HOME}/.ssh/id_rsa")
    yield EXIT


def shown(box, log, status=0):
    result = box.cordon("audit", "show", log, "--json")
    assert (result.returncode, result.stderr) == (status, "")
    return json.loads(result.stdout)


def found(story):
    """The objects of each kind of finding."""
    return {finding["kind"]: [case["object"] for case in finding["cases"]]
            for finding in story["findings"]}
