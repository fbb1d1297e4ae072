"""--image, --image-key and `cordon images`."""

import base64
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

import images
from architecture import LINKER, OTHER_PLATFORM, PLATFORM, only_on
from harness import BUILD, WAIT, one_line, read_line
from images import entry, symlink, tar


def inside(box, image, script, *options):
    return box.output("sh", "-ec", script, options=["--rm", "--image", image, *options])


def refusal(box, image, *options):
    result = box.run("sh", "-c", "echo ran", options=["--image", image, *options])
    assert not result.stdout
    return one_line(result, 125)


def unpacked(box):
    return [path for path in box.state.glob("images/*") if path.name != "stamps"]


def test_an_image_replaces_the_system_directories(box):
    box.write("file", "project\n")
    box.write(box.home / "shown", "shown\n")
    image = images.layout(box).path
    assert inside(box, image, """
        cat /etc/release file ~/shown; echo $PATH $FROM $OTHER $HOME; ls /bin/
        test ! -e /usr/bin && test ! -e /etc/passwd && test ! -u /bin/sh && echo new >/etc/release
    """, "--allow-read", box.home / "shown", "-e", "OTHER=option") == \
        f"tiny\nproject\nshown\n/image/bin image option {box.home}\ncat\nls\nsh\n"
    seen = inside(box, image, "cat /etc/release /proc/self/maps; ls -l /proc/$$/ /proc/$$/fd/ "
                  "3</etc/release /proc/self/fd/")
    assert seen.startswith("tiny\n") and " /image/bin/cat\n" in seen and str(box.state) not in seen
    assert "not found in the image" in one_line(box.run("id", options=["--image", image]), 127)


def test_the_hosts_paths_show_inside_the_images_directories(user_box):
    image = images.layout(user_box, tar(entry("usr/bin", b"in the way"), entry("usr/own"),
                                        entry("etc/passwd", b"of the image\n"))).path
    assert inside(user_box, image, "ls /usr /usr/bin; /usr/bin/env cat /etc/passwd",
                  "--allow-read", "/usr/bin/env") == \
        "/usr:\nbin\nown\n\n/usr/bin:\nenv\nof the image\n"
    answer = user_box.cordon("why", "--image", image, "read", "/bin/cat")
    assert answer.stdout == "allowed: /image/bin/cat lies in the image\n"


def test_layers_hide_and_replace_what_is_below(user_box):
    lower = tar(*(entry(f"a/{name}", b"old\n") for name in
                  ("gone", "tree/deep/gone", "opaque/gone", "file", "directory/gone", "kept/é")),
                symlink("a/link", "kept"))
    upper = tar(entry("a/.wh.gone"), entry("a/.wh.tree"), entry("a/opaque/new"),
                entry("a/opaque/.wh..wh..opq"), entry("a/file", type=tarfile.DIRTYPE, mode=0),
                entry("a/directory", b"new\n"), entry("a/link", type=tarfile.DIRTYPE),
                entry("a/link/.wh..wh..opq"),
                entry("a/twin", type=tarfile.LNKTYPE, linkname="a/directory"))
    assert inside(user_box, images.layout(user_box, lower, upper).path,
                  "cd /a; ls -A . kept opaque file link; cat twin").split() == \
        ".: directory file kept link opaque twin file: kept: é link: opaque: new new".split()


def directory(name):
    return entry(name, type=tarfile.DIRTYPE, mode=0o755)


OPAQUE = ".wh..wh..opq"
LINKED_WHITEOUTS = {
    "relative": ([entry("a/link/.wh.one")], "sub two"),
    "absolute": ([entry("a/absolute/.wh.sub")], "one two"),
    "above-the-root": ([entry("a/above/.wh.one")], "sub two"),
    "chain": ([entry("a/chain/.wh.one")], "sub two"),
    "deeper": ([entry("a/link/sub/.wh.deep"), entry("a/link/.wh.two")], "one sub"),
    "opaque": ([entry("a/link/new"), entry("a/real/own"), entry(f"a/link/{OPAQUE}")], "new own"),
    "own-layer": ([entry("a/real/one"), entry("a/link/.wh.one")], "one sub two"),
    "link-restated": ([symlink("a/link", "real"), entry("a/link/.wh.one")], "sub two"),
    "link-redirected": ([symlink("a/link", "real/sub"), entry("a/link/.wh.one")], "one sub two"),
    "link-removed": ([entry("a/link/.wh.one"), entry("a/.wh.link")], "one sub two"),
    "link-replaced": ([entry(f"a/link/{OPAQUE}"), directory("a/link")], "one sub two"),
    "link-now-a-file": ([entry("a/link"), entry("a/link/.wh.one")], "one sub two"),
    "chain-replaced": ([directory("a/link"), entry(f"a/chain/{OPAQUE}")], "one sub two"),
    "nowhere": ([entry("a/loop/.wh.one"), entry(f"a/dangling/{OPAQUE}")], "one sub two"),
}


