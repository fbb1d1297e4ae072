"""Real development tools in a project with a .env, and a real browser that looks at their pages.

Everything runs in a network namespace that has no way out.
"""

import contextlib
import io
import json
import os
import queue
import random
import re
import shutil
import signal
import subprocess
import time
import urllib.parse

import dotenv
import pytest

import harness
from lab import Server, lab, read_head  # noqa: F401

pytestmark = pytest.mark.usefixtures("lab")

SECRET = "Planted0Secret1Value2"
MASK = ["--dotenv", "masked"]
REPORT_PORT, HOST_PORT = 4000, 4001
DOTENV = f"""\
# The old password was {SECRET}.
PORT=8080
DATABASE_URL="postgres://app:{SECRET}@db.test/app"
SIGNING_KEY="first line
{SECRET}=
last line"
VITE_TITLE={SECRET}
NEXT_PUBLIC_TITLE={SECRET}
"""

FILES = {
    ".env": DOTENV,
    ".env.local": f"VITE_LOCAL={SECRET}\n",
    ".netrc": f"password {SECRET}\n",  # a watcher meets files that stay unreadable, too
    "report.js": "export const report = (text) => {\n"
                 f"  fetch(`http://127.0.0.1:{REPORT_PORT}/${{text}}`, {{mode: 'no-cors'}});\n"
                 "};\n",
    "word.js": "export const word = 'first';\n",
    "index.html": '<!doctype html><script type="module" src="/main.js"></script>\n',
    "main.js": "import {report} from './report.js';\nimport {word} from './word.js';\n"
               "report(`${word} ${import.meta.env.VITE_TITLE} ${import.meta.env.VITE_LATER}`);\n"
               "import.meta.hot?.accept();\n",
    "title.test.js": "import {expect, test} from 'vitest';\n"
                     "test('title', () => expect(import.meta.env.VITE_LOCAL).toBeTruthy());\n",
    "app/layout.js": "export default function Layout({children}) {\n"
                     "  return <html><body>{children}</body></html>;\n}\n",
    "app/page.js": "'use client';\nimport {useEffect} from 'react';\n"
                   "import {report} from '../report.js';\nimport {word} from '../word.js';\n"
                   "export default function Page() {\n"
                   "  const text = `${word} ${process.env.NEXT_PUBLIC_TITLE} "
                   "${process.env.NEXT_PUBLIC_LATER}`;\n"
                   "  useEffect(() => report(text), [text]);\n  return <p>{text}</p>;\n}\n",
}


@pytest.fixture(scope="module")
def site():
    installed = harness.install_build()
    made = harness.Box(harness.USER, installed)
    subprocess.run(["cp", "-aT", harness.BUILD / "tests/web", made.project], check=True)
    yield made
    made.remove()
    harness.remove_tree(installed)


@pytest.fixture
def box(site):
    for name, content in FILES.items():
        site.write(name, content)
    return site


def inside(box, options):
    """The start of a command line. Hashing the packages at each run, as Box.run() does, is slow."""
    return [box.binary, "run", "--rm", "-e", "NEXT_TELEMETRY_DISABLED=1", *options, "--"]


def output(box, options, script):
    result = box.native(*inside(box, options), "sh", "-ec", script, timeout=5 * harness.HANG_GUARD)
    assert result.returncode == 0, result.stdout + result.stderr
    assert SECRET not in result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("script", ["node --env-file=.env -e 0", "node_modules/.bin/vite build",
                                    "node_modules/.bin/vitest run"])
def test_a_tool_that_stops_at_the_file_runs_with_the_offered_option(box, script):
    refused = box.native(*inside(box, []), "sh", "-c", script)
    assert refused.returncode != 0 and " ".join(MASK) in refused.stderr
    output(box, MASK, script)


@pytest.mark.parametrize("mode", ["empty", "report.js"])
def test_the_other_stand_ins_do_as_well(box, mode):
    output(box, ["--dotenv", mode], "node --env-file=.env -e 0; node_modules/.bin/vite build")


def test_a_build_of_next_has_the_masked_values(box):
    output(box, MASK, f"node_modules/.bin/next build; grep -rq cordon-masked .next/static; "
                      f"! grep -rl {SECRET} .next")


PARSERS = {
    "node": ["node", "-p", "JSON.stringify(util.parseEnv(fs.readFileSync('.env', 'utf8')))"],
    "dotenv": ["node", "-p", "JSON.stringify(require('dotenv').parse(fs.readFileSync('.env')))"],
    "python": ["/usr/bin/python3", "-c",
               "import dotenv, json; print(json.dumps(dotenv.dotenv_values('.env')))"],
    "shell": ["bash", "-c", "set -a; . ./.env; node -p 'JSON.stringify(process.env)'"],
}


