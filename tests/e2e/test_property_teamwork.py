"""The host and two guests work in one repository at random, and no work may be lost or invented.

Every line that anybody writes is a word of its own, and nobody removes one. Plain Git judges what
is staged, what each commit holds and what a merge gives. A failure prints its seed and its steps.
"""

import collections
import contextlib
import os
import random
import re
import select
import shlex
from pathlib import Path

import pytest

import git_formats
import harness

FIRST = int(os.environ.get("FIRST_SEED", 0))
COUNT = int(os.environ.get("SEQUENCES", 200))
BATCH = 10
STEPS = 24
SLOTS = 6
GUESTS = ("a", "b")
FILES = ("one.txt", "two.txt", "dir/three.txt")
FORMATS = ["plain"] * 7 + ["sha256", "split"] + ["reftable"] * bool(git_formats.new_git())
MOVES = Path(__file__).with_name("teamwork.sh").read_text()
END = re.compile(rb"<end (\d+)>\n$")


def words(text):
    return set(copies(text))


def copies(text):
    return collections.Counter(re.findall(r"^word\d+", text, re.M))


def balance(patch):
    """How often the patch adds each word and each file, less how often it removes it."""
    counts = collections.Counter()
    for sign, word in re.findall(r"^([-+])(word\d+)", patch, re.M):
        counts[word] += 1 if sign == "+" else -1
    for path, how in re.findall(r"^diff --git a/(\S+) .*\n(new|deleted) file", patch, re.M):
        counts[path] += 1 if how == "new" else -1
    return counts


def signed(counts):
    return {("+" if count > 0 else "-") + name for name, count in counts.items() if count}


def words_in_new_files(patch):
    files = re.findall(r"(?m)^--- /dev/null\n.*\n@@.*\n((?:\+.*\n)*)", patch)
    return set(re.findall(r"(?m)^\+word\d+", "".join(files)))


class Shell:
    """One long-lived shell, since a new process for each step would take most of the time."""

    def __init__(self, process, moves):
        self.process = process
        self.run(f". {moves}")

    def run(self, line):
        self.process.stdin.write(f"{{ {line}\n}} 2>&1 </dev/null; echo \"<end $?>\"\n")
        self.process.stdin.flush()
        output = b""
        while not (end := END.search(output[-16:])):
            assert select.select([self.process.stdout], [], [], harness.HANG_GUARD)[0], line
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, f"the shell ended at {line}"
            output += more
        return int(end[1]), output[:-len(end[0])].decode()


class Person:
    def __init__(self, name, run):
        self.name = name
        self.run = run
        self.has_staged = set()  # as signed() gives them; also what it got from another's index
        self.has_put_away = set()  # the words that its own Git took out of its working tree
        self.is_unapplied = set()  # the words that it wrote, and that the host never had
        self.seen = None  # until the next step

    def sees(self):
        if self.seen is None:
            self.seen = words(self.run("files")[1])
        return self.seen