def linked_layer():
    return tar(*(entry(f"a/real/{name}") for name in ("one", "two", "sub/deep")),
               symlink("a/link", "real"), symlink("a/absolute", "/a/real"),
               symlink("a/above", "../../../../a/real"), symlink("a/chain", "link"),
               symlink("a/loop", "loop"), symlink("a/dangling", "absent"))


@pytest.mark.parametrize("case", LINKED_WHITEOUTS)
def test_a_whiteout_follows_the_links_that_its_layer_keeps(user_box, case):
    entries, left = LINKED_WHITEOUTS[case]
    image = images.layout(user_box, linked_layer(), tar(*entries)).path
    assert inside(user_box, image, "ls -A /a/real").split() == left.split()


def test_a_whiteout_below_a_link_stays_in_the_image(user_box):
    """The cache is where Landlock would not stop it."""
    canaries = [user_box.write(parent / "canary/file", "mine")
                for parent in (user_box.root, user_box.state / "images")]
    user_box.state.chmod(0o700)
    texts = [*(canary.parent for canary in canaries), f"/proc/self/root{canaries[1].parent}",
             *("../" * depth + "canary" for depth in range(1, 8))]
    lower = tar(entry("canary/file"), *(symlink(f"l{n}", text) for n, text in enumerate(texts)))
    upper = tar(*(entry(f"l{n}/{name}") for n in range(len(texts))
                  for name in (".wh.file", OPAQUE)))
    assert inside(user_box, images.layout(user_box, lower, upper).path, "ls -A /canary") == ""
    assert [canary.read_text() for canary in canaries] == ["mine", "mine"]


def age_cache(box):
    """Makes the cache as 0.1.0 wrote it. A stamp has a version and a level before the id."""
    (copy,) = unpacked(box)
    (copy / "about").write_text('{"source": "earlier", "bytes": 1}')
    for stamp in box.state.glob("images/stamps/*"):
        content, count = re.subn(rb"(?s)\x02\0\0\0.(?=.{4}%s)" % copy.name.encode(),
                                 b"\x01\0\0\0", stamp.read_bytes())
        assert count == 1
        stamp.write_bytes(content)
    return copy


def test_a_wrong_copy_of_an_earlier_version_is_replaced(user_box):
    image = images.layout(user_box, linked_layer(), tar(entry("a/link/.wh.one"))).path
    run_until_stamped(user_box, image)
    with user_box.start("run", "--rm", "--image", image, "sh", "-c", WAIT) as run:
        assert read_line(run.stdout) == "ready"
        copy = age_cache(user_box)
        user_box.write(copy / "root/a/real/one")
        assert "end the sandboxes" in refusal(user_box, image)
        assert unpacked(user_box) == [copy]
        run.communicate("\n")
    assert inside(user_box, image, "ls /a/real") == "sub\ntwo\n"
    assert unpacked(user_box) == [copy]


@pytest.mark.parametrize("upper", [[], [tar(entry("etc/.wh.release"))]], ids=["one", "two"])
def test_a_right_copy_of_an_earlier_version_stays(user_box, upper):
    image = images.layout(user_box, *upper).path
    with user_box.start("run", "--rm", "--image", image, "sh", "-c", WAIT) as run:
        assert read_line(run.stdout) == "ready"
        copy = age_cache(user_box)
        inode = (copy / "root").stat().st_ino
        inside(user_box, image, ":")
        assert (unpacked(user_box), (copy / "root").stat().st_ino) == ([copy], inode)
        assert ("unpacker" in (copy / "about").read_text()) == bool(upper)
        run.communicate("\n")


