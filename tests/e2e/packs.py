"""Takes a pack apart, and forges packs that no sandbox made, with true checksums."""

import ctypes
import hashlib
import io
import json
import stat
import struct
import tarfile

ROOT = 1
MANIFEST = {"format": "cordon-pack", "version": 1, "packed_at": "/somewhere", "uid": 1234,
            "gid": 1234, "dotenv": False, "left_out": [],
            "rules": {"deny-read": [], "deny-net": [], "deny-exec": [], "syscalls": None}}


def members(path):
    zstd, packed = ctypes.CDLL("libzstd.so.1"), path.read_bytes()
    plain = ctypes.create_string_buffer(64 << 20)
    size = zstd.ZSTD_decompress(plain, len(plain), packed, len(packed))
    with tarfile.open(fileobj=io.BytesIO(plain.raw[:size])) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def sums(files):
    return "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n"
                   for name, content in files.items() if isinstance(content, bytes)).encode()


def write(path, files):
    """A member is its content, or the fields of its header. Missing sums are added."""
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as tar:
        for name, content in {**files, "SHA256SUMS": files.get("SHA256SUMS", sums(files))}.items():
            member = tarfile.TarInfo(name)
            for field, value in content.items() if isinstance(content, dict) else ():
                setattr(member, field, value)
            data = content if isinstance(content, bytes) else b""
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def string(text):
    return struct.pack("<I", len(text) + 1) + text.encode() + b"\0"


def entry(directory, name):
    return struct.pack("<Q", directory) + string(name)


class Journal:
    """Records as docs/scratch-format.md has them."""

    def __init__(self):
        self.records = b"\x01" + string("") + b"\xff"
        self.anchors = {"": ROOT}
        self.last_id = ROOT
        self.contents = {}
        self.target = self.anchor("/.cordon/target")

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def anchor(self, path, shown=True):
        reached = ""
        for name in path.split("/")[1:]:
            parent, reached = self.anchors[reached], f"{reached}/{name}"
            if reached not in self.anchors:
                self.anchors[reached] = self.new_id()
                self.records += (struct.pack("<BQ", 2, self.last_id) + entry(parent, name)
                                 + bytes([shown, 0xff]))
        return self.anchors[reached]

    def node(self, mode=stat.S_IFREG | 0o644, content=None, backing=0, origin=(0, ""), flags=0,
             more_flags=0):
        if content is not None:
            backing = self.new_id()
            self.contents[f"data/f{backing}"] = content
        self.records += (
            struct.pack("<BQB", 4, self.new_id(), 1 | flags)
            + struct.pack("<5I3Q", mode, 1234, 1234, 1, 0, 0, 0, backing) + bytes(5 * 12 + 8)
            + entry(*origin) + string("") + struct.pack("<IIB", 0, more_flags, 0xff))
        return self.last_id

    def name(self, directory, name, node):
        self.records += b"\x05" + entry(directory, name) + struct.pack("<QBB", node, 1, 0xff)

    def move(self, path, name):
        """Gives the host's directory a name in the target."""
        parent, _, last = path.rpartition("/")
        moved = self.anchor(path)
        self.name(self.anchors[parent], last, 0)
        self.name(self.target, name, moved)

    def files(self, **manifest):
        hash_bytes = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        hash_bytes.restype, size = ctypes.c_uint64, len(self.records)
        frame = struct.pack("<IIQ", size, ~size & 0xffffffff, hash_bytes(self.records, size))
        return {"manifest.json": json.dumps({**MANIFEST, **manifest}).encode(),
                "journal": b"cordon-layer" + struct.pack("<I", 2) + frame + self.records,
                **self.contents}
