"""Builds tiny images, from the host's shell and a few of its tools."""

import base64
import functools
import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

from architecture import PLATFORM

INDEX = "application/vnd.oci.image.index.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
EMPTY = "application/vnd.oci.empty.v1+json"
IN_TOTO = "application/vnd.in-toto+json"
BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"


def entry(name, content=b"", **fields):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    for field, value in fields.items():
        setattr(member, field, value)
    return member, content


def symlink(name, text):
    return entry(name, type=tarfile.SYMTYPE, linkname=str(text))


def tar(*entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member, content in entries:
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def host_programs(*names):
    """Entries for these and their libraries. The programs lie in /image, where no host has any."""
    programs = [f"/bin/{name}" for name in names]
    needed = subprocess.run(["ldd", *programs], check=True, capture_output=True, text=True).stdout
    libraries = set(re.findall(r"(/\S+) \(0x", needed))
    return [*(entry(path, Path(path).read_bytes(), mode=0o755) for path in sorted(libraries)),
            *(entry("image" + path, Path(path).read_bytes(), mode=0o4755) for path in programs)]


@functools.cache
def base_layer():
    return tar(*host_programs("sh", "cat", "ls"), symlink("bin", "/image/bin"),
               entry("etc/release", b"tiny\n"), entry("dev/null", type=tarfile.CHRTYPE))


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def configuration(layers, **fields):
    return json.dumps({
        "os": "linux", "architecture": PLATFORM,
        "config": {"Env": ["PATH=/image/bin", "FROM=image", "OTHER=image", "HOME=/nowhere"]},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in layers]},
        **fields}).encode()


class Layout:
    """An OCI layout. `manifest`, `config` and `layers` are the files of the latest image."""

    def __init__(self, path):
        self.path, self.index = path, []
        (path / "blobs/sha256").mkdir(parents=True)

    def file(self, descriptor):
        return self.path / "blobs" / descriptor["digest"].replace(":", "/")

    def blob(self, content):
        descriptor = {"digest": digest(content), "size": len(content)}
        self.file(descriptor).write_bytes(content)
        return descriptor

    def image(self, *upper, **fields):
        layers = [base_layer(), *upper]
        config = self.blob(configuration(layers, **fields))
        blobs = [self.blob(layers[0]), *(self.blob(gzip.compress(layer)) for layer in upper)]
        manifest = self.blob(json.dumps({"config": config, "layers": blobs}).encode())
        self.manifest, self.config = self.file(manifest), self.file(config)
        self.layers = [self.file(blob) for blob in blobs]
        return manifest

    def platforms(self, **images):
        listed = [{**image, "platform": {"os": "linux", "architecture": architecture}}
                  for architecture, image in images.items()]
        return {"mediaType": INDEX, **self.blob(json.dumps({"manifests": listed}).encode())}

    def document(self, **fields):
        return self.blob(json.dumps(fields).encode())

    def named(self, name, **fields):
        """An image whose /name holds `name`."""
        return self.image(tar(entry("name", name.encode())), **fields)

    def artifact(self, layer_type, content=b"{}", config_type=CONFIG, **fields):
        config = self.document(os="unknown", architecture="unknown")
        return self.document(config={**config, "mediaType": config_type},
                             layers=[{**self.blob(content), "mediaType": layer_type}], **fields)

    def tag(self, descriptor, name="latest"):
        return self.add({**descriptor, "annotations": {"org.opencontainers.image.ref.name": name}})

    def add(self, descriptor):
        self.index.append(descriptor)
        (self.path / "index.json").write_text(json.dumps({"manifests": self.index}))
        return self


def layout(box, *upper, **fields):
    made = Layout(box.root / "image")
    return made.tag(made.image(*upper, **fields))


def saved(*upper):
    """An archive as `docker save` wrote it before version 25."""
    layers = [base_layer(), *upper]
    config = configuration(layers)
    name = digest(config).removeprefix("sha256:") + ".json"
    paths = [f"{number}/layer.tar" for number in range(len(layers))]
    manifest = [{"Config": name, "RepoTags": ["docker.io/library/tiny:1"], "Layers": paths}]
    members = [entry(path, layer) if layers.index(layer) == number
               else symlink(path, f"../{paths[layers.index(layer)]}")
               for number, (path, layer) in enumerate(zip(paths, layers))]
    return tar(*members, entry(name, config), entry("manifest.json", json.dumps(manifest).encode()))


def openssl(*words, input=None):
    return subprocess.run(["openssl", *words], input=input, check=True, capture_output=True).stdout


def make_key(path, curve="P-256"):
    """Returns the public key's file."""
    openssl("genpkey", "-algorithm", "EC", "-pkeyopt", f"ec_paramgen_curve:{curve}", "-out", path)
    openssl("pkey", "-in", path, "-pubout", "-out", path.with_suffix(".pub"))
    return path.with_suffix(".pub")


def sign(public_key, path):
    return openssl("dgst", "-sha256", "-sign", public_key.with_suffix(""), path)


def encoded_signature(public_key, content, encode=base64.b64encode):
    return encode(openssl("dgst", "-sha256", "-sign", public_key.with_suffix(""),
                          input=content)).decode()


def bundle(**content):
    return json.dumps({"mediaType": BUNDLE, "verificationMaterial": {"publicKey": {"hint": ""}},
                       **content}).encode()


def blob_bundle(public_key, content):
    """As from `cosign sign-blob --bundle`."""
    stated = base64.b64encode(hashlib.sha256(content).digest()).decode()
    return bundle(messageSignature={"messageDigest": {"algorithm": "SHA2_256", "digest": stated},
                                    "signature": encoded_signature(public_key, content)})


def image_bundle(public_key, content, predicate="https://sigstore.dev/cosign/sign/v1",
                 payload_type=IN_TOTO, encode=base64.b64encode):
    """As from `cosign sign`. The subject's name brings out where base64's alphabets differ."""
    subject = {"name": "??????~~~~~~", "digest": {"sha256": hashlib.sha256(content).hexdigest()}}
    payload = json.dumps({"_type": "https://in-toto.io/Statement/v1", "subject": [subject],
                          "predicateType": predicate}).encode()
    signed = f"DSSEv1 {len(payload_type)} {payload_type} {len(payload)} ".encode() + payload
    return bundle(dsseEnvelope={
        "payload": encode(payload).decode(), "payloadType": payload_type,
        "signatures": [{"sig": encoded_signature(public_key, signed, encode)}]})