def test_tags_and_platforms_choose_the_image(user_box):
    made = images.Layout(user_box.root / "image")
    one, two = (made.image(tar(entry("name", name))) for name in (b"one", b"two"))
    both = made.platforms(**{OTHER_PLATFORM: one, PLATFORM: two})
    made.tag(one, "one").tag(both, "example.test/a:two")
    made.tag(made.platforms(**{OTHER_PLATFORM: one}), "foreign")
    made.tag(made.image(architecture=OTHER_PLATFORM), "bare")
    for tag, name in (("one", "one"), ("a:two", "two")):
        assert inside(user_box, f"{made.path}:{tag}", "cat /name") == name
    assert "several images" in refusal(user_box, made.path)
    assert "one, example.test/a:two" in refusal(user_box, f"{made.path}:three")
    for tag in ("foreign", "bare"):
        assert f"for linux/{PLATFORM}" in refusal(user_box, f"{made.path}:{tag}")


def attestation(made, **fields):
    return {**made.artifact(images.IN_TOTO), **fields}


ABSENT = {"digest": images.digest(b"absent"), "size": 6}
NO_IMAGES = {
    "docker-save": lambda made: attestation(
        made, annotations={"io.containerd.manifest.subject": made.index[0]["digest"]}),
    "buildkit": lambda made: {
        **ABSENT, "annotations": {"vnd.docker.reference.type": "attestation-manifest"}},
    "unknown-platform": lambda made: attestation(
        made, platform={"os": "unknown", "architecture": "unknown"}),
    "unmarked": attestation,
    "unknown-type": lambda made: {**ABSENT, "mediaType": "application/xml"},
    "artifact-type": lambda made: {**ABSENT, "artifactType": images.BUNDLE},
    "cosign-2": lambda made: made.artifact("application/vnd.dev.cosign.simplesigning.v1+json"),
    "files": lambda made: made.artifact("application/vnd.oci.image.layer.v1.tar",
                                        config_type=images.EMPTY),
    "referrers": lambda made: made.document(
        manifests=[made.artifact(images.BUNDLE, artifactType=images.BUNDLE)]),
}


@pytest.mark.parametrize("kind", NO_IMAGES)
def test_what_accompanies_an_image_is_no_second_image(user_box, kind):
    made = images.Layout(user_box.root / "image")
    image = {**made.named("one"), "artifactType": images.CONFIG}
    other = NO_IMAGES[kind](made.tag(image))
    archive = shutil.make_archive(user_box.root / "saved", "tar", made.add(other).path)
    assert inside(user_box, archive, "cat /name") == "one"
    made.index = []
    assert "has no image for" in refusal(user_box, made.add(other).path)
    made.tag(made.document(manifests=[other, image])).add(image)
    assert inside(user_box, made.path, "cat /name") == "one"
    assert "several images" in refusal(user_box, made.add(made.named("two")).path)


with_levels = only_on("x86_64", "these name its levels, and hide features as only its glibc can")


def variant(made, name):
    return {**made.named(name, variant=name),
            "platform": {"os": "linux", "architecture": PLATFORM, "variant": name}}


def hide_feature(box, feature):
    """Returns the processor's level without that feature, as the dynamic linker sees it."""
    box.env["GLIBC_TUNABLES"] = f"glibc.cpu.hwcaps=-{feature}" if feature else ""
    listing = box.native(LINKER, "--help").stdout
    return max(re.findall(r"x86-64-(v\d) \(supported", listing), default="v1")


@with_levels
@pytest.mark.parametrize("is_nested", [True, False])
def test_the_best_variant_that_the_processor_runs_is_chosen(user_box, is_nested):
    made = images.Layout(user_box.root / "image")
    variants = [variant(made, name) for name in ("v9", "v4", "v1", "v3", "v2")]
    for descriptor in [made.document(manifests=variants)] if is_nested else variants:
        made.tag(descriptor)
    for feature in (None, "AVX512VL", "AVX2", "SSE4_2"):
        level = hide_feature(user_box, feature)
        for _ in ("unpacks", "leaves a stamp"):
            assert inside(user_box, made.path, "cat /name") == level


@with_levels
def test_a_variant_that_cannot_run_is_refused(user_box):
    made = images.Layout(user_box.root / "image")
    made.tag(made.document(manifests=[variant(made, "v4")]), "index")
    made.tag(made.named("v4", variant="v4"), "bare").tag(made.named("odd", variant="v8"), "odd")
    level = hide_feature(user_box, "AVX512F")
    for tag in ("index", "bare"):
        assert f"up to variant {level}" in refusal(user_box, f"{made.path}:{tag}")
    assert inside(user_box, f"{made.path}:odd", "cat /name") == "odd"