class Day:
    def __init__(self, box, seed, stack):
        self.box = box
        self.random = random.Random(seed)
        self.written = set()
        self.at_origin = set()
        self.names = 0
        self.kept_both_sides = False
        self.has_switched = False  # the latest command took a sandbox to the host's branch
        self.before_apply = None  # the host's state before the latest apply, and after it
        self.origin = box.root / "origin"
        self.moves = box.write(box.root / "moves/teamwork.sh", MOVES)
        self.host = Person("host", self.set_up(stack).run)
        self.guests = [self.start_guest(name, stack) for name in GUESTS]

    def set_up(self, stack):
        form = self.random.choice(FORMATS)
        options = git_formats.prepare(self.box, form)
        for path in FILES:
            self.box.write(path, self.word() + "\n" + "".join(
                f"{kind} {slot} {path}\n"
                for slot in range(SLOTS) for kind in ("slot", "some", "more", "text")))
        shell = Shell(stack.enter_context(self.box.spawn("sh")), self.moves)
        status, output = shell.run(
            f"git init -q --template= {options} && git add -A && git commit -qm first && "
            f"git branch dev && git clone -q --template= . {self.origin} && "
            f"{git_formats.FORMATS[form][1]}")
        assert status == 0, output
        print(f"format: {form}")
        return shell

    def start_guest(self, name, stack):
        """One that runs all day, or one that is started anew for each step."""
        run = shlex.join(map(str, (self.box.binary, "run", "-q", "--name", name, "--allow-read",
                                   self.moves, "--allow-read", self.origin, *self.box.run_options)))
        if self.random.random() < 0.4:
            person = Person(
                name, lambda line: self.host.run(f"{run} -- sh -c '. {self.moves}; {line}'"))
            assert person.run("true") == (0, "")
            return person
        print(f"{name} keeps running")
        process = stack.enter_context(self.box.spawn("sh", "-c", f"exec {run} -- sh"))
        stack.callback(process.communicate, timeout=harness.HANG_GUARD)
        return Person(name, Shell(process, self.moves).run)

    def word(self):
        word = f"word{len(self.written)}"
        self.written.add(word)
        return word

    def forget_what_was_seen(self):
        for person in (self.host, *self.guests):
            person.seen = None

    def act(self, person, line):
        self.forget_what_was_seen()
        status, output = person.run(line)
        print(f"{person.name}: {line} -> {status}", *re.findall("^(?:error|fatal).*", output, re.M))
        return status, output

    def cordon(self, line, statuses=(0, 1)):
        self.forget_what_was_seen()
        status, output = self.host.run(f"{self.box.binary} {line}")
        print(f"cordon {line} -> {status}\n{output}", end="")
        assert status in statuses
        self.has_switched = "switched branches, and the sandbox with it" in output
        return status

    def edit(self, person, place="."):
        move = self.random.choice(("replace", "replace", "rewrite", "rewrite", "append", "create"))
        word = self.word()
        line = f"{move} {self.random.randrange(60)} {self.random.randrange(SLOTS)} {word}"
        # A new file has no slots.
        self.act(person, f"(cd {place}; {line}; grep -qsx {word} $file new*.txt || "
                         f"echo {word} >>${{file:-new0.txt}})")
        (person.is_unapplied if place == "." else self.at_origin).add(word)

    def open_only(self, person):
        self.act(person, f"open_only {self.random.randrange(60)}")

    def note_staging(self, person, output):
        if "<then>" in output:
            patches = output.split("<then>")
            before, after = map(balance, patches)
            after.subtract(before)
            person.has_staged |= signed(after)
            # A rename adds no word in all, but a merge may keep the file under its old name too.
            person.has_staged |= words_in_new_files(patches[1]) - words_in_new_files(patches[0])

    def rename(self, person):
        self.names += 1
        line = (f"{self.random.choice(('rename', 'stage_rename'))} {self.random.randrange(60)} "
                f"{self.random.choice(('', 'dir/'))}moved{self.names}.txt")
        self.note_staging(person, self.act(person, line)[1])

    def stage(self, person):
        line = self.random.choice(("stage_all", f"stage {self.random.randrange(60)}"))
        self.note_staging(person, self.act(person, line)[1])

    def commit(self, person):
        if self.random.random() < 0.7:
            self.stage(person)
        status, output = self.act(person, f"commit {person.name}")
        # A file that each side has staged under another new name is there twice.
        renamed = {f"+{word}" for word in re.findall(r"^-(word\d+)", output, re.M)}
        # A file's removal may be what is left of a staged rename, so only its path is checked.
        patch = re.sub(r"(?m)^\+\+\+ /dev/null\n@@.*\n(-.*\n)*", "", output)
        unstaged = signed(balance(patch)) - person.has_staged - self.host.has_staged - renamed
        assert status != 0 or not unstaged, f"the commit holds what was not staged\n{output}"

    def check_out(self, person, line):
        output = self.act(person, f"files; echo /-/; {line}; echo /-/; files")[1]
        before, output, after = output.split("/-/")
        self.note_staging(person, output)
        self.kept_both_sides |= "CONFLICT" in output
        person.has_put_away |= set(copies(before) - copies(after))

    def switch(self, person):
        self.check_out(person, f"switch {self.random.choice(('main', 'dev'))}")

    def stash(self, person):
        self.check_out(person, "git stash -q")

    def repack(self, person):
        self.act(person, "git gc -q")

    def pull(self, person):
        self.edit(self.host, self.origin)
        assert self.host.run(f"(cd {self.origin}; git add -A; git commit -qm theirs)") == (0, "")
        self.check_out(person, f"pull {self.origin}")

    def hosts_state(self):
        return self.host.run("state")[1]

    def hosts_tables(self):
        """Even a pull that fails writes one, for ORIG_HEAD, and then `undo` must stop."""
        return self.host.run("cat $(git rev-parse --git-common-dir)/reftable/tables.list")[1]

    def own_work(self, guest, seen):
        return (seen & guest.is_unapplied) - self.host.has_put_away

    def left_on_branch(self, guest):
        """As after `git switch`, the committed words may be gone from the files."""
        if self.has_switched:
            committed = words(guest.run("committed")[1])
            guest.is_unapplied -= committed
            guest.has_put_away |= committed

    def sync(self, guest):
        markers = self.random.random() < 0.5
        state, seen, on_host = self.hosts_state(), guest.sees(), self.host.sees()
        status = self.cordon(f"sync {guest.name}" + " --markers" * markers)
        sees = guest.sees()
        assert self.hosts_state() == state
        if status != 0:
            assert sees == seen
            return
        self.left_on_branch(guest)
        assert not self.own_work(guest, seen) - sees, "the guest's work is gone"
        if markers:
            self.kept_both_sides = True
            self.note_staging(guest, self.act(guest, "resolve")[1])
        else:
            assert not on_host - sees - guest.has_put_away, "the host's work did not come in"

    def apply(self, guest):
        state, seen, on_host = self.hosts_state(), guest.sees(), self.host.sees()
        if self.cordon(f"apply {guest.name}" + " --merge" * (self.random.random() < 0.7)) != 0:
            assert (self.hosts_state(), guest.sees()) == (state, seen)
            return
        now = self.host.sees()
        self.left_on_branch(guest)
        assert not on_host - now - guest.has_put_away, "the host's work is gone"
        assert not self.own_work(guest, seen) - now, "the guest's work did not arrive"
        assert guest.sees() == now
        guest.is_unapplied -= now
        self.host.has_staged |= guest.has_staged
        self.host.has_put_away |= on_host - now
        if (after := self.hosts_state()) != state:
            self.before_apply = state, (after, self.hosts_tables())
        else:
            self.before_apply = None
        if self.random.random() < 0.2:
            self.undo(guest)

    def branch(self, guest):
        self.names += 1
        name = f"from{self.names}"
        state, seen = self.hosts_state(), guest.sees()
        status = self.cordon(f"apply {guest.name} --branch {name}")
        assert re.sub(f".*refs/heads/{name}\n", "", self.hosts_state()) == state
        assert guest.sees() == seen
        self.before_apply = None
        if status == 0 and name in self.hosts_state():
            there = words(self.host.run(f"git grep -h ^word {name}")[1])
            assert not self.own_work(guest, seen) - there

    def undo(self, _):
        state, tables, on_host = self.hosts_state(), self.hosts_tables(), self.host.sees()
        status = self.cordon("undo", (0, 1, 125))
        if status != 0:
            assert self.hosts_state() == state
        if self.before_apply and self.before_apply[1] == (state, tables):
            assert (status, self.hosts_state()) == (0, self.before_apply[0])
        self.before_apply = None
        self.host.has_put_away |= on_host - self.host.sees()

    def check_nothing_is_lost(self):
        """This asks more than is promised: it does not look in the history of applies."""
        people = (self.host, *self.guests)
        missing = self.written - self.at_origin
        for person in people:
            missing -= person.sees() if missing else set()
        for person in people:
            missing -= words(person.run("everything")[1]) if missing else set()
        assert not missing, "these lines are lost"

    def check_repositories(self):
        for person in (self.host, *self.guests):
            status, output = person.run("git fsck --no-dangling --no-progress && odd_merges" +
                                        " && repeats" * (not self.kept_both_sides))
            assert (status, output) == (0, ""), f"{person.name}: {output}"

    def pass_by(self):
        everyday = {self.edit: 8, self.rename: 1, self.stage: 2, self.commit: 5, self.switch: 1.5,
                    self.pull: 1, self.open_only: 0.5, self.stash: 0.5, self.repack: 0.3}
        cordons = {self.sync: 2, self.apply: 3, self.branch: 0.3, self.undo: 0.7}
        weights = everyday | cordons
        for step in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            step(self.random.choice(self.guests + [self.host] * (step in everyday)))
            if step in cordons:
                self.check_nothing_is_lost()
        for guest in self.guests:
            self.apply(guest)
        self.check_nothing_is_lost()
        self.check_repositories()


@pytest.mark.parametrize("start", range(FIRST, FIRST + COUNT, BATCH))
def test_no_work_is_lost_or_invented(installed, capsys, start):
    for seed in range(start, min(start + BATCH, FIRST + COUNT)):
        capsys.readouterr()
        print(f"make test-property FIRST_SEED={seed} SEQUENCES=1 PYTEST_FLAGS='-k teamwork'")
        box = harness.Box(harness.USER, installed)
        with contextlib.ExitStack() as stack:
            stack.callback(box.remove)
            Day(box, seed, stack).pass_by()
