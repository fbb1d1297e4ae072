"""Random file operations, natively on one copy of a tree and through run and apply on another.

Each seed is one sequence: a starting tree, then one to four runs of one named sandbox, with whole
and partial applies between them. Every call must give the same result, and the trees must be equal.
"""

import ast
import contextlib
import os
import random
import stat

import pytest

import harness
from live import detached

FIRST = int(os.environ.get("FIRST_SEED", 0))
COUNT = int(os.environ.get("SEQUENCES", 200))
BATCH = 20
IDENTITIES = [one for one in harness.IDENTITIES if one is not harness.ROOT or os.geteuid() == 0]


def contents(top):
    """What apply carries over: names, types, modes, content, and which names are one file."""
    found, names_of = {}, {}
    for path in sorted(harness.walk(top)):
        status = path.lstat()
        names = names_of.setdefault(status.st_ino, [])
        names.append(str(path.relative_to(top)))
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        else:
            content = None if stat.S_ISDIR(status.st_mode) else path.read_bytes()
        found[names[-1]] = (stat.filemode(status.st_mode), content, names)
    return found


def within(tree, paths):
    return {name: facts for name, facts in tree.items()
            if any(name == path or name.startswith(path + "/") for path in paths)}


def unquote(name):
    return os.fsdecode(ast.literal_eval("b" + name)) if name.startswith('"') else name


class Sequence:
    def __init__(self, box, seed):
        self.box = box
        self.chance = random.Random(seed)
        self.model = box.root / "model"
        self.model.mkdir()
        # Applying one name of a file and not another has no counterpart in the model.
        self.partial = self.chance.random() < 0.5
        self.options = ["--no-cache"] if seed % 4 == 3 else []
        # Its files are small, and only large ones would leave their content on the host.
        if seed % 5 < 2:
            box.env["CORDON_TEST_METACOPIES"] = "1"
        # Nor would any of its sandboxes be large enough to be frozen.
        if seed % 7 < 2:
            box.env["CORDON_TEST_FREEZE"] = "1"

    def succeed(self, *command, **keywords):
        result = self.box.native(*command, **keywords)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def operations(self, steps):
        links = [] if self.partial else ["links"]
        return [self.box.programs / "fileops", self.chance.getrandbits(31), steps, *links]

    def plant(self):
        command = self.operations(60)
        self.succeed(*command)
        self.succeed(*command, cwd=self.model)

    def run(self, steps):
        command = self.operations(steps)
        before = contents(self.box.project)
        inside = self.succeed(self.box.binary, "run", "-q", "--name", "work", *self.options,
                              "--allow-read", command[0], *command)
        assert inside == self.succeed(*command, cwd=self.model)
        assert contents(self.box.project) == before
        if "CORDON_TEST_FREEZE" in self.box.env:
            assert not list(self.box.state.glob("sandboxes/work/data/*"))

    def apply(self, *paths):
        self.succeed(self.box.binary, "apply", "work", "--allow-risky", "*", "--", *paths)

    def apply_all(self):
        self.apply()
        assert contents(self.box.project) == contents(self.model)

    def apply_some(self):
        before, wanted = contents(self.box.project), contents(self.model)
        differing = sorted(name for name in {*before, *wanted} - {"."}
                           if before.get(name) != wanted.get(name) and "*" not in name)
        if not differing:
            return
        paths = self.chance.sample(differing, min(2, len(differing)))
        tops = {path.split("/")[0] for path in paths}
        # The two ends of a rename are applied together.
        for line in self.succeed(self.box.binary, "apply", "work", "--allow-risky", "*", "-n", "--",
                                 *paths):
            if line.startswith("R"):
                tops |= {unquote(name).split("/")[0] for name in line.split("\t")[1:]}
        self.apply(*paths)
        after = contents(self.box.project)
        assert within(after, paths) == within(wanted, paths)
        others = {name.split("/")[0] for name in {*before, *after}} - tops
        assert within(after, others) == within(before, others)

    def check(self):
        self.plant()
        self.run(self.chance.choice((5, 20, 60)))
        for _ in range(self.chance.choice((0, 1, 1, 3))):
            if self.chance.random() < 0.7:
                self.apply_some() if self.partial else self.apply_all()
            self.run(self.chance.choice((0, 5, 30)))
        self.apply_all()
        assert self.succeed(self.box.binary, "diff", "work", "--name-status") == []