@with_levels
@pytest.mark.parametrize("is_nested", [True, False])
@pytest.mark.parametrize("missing", ["manifest", "config"])
def test_a_variant_that_was_not_saved_is_passed_over(user_box, is_nested, missing):
    made = images.Layout(user_box.root / "image")
    variants = [variant(made, "v2")]
    getattr(made, missing).unlink()
    variants.append(variant(made, "v1"))
    for descriptor in [made.document(manifests=variants)] if is_nested else variants:
        made.tag(descriptor)
    assert inside(user_box, made.path, "cat /name") == "v1"
    getattr(made, missing).unlink()
    assert "lacks blobs/" in refusal(user_box, made.path)


def test_variants_under_different_tags_are_different_images(user_box):
    made = images.Layout(user_box.root / "image")
    made.tag(variant(made, "v1"), "one").tag(variant(made, "v9"), "two")
    assert "several images" in refusal(user_box, made.path)


def test_the_search_through_indexes_is_bounded(user_box):
    made = images.Layout(user_box.root / "image")
    wide = deep = attestation(made)
    for _ in range(3):
        wide = made.document(manifests=[wide] * 1000)
        deep = made.document(manifests=[made.document(manifests=[deep])])
    made.tag(wide, "wide").tag(deep, "deep")
    assert "more than 256 manifests" in refusal(user_box, f"{made.path}:wide")
    assert "too deeply" in refusal(user_box, f"{made.path}:deep")


def test_archives_run_and_are_checked(user_box):
    twice = tar(entry("name", b"content"))
    archive = user_box.write(user_box.root / "saved.tar", images.saved(twice, twice))
    assert inside(user_box, f"{archive}:tiny:1", "cat /name") == "content"
    archive.write_bytes(archive.read_bytes().replace(b"content\0\0\0", b"Content\0\0\0"))
    assert "1/layer.tar does not match its digest" in refusal(user_box, archive)
    packed = shutil.make_archive(user_box.root / "oci", "tar", images.layout(user_box, twice).path)
    assert inside(user_box, packed, "cat /name") == "content"


def sparse_bomb():
    return tar(entry("bomb", b"x", pax_headers={
        "GNU.sparse.size": str(1 << 40), "GNU.sparse.map": "0,1"}))


@pytest.mark.parametrize("make_layer, expected", [
    (lambda out: tar(entry(f"a/../../../../../..{out}/file")), "leads out of the image"),
    (lambda out: tar(symlink("a", out), entry("a/file")), "'a/file'"),
    (lambda out: tar(symlink("a", "../" * 20 + str(out)), entry("a/file")), "'a/file'"),
    (lambda out: tar(entry("a", type=tarfile.LNKTYPE, linkname=f"{out}/file")), "'a'"),
    (lambda out: tar(entry(".wh...")), "leads out of the image"),
    (lambda out: tar(entry("disk", type=tarfile.BLKTYPE)), "is a device"),
    (lambda out: sparse_bomb(), "past 16 GiB"),
    (lambda out: b"no tar" * 200, "cannot be unpacked"),
], ids=["dots", "link", "relative-link", "hard-link", "whiteout", "device", "bomb", "garbage"])
def test_a_hostile_layer_is_refused_and_leaves_nothing(user_box, make_layer, expected):
    canary = user_box.write(user_box.root / "outside/file", "mine")
    assert expected in refusal(user_box, images.layout(user_box, make_layer(canary.parent)).path)
    assert (canary.read_text(), canary.stat().st_nlink, unpacked(user_box)) == ("mine", 1, [])


def test_nothing_is_written_or_removed_through_a_link(user_box):
    canary = user_box.write(user_box.root / "outside/file", "mine")
    made = images.layout(user_box, tar(symlink("a", canary), symlink("b", canary.parent)),
                         tar(entry("a", b"theirs"), entry("b/.wh.file"), entry("b/.wh..wh..opq")))
    assert inside(user_box, made.path, "cat /a") == "theirs"
    assert canary.read_text() == "mine"


def test_a_layer_must_be_the_one_that_the_configuration_names(user_box):
    wrong = {"diff_ids": [images.digest(images.base_layer()), images.digest(b"other")]}
    made = images.layout(user_box, tar(entry("a")), rootfs=wrong)
    assert "does not match its digest" in refusal(user_box, made.path)
    assert not unpacked(user_box)


@pytest.fixture
def signed(user_box):
    made = images.layout(user_box, tar(entry("a")))
    made.key = images.make_key(user_box.root / "key")
    made.signature = user_box.write("../image.sig", images.sign(made.key, made.manifest))
    return made