@pytest.mark.parametrize("parser", PARSERS)
def test_each_parser_reads_the_masked_form_alike(box, parser):
    written = dict(line.split("=") for line in output(box, MASK, "cat .env").splitlines())
    read = json.loads(box.native(*inside(box, MASK), *PARSERS[parser]).stdout)
    assert len(written) == 5 and written == {name: read[name] for name in written}


READ_VALUES = """
for (const text of JSON.parse(fs.readFileSync(0)))
  console.log(JSON.stringify([util.parseEnv, require('dotenv').parse].flatMap(
    (parse) => Object.values(parse(text)))));
"""


def random_file(generator):
    """It need not be correct in any dialect."""
    pieces = [*"\"\"''`\\\\# \n=x", '\\"', "\\'", "\r\n", "\r", "\t"]
    return "".join(f"NAME_{letter}={''.join(generator.choices(pieces, k=generator.randrange(4)))}\n"
                   for letter in "ABCD")


def test_no_name_is_shown_that_a_parser_finds_in_a_value(box):
    generator = random.Random(1)
    files = [random_file(generator) for _ in range(500)]
    for number, text in enumerate(files):
        box.write(f"random/.env.{number}", text)
    masked = output(box, MASK, "for n in $(seq 0 499); do cat random/.env.$n; echo %; done")
    shutil.rmtree(box.project / "random")
    of_node = box.native("node", "-e", READ_VALUES, input=json.dumps(files)).stdout.splitlines()
    assert len(of_node) == len(files) and masked.count("NAME_D") > 10
    for text, shown, values in zip(files, masked.split("%\n"), of_node):
        values += repr(list(dotenv.dotenv_values(stream=io.StringIO(text)).values()))
        assert not [name for name in re.findall("NAME_.", shown) if name in values], text


@contextlib.contextmanager
def browser(box, address):
    """Yields a function that waits until the page reports a text."""
    program = shutil.which("chromium") or pytest.fail("run scripts/install-packages web")
    reports = queue.Queue()

    def note(connection):
        reports.put(urllib.parse.unquote(read_head(connection).partition("/")[2].split(" ")[0]))
        connection.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

    def expect(text, timeout=harness.HANG_GUARD):
        while (seen := reports.get(timeout=timeout)) != text:
            assert SECRET not in seen

    # With a port for debugging, it stays open after the page has loaded.
    flags = ("--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
             "--disable-background-networking --disable-component-update "
             "--remote-debugging-port=0").split()
    profile = box.root / "browser"
    with Server(note, ("127.0.0.1", REPORT_PORT)), box.spawn(
            program, *flags, f"--user-data-dir={profile}", address, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) as process:
        try:
            yield expect
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree(profile, ignore_errors=True)


def edit_word(box, word):
    """Vite's watcher drops a change that comes within 50 ms of another, as after a truncation."""
    time.sleep(0.3)
    with open(box.project / "word.js", "r+") as file:
        file.write(f"export const word = '{word}';".ljust(40))


def await_updates(box, expect):
    """A page subscribes to updates some time after it has loaded, and misses any edit before."""
    for power in range(7):
        edit_word(box, f"try{power}")
        with contextlib.suppress(queue.Empty):
            return expect(f"try{power} cordon-masked undefined", timeout=1 << power)
    pytest.fail("no edit reached the page")


@pytest.mark.parametrize("command, port, prefix", [
    ("vite", 5173, "VITE"), ("next dev", 3000, "NEXT_PUBLIC"),
    ("next dev --webpack", 3000, "NEXT_PUBLIC")])
def test_a_page_follows_the_hosts_edits(box, command, port, prefix):
    start = inside(box, [*MASK, "--publish", f"{HOST_PORT}:{port}"])
    with box.spawn(*start, *f"node_modules/.bin/{command}".split(),
                   stderr=subprocess.STDOUT) as server:
        while "ready in" not in harness.read_line(server.stdout).lower():
            continue
        try:
            with browser(box, f"http://localhost:{HOST_PORT}/") as expect:
                expect("first cordon-masked undefined")
                await_updates(box, expect)
                edit_word(box, "second")
                expect("second cordon-masked undefined")
                # Many editors save by renaming a new file over the old one.
                time.sleep(0.3)
                box.write("new", "export const word = 'third';\n").rename(box.project / "word.js")
                expect("third cordon-masked undefined")
                (box.project / ".env").write_text(f"{DOTENV}{prefix}_LATER={SECRET}\n")
                expect("third cordon-masked cordon-masked")
        finally:
            server.terminate()
            print(server.communicate(timeout=harness.HANG_GUARD)[0])