@pytest.mark.parametrize("start", range(FIRST, FIRST + COUNT, BATCH))
def test_run_and_apply_equal_linux(installed, start):
    for seed in range(start, min(start + BATCH, FIRST + COUNT)):
        print(f"make test-property FIRST_SEED={seed} SEQUENCES=1")
        box = harness.Box(IDENTITIES[seed % len(IDENTITIES)], installed)
        try:
            Sequence(box, seed).check()
        finally:
            box.remove()


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // BATCH))
def test_undo_restores_the_project_and_keeps_the_sandbox(user_box, seed):
    sequence = Sequence(user_box, seed)
    sequence.plant()
    earlier = []
    for steps in (40, 10, 20):
        sequence.run(steps)
        if contents(user_box.project) != contents(sequence.model):
            earlier.append(contents(user_box.project))
            sequence.apply_all()
    sequence.run(sequence.chance.choice((0, 20)))
    while earlier:
        sequence.succeed(user_box.binary, "undo")
        assert contents(user_box.project) == earlier.pop()
    # Like a partial apply, a second undo may part a file's names in the sandbox.
    if sequence.partial:
        sequence.run(20)
        sequence.apply_all()


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // BATCH))
def test_a_home_equals_linux(user_box, seed):
    sequence = Sequence(user_box, seed)
    sequence.partial = True
    sequence.model.chmod(0o700)
    for steps in (60, 20, 20, 5, 20):
        command = sequence.operations(steps)
        inside = user_box.output("env", "-C", user_box.home, *command,
                                 options=["--home", "h", "--allow-read", command[0]])
        assert inside.splitlines() == sequence.succeed(*command, cwd=sequence.model)
        for path in harness.walk(sequence.model):
            if stat.S_ISDIR(path.lstat().st_mode):
                path.chmod(path.stat().st_mode & 0o777 | 0o700)
        sequence.model.chmod(0o700)
        assert contents(user_box.state / "homes/h") == contents(sequence.model)


class Family(Sequence):
    """Sandboxes that come from one another. Each, and each checkpoint, has a model of its own."""

    def __init__(self, box, seed, stack):
        super().__init__(box, seed)
        self.stack = stack
        self.models = {"work": self.model}
        self.checkpoints = {"work": {}}
        self.running = set()
        self.count = 0

    def cordon(self, *words):
        # Unless it is frozen now, the journal goes on holding what runs do to the frozen files.
        freezes = "1" if self.chance.random() < 0.5 else None
        return self.succeed(self.box.binary, *words, env={"CORDON_TEST_FREEZE": freezes})

    def copy_of(self, model):
        self.count += 1
        self.succeed("cp", "-a", model, copy := self.box.root / f"model{self.count}")
        return copy

    def work(self, name, *how):
        command = self.operations(self.chance.choice((5, 20, 40)))
        model = self.copy_of(self.models[name]) if how else self.models[name]
        start = ["run", "-q", *(how or ["--name", name]), *self.options, "--allow-read", command[0]]
        inside = self.cordon(*(["exec", name] if name in self.running and not how else start),
                             "--", *command)
        assert inside == self.succeed(*command, cwd=model)

    def step(self):
        name = self.chance.choice(sorted(self.models))
        label, labels = f"n{self.count}", self.checkpoints[name]
        move = self.chance.choice(["fork", "checkpoint", "rollback", "from", "discard", "start"])
        print(move, name)
        if move == "fork":
            self.cordon("fork", name, label)
            self.models[label], self.checkpoints[label] = self.copy_of(self.models[name]), {}
        elif move == "checkpoint" or move == "rollback" and not labels:
            self.cordon("checkpoint", name, label)
            labels[label] = self.copy_of(self.models[name])
        elif move == "rollback":
            self.cordon("rollback", name, label := self.chance.choice(sorted(labels)))
            self.models[name] = self.copy_of(labels[label])
        elif move == "from":
            self.work(name, "--from", name, "--rm")
        elif move == "start" and name not in self.running:
            self.stack.enter_context(detached(self.box, "--name", name, *self.options,
                                              "--allow-read", self.box.programs / "fileops"))
            self.running.add(name)
        elif name not in self.running and len(self.models) > 1:
            self.cordon("discard", name)
            del self.models[name]
        self.work(self.chance.choice(sorted(self.models)))

    def check(self):
        self.plant()
        self.work("work")
        for _ in range(12):
            self.step()
        self.stack.close()
        self.running.clear()
        for name in self.models:
            self.work(name)
        name = self.chance.choice(sorted(self.models))
        self.cordon("apply", name, "--allow-risky", "*")
        assert contents(self.box.project) == contents(self.models[name])
        self.cordon("discard", "--all")
        assert not [*self.box.state.glob("frozen/*"), *harness.sandboxes(self.box)]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // BATCH))
def test_branches_equal_copies(user_box, seed):
    with contextlib.ExitStack() as stack:
        Family(user_box, seed, stack).check()