def run_until_stamped(box, image, *options):
    """No stamp is written while a file is so new that a second change could go unnoticed."""
    for _ in range(1000):
        inside(box, image, ":", *options)
        if list(box.state.glob("images/stamps/*")):
            return
    raise AssertionError("no stamp was written")


def test_one_changed_byte_is_refused_also_after_a_cached_run(user_box, signed):
    for path in (signed.manifest, signed.config, *signed.layers, signed.signature, signed.key):
        run_until_stamped(user_box, signed.path, "--image-key", signed.key)
        before, status = path.read_bytes(), path.stat()
        with path.open("r+b") as file:
            file.seek(50)
            file.write(bytes([before[50] ^ 1]))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        line = refusal(user_box, signed.path, "--image-key", signed.key)
        assert (f"{path.name} does not match" if len(path.name) == 64 else "--image-key") in line
        path.write_bytes(before)
        for stamp in user_box.state.glob("images/stamps/*"):
            stamp.unlink()


def test_a_cached_start_needs_no_helper(user_box, signed):
    run_until_stamped(user_box, signed.path, "--image-key", signed.key)
    (user_box.root / "libexec").mkdir()
    shutil.copy(BUILD / "libexec/cordon-supervisor", user_box.root / "libexec")
    user_box.binary = shutil.copy(user_box.binary, user_box.root)
    assert inside(user_box, signed.path, "cat /etc/release", "--image-key", signed.key) == "tiny\n"
    assert "cordon-image" in refusal(user_box, signed.path)


def test_only_a_good_signature_runs(user_box, signed):
    other, large = (images.make_key(user_box.root / name, name) for name in ("P-256", "P-384"))
    assert "no good signature" in refusal(user_box, signed.path, "--image-key", other)
    assert "P-256 key" in refusal(user_box, signed.path, "--image-key", large)
    assert not unpacked(user_box)
    encoded = user_box.write("encoded", base64.b64encode(signed.signature.read_bytes()))
    signed.signature.unlink()
    assert "needs a signature" in refusal(user_box, signed.path, "--image-key", signed.key)
    assert "add --image-key" in refusal(user_box, signed.path, "--image-signature", encoded)
    audit = user_box.root / "audit"
    inside(user_box, signed.path, ":", "--image-key", signed.key, "--image-signature", encoded,
           "--audit", audit)
    key = images.openssl("pkey", "-pubin", "-in", signed.key, "-outform", "DER")
    for content in (key, signed.manifest.read_bytes()):
        assert json.dumps(images.digest(content)) in audit.read_text()


BUNDLES = {
    "sign-blob": images.blob_bundle,
    "sign": images.image_bundle,
    "url-safe": lambda key, content: images.image_bundle(
        key, content, encode=lambda raw: base64.urlsafe_b64encode(raw).rstrip(b"=")),
    "several": lambda key, content: b"".join(
        images.image_bundle(key, each) + b"\n" for each in (b"other", content, b"third")),
    "cosign-2": lambda key, content: json.dumps(
        {"base64Signature": images.encoded_signature(key, content)}).encode(),
}


@pytest.mark.parametrize("form", BUNDLES)
def test_a_bundle_is_verified(user_box, signed, form):
    other, content = images.make_key(user_box.root / "other"), signed.manifest.read_bytes()
    for key, subject in ((other, content), (signed.key, b"another image")):
        signed.signature.write_bytes(BUNDLES[form](key, subject))
        assert "no good signature" in refusal(user_box, signed.path, "--image-key", signed.key)
    signed.signature.write_bytes(BUNDLES[form](signed.key, content))
    inside(user_box, signed.path, ":", "--image-key", signed.key)


def test_what_only_resembles_a_signature_is_refused(user_box, signed):
    key, content = signed.key, signed.manifest.read_bytes()
    swapped, good = (json.loads(images.image_bundle(key, each)) for each in (b"other", content))
    swapped["dsseEnvelope"]["payload"] = good["dsseEnvelope"]["payload"]
    for text, expected in (
            (images.image_bundle(key, content, "https://example.test/scan"), "an attestation"),
            (images.image_bundle(key, content, payload_type="text/plain"), "no good signature"),
            (json.dumps(swapped).encode(), "no good signature"),
            (images.bundle(dsseEnvelope={**good["dsseEnvelope"], "signatures": []}), "no good"),
            (images.bundle(dsseEnvelope=[]), "no good signature"),
            (images.bundle(messageSignature={"signature": 1}), "no cosign bundle"),
            (images.blob_bundle(key, content)[:-5], "no cosign bundle"),
            (b"", "no cosign bundle")):
        signed.signature.write_bytes(text)
        assert expected in refusal(user_box, signed.path, "--image-key", key)


