"""Random work for a guest whose power is about to be cut, and what may be left of it afterwards.

The guest prints each step before it makes it, and "synced NAME" once a sync has returned. Each
original file is one track: its steps use only the names N, N.moved and N.draft.
"""

import ctypes
import os
import random
import sys

TRACKS = 24
STEPS = 400
SYS_SYNC = {"x86_64": 162, "aarch64": 81}[os.uname().machine]


def originals():
    return {str(track): b"original %d\n" % track * (track * 100 + 1) for track in range(TRACKS)}


def text_of(step):
    return b"step %d\n" % step * (step % 7 * 300 + 1)


def write(name, flags, content):
    fd = os.open(name, os.O_WRONLY | flags)
    os.write(fd, content)
    return fd


def sync(name):
    fd = os.open(name, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def other_name(name):
    return name.split(".")[0] if "." in name else name + ".moved"


def make(step, action, name):
    draft = name.split(".")[0] + ".draft"
    if action == "open":
        os.close(os.open(name, os.O_RDWR))
    elif action == "chmod":
        os.chmod(name, os.stat(name).st_mode ^ 0o100)
    elif action == "rename":
        os.rename(name, other_name(name))
    elif action == "append":
        os.close(write(name, os.O_APPEND, text_of(step)))
    elif action == "append-synced":
        # O_SYNC covers only the bytes of each write, so all of them are written again.
        with open(name, "rb") as file:
            os.close(write(name, os.O_SYNC, file.read() + text_of(step)))
    elif action == "halve":
        with open(name, "r+b") as file:
            file.truncate(os.path.getsize(name) // 2 + 1)
    elif action == "replace":
        os.close(write(draft, os.O_CREAT, text_of(step)))
        os.rename(draft, name)
    elif action == "fsync":
        sync(name)
        sync(".")
    else:
        # os.sync() would hide the ENOSYS that comes once cordon has been killed.
        assert ctypes.CDLL(None).syscall(SYS_SYNC) == 0


def work(seed):
    chance = random.Random(seed)
    names = list(originals())
    plain = ["open", "chmod", "rename", "append", "halve", "replace"]
    actions = plain * chance.choice([2, 8, 100]) + ["append-synced", "fsync", "sync"]
    for step in range(STEPS):
        track, action = chance.randrange(TRACKS), chance.choice(actions)
        print(step, action, names[track], flush=True)
        make(step, action, names[track])
        if action == "rename":
            names[track] = other_name(names[track])
        if action not in plain:
            print("synced", "all" if action == "sync" else track, flush=True)
    input()


def is_version(found, content, settled, truncated):
    """Linux itself can lose any part of an unsynced append, or leave zeros in its place.

    Btrfs can also leave what the file had there before it was truncated.
    """
    return (settled <= len(found) <= len(content) and found[:settled] == content[:settled]
            and all(byte in (0, content[at]) or any(old[at:at + 1] == bytes([byte])
                                                    for old in truncated)
                    for at, byte in enumerate(found)))


class History:
    """For each track, the states that it has had since it was last synced.

    A state is a name, a content, and the length of the content before its unsynced appends.
    """

    def __init__(self):
        self.has_synced = False
        self.truncated = {name: [] for name in originals()}
        self.states = {name: [(name, content, len(content))]
                       for name, content in originals().items()}

    def note(self, line):
        first, *rest = line.split()
        if first == "synced":
            self.has_synced = True
            for track in self.states if rest == ["all"] else rest:
                name, content, _ = self.states[track][-1]
                self.states[track] = [(name, content, len(content))]
            return
        action, name = rest
        states = self.states[name.split(".")[0]]
        _, content, settled = states[-1]
        if action.startswith("append"):
            content += text_of(int(first))
        elif action == "halve":
            self.truncated[name.split(".")[0]].append(content)
            content = content[:len(content) // 2 + 1]
        elif action == "replace":
            content = text_of(int(first))
            settled = len(content)
        name = other_name(name) if action == "rename" else name
        states.append((name, content, min(settled, len(content))))

    def check(self, files):
        for track, states in self.states.items():
            [name] = [name for name in (track, track + ".moved") if name in files]
            assert name in [state[0] for state in states], f"{name}: a synced rename was lost"
            # As on Linux, a name and a content can be from different moments.
            assert any(is_version(files[name], *state[1:], self.truncated[track])
                       for state in states), (
                f"{name} has {len(files[name])} bytes, {files[name].count(0)} of them zeros, "
                f"and has had {[(len(content), settled) for _, content, settled in states]}")


if __name__ == "__main__":
    work(sys.argv[1])