@pytest.mark.parametrize("is_listed", [True, False], ids=["referrer", "cosign-save"])
def test_a_bundle_in_the_image_is_found(user_box, is_listed):
    made = images.Layout(user_box.root / "image")
    index = made.platforms(**{PLATFORM: made.image()})
    key, other = (images.make_key(user_box.root / name) for name in ("key", "other"))
    content = made.tag(index).file(index).read_bytes()
    good = images.image_bundle(key, content)
    for bundle in (images.image_bundle(other, content), images.image_bundle(key, b"other"), good):
        referrer = made.artifact(images.BUNDLE, bundle, images.EMPTY, subject=index)
        if is_listed:
            made.add(referrer)
    archive = shutil.make_archive(user_box.root / "saved", "gztar", made.path)
    os.mkfifo(made.path / "blobs/sha256/fifo")
    run_until_stamped(user_box, made.path, "--image-key", key)
    inside(user_box, archive, ":", "--image-key", key)
    assert "needs a signature" in refusal(user_box, made.path, "--image-key", key,
                                          "--image-signature", "absent")
    made.file({"digest": images.digest(good)}).unlink()
    assert "no good signature" in refusal(user_box, made.path, "--image-key", key)


def test_bundles_that_cosign_made_are_verified(user_box):
    """Made by cosign 3.0.4. Their image is a stub, which is noticed only after the signature."""
    made = Path(shutil.copytree(Path(__file__).parents[1] / "fixtures/cosign-3",
                                user_box.root / "cosign"))
    layout = images.Layout(user_box.root / "image")
    layout.blob(b"{}")
    layout.tag(layout.blob((made / "manifest.json").read_bytes()))
    for name, expected in (("sign", "digest for each layer"), ("attest-blob", "an attestation"),
                           ("sign-blob", "digest for each layer")):
        assert expected in refusal(user_box, layout.path, "--image-key", made / "cosign.pub",
                                   "--image-signature", made / f"{name}.json")


def test_runs_share_one_copy_which_stays_while_it_is_in_use(user_box):
    options = ["--rm", "--image", images.layout(user_box).path]
    user_box.write(user_box.state / "images/draft/root/left-by-a-crash")
    user_box.state.chmod(0o700)
    with user_box.start("run", *options, "sh", "-c", WAIT) as run:
        assert read_line(run.stdout) == "ready"
        (copy,) = unpacked(user_box)
        assert not list(copy.rglob("left-by-a-crash"))
        assert user_box.cordon("images").stdout.startswith(copy.name[:12])
        assert "in use" in one_line(user_box.cordon("images", "--remove", copy.name[:4]), 125)
        run.communicate("\n")
    assert "removed" in one_line(user_box.cordon("images", "--prune"), 0)
    assert not unpacked(user_box)
    together = user_box.native("bash", "-c", 'for i in 1 2 3 4; do "$@" & done; wait', "bash",
                               user_box.binary, "run", *options, "cat", "/etc/release")
    assert (together.stdout, together.stderr, unpacked(user_box)) == ("tiny\n" * 4, "", [copy])


def test_a_named_sandbox_and_a_home_continue_on_an_image(user_box):
    options = ["--image", images.layout(user_box).path, "--name", "kept", "--home", "own"]
    user_box.output("sh", "-c", "echo 1 >>/etc/release; echo 2 >~/a; echo 3 >b", options=options)
    assert user_box.output("sh", "-c", "cat /etc/release ~/a b", options=options) == \
        "tiny\n1\n2\n3\n"
    assert user_box.cordon("diff", "--name-status").stdout.split() == ["A", "b"]


def test_a_named_sandbox_remembers_its_image(user_box):
    image = images.layout(user_box).path
    kept = ["--name", "kept"]
    relative = os.path.relpath(image, user_box.project)
    user_box.output("sh", "-c", ":", options=[*kept, "--image", relative])
    assert user_box.output("cat", "/etc/release", options=[*kept, "-C", user_box.project],
                           cwd=user_box.home) == "tiny\n"
    shutil.move(image, user_box.root / "elsewhere")
    assert "--forget" in one_line(user_box.run("true", options=kept), 125)
    assert user_box.output("ls", "/usr/bin/env", options=[*kept, "--forget"])
