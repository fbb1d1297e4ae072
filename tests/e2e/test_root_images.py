"""--image with a root directory or a tar of one, and the home that an image has."""

import hashlib
import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

import images
from images import entry, symlink, tar
from test_image import inside, refusal, unpacked

pytest_plugins = ["lab"]


def system(*more):
    return [*images.host_programs("sh", "cat", "ls", "stat"), symlink("bin", "image/bin"),
            entry("etc/release", b"tiny\n"), *more]


def directory(box, *more):
    with tarfile.open(fileobj=io.BytesIO(tar(*system(*more)))) as archive:
        for member in archive:
            member.name, member.mode = member.name.lstrip("/"), member.mode & 0o777
            archive.extract(member, box.root / "root")
    return box.root / "root"


def test_a_directory_is_shown_where_it_lies(box):
    root = directory(box, entry("manifest.json", b"[]"))
    box.write("file", "project\n")
    assert inside(box, root, "cat /etc/release file; echo new >/etc/release; cat /etc/release; "
                  "test ! -e /usr/bin") == "tiny\nproject\nnew\n"
    assert (root / "etc/release").read_text() == "tiny\n" and unpacked(box) == []
    (root / "etc/release").write_text("edited\n")
    seen = inside(box, f"{root}/", "cat /etc/release /proc/self/maps")
    assert seen.startswith("edited\n") and str(root) not in seen


def test_a_named_sandbox_continues_on_a_directory(user_box):
    options = ["--name", "kept", "--image", os.path.relpath(directory(user_box), user_box.project)]
    user_box.output("sh", "-c", "echo more >>/etc/release", options=options)
    assert user_box.output("cat", "/etc/release", options=options[:2]) == "tiny\nmore\n"


def test_a_directory_must_hold_nothing_of_the_operators(user_box):
    root = directory(user_box)
    assert "holds your home" in refusal(user_box, "/")
    user_box.write("etc/settings")
    assert "holds the project" in refusal(user_box, ".")
    (user_box.project / "rootfs").symlink_to(root)
    assert "the project's link" in refusal(user_box, "rootfs")
    assert "make a tar of it" in refusal(user_box, root, "--image-key", "key.pub")


def test_a_directory_must_not_have_the_operators_places_mounted_in_it(user_box):
    root = directory(user_box)
    (root / user_box.project.relative_to("/")).mkdir(parents=True)
    if user_box.native("unshare", "-rm", "true").returncode != 0:
        pytest.skip("an ordinary user cannot make a mount namespace here")
    script = 'mount --bind . "$1$PWD" && exec "$0" run --image "$1" -- sh -c "echo ran"'
    result = user_box.native("unshare", "-rm", "sh", "-c", script, user_box.binary, root)
    assert result.stdout == "" and "holds the project" in result.stderr


@pytest.mark.parametrize("rule", ["etc/key", "etc/k*", "*/key"])
def test_deny_read_follows_a_hosts_path_into_a_directory(user_box, rule):
    root = directory(user_box, entry("etc/key", b"secret\n"))
    assert inside(user_box, root, "cat /etc/release; ! cat /etc/key",
                  "--deny-read", f"{root}/{rule}") == "tiny\n"


@pytest.mark.parametrize("flags", ["", "-z", "-J", "--zstd", "--format=posix"])
def test_a_tar_as_people_make_it(user_box, flags):
    root = directory(user_box, entry("etc/.wh.kept"), entry("etc/caf\u00e9", b"au lait\n"))
    os.link(root / "etc/release", root / "etc/again")
    os.mkfifo(root / "etc/fifo")
    archive = user_box.root / "root.tar"
    subprocess.run(["tar", "-C", root, *flags.split(), "-cf", archive, "."], check=True)
    assert inside(user_box, archive, "cat /etc/again /etc/caf* /etc/.wh.kept") == "tiny\nau lait\n"
    assert [path.name for path in unpacked(user_box)] == \
        [hashlib.sha256(archive.read_bytes()).hexdigest()]


def test_a_tar_as_docker_exports_it(box):
    archive = box.write("../export.tar", tar(
        entry(".dockerenv"), entry("index.json", b"{}"), entry("dev/null", type=tarfile.CHRTYPE),
        *system(entry("var/spool/postfix/dev/random", type=tarfile.CHRTYPE))))
    assert inside(box, archive, "cat /etc/release /dev/null; ls /var/spool/postfix/dev") == "tiny\n"
    box.write(archive, tar(*system(entry("etc/release", b"second\n"))))
    assert inside(box, archive, "cat /etc/release") == "second\n"


@pytest.mark.parametrize("content, words", [
    (lambda: tar(entry("rootfs/etc/release")), "tar -C ROOT -c ."),
    (lambda: tar(*system())[:20000], "cannot be unpacked"),
    (lambda: tar(entry("etc/a"), entry("../out")), "leads out of the image"),
], ids=["wrapped", "cut", "dots"])
def test_a_bad_tar(user_box, content, words):
    assert words in refusal(user_box, user_box.write("../bad.tar", content()))
    assert unpacked(user_box) == []


def test_a_tar_can_be_signed_but_has_no_tags(user_box):
    archive = user_box.write("../root.tar", tar(*system()))
    assert "has no tags" in refusal(user_box, f"{archive}:12")
    key = images.make_key(user_box.root / "key")
    assert "needs a signature" in refusal(user_box, archive, "--image-key", key)
    user_box.write("../root.tar.sig", images.sign(key, archive))
    assert inside(user_box, archive, "cat /etc/release", "--image-key", key) == "tiny\n"
    user_box.write(archive, tar(*system(entry("etc/more"))))
    assert "no good signature" in refusal(user_box, archive, "--image-key", key)


@pytest.mark.parametrize("home", ["/root", "/home/builder"])
def test_the_images_home_is_kept(box, home):
    image = images.layout(box, tar(entry(f"{home[1:]}/.cargo/env", b"of the image\n"))).path

    def run(script, *options):
        return box.output("sh", "-ec", script, env={"HOME": home},
                          options=["--rm", "--image", image, *options])

    assert run("ls -A ~; cat ~/.cargo/env; echo >~/new") == ".cargo\nof the image\n"
    assert "aws_access_key_id" in run("cat ~/.cargo/env ~/.aws/credentials", "--decoys")
    assert run("ls -A ~", "--home", "own") == ""


def test_the_operators_things_join_the_images_home(user_box, lab):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/home"], check=True)
    user_box.home = Path("/home/builder")
    image = images.layout(user_box, tar(entry(f"{user_box.home}/own"))).path
    user_box.write(user_box.home / "secret", "secret\n")
    user_box.write(user_box.home / ".config/git/ignore", "notes\n")
    user_box.write(user_box.home / "bin/tool", "#!/image/bin/sh\necho tool\n", 0o755)
    user_box.env["PATH"] += f":{user_box.home}/bin"
    assert inside(user_box, image, "ls ~; cat ~/.config/git/ignore; tool", "--with", "tool") == \
        "bin\nown\nnotes\ntool\n"
    result = user_box.run("sh", "-c", "echo >~/.cache-file", options=["--image", image])
    assert (result.returncode, result.stderr) == (0, "")


def owned(box):
    mine = box.identity.uid or 1000
    return [entry("root", type=tarfile.DIRTYPE, mode=0o700), entry("root/.profile"),
            entry("srv/data", type=tarfile.DIRTYPE, mode=0o2750, uid=105, gid=110),
            entry("srv/data/file", b"old\n", mode=0o600, uid=105, gid=110),
            entry("srv/data/again", type=tarfile.LNKTYPE, linkname="srv/data/file"),
            entry("srv/link", type=tarfile.SYMTYPE, linkname="data", uid=7, gid=8),
            entry("srv/mine", uid=mine, gid=mine)], mine


def test_root_sees_the_owners_that_the_tar_gave(box):
    entries, mine = owned(box)
    archive = box.write("../root.tar", tar(*system(*entries)))
    script = ("echo $HOME; cd /srv; echo new >>data/file; echo >data/made; "
              "stat -c '%u:%g %a' /bin/sh . data data/file data/again data/made link mine")
    assert inside(box, archive, script, "--root").splitlines() == [
        "/root", "0:0 4755", "0:0 755", "105:110 2750", "105:110 600", "105:110 600", "0:110 644",
        "7:8 777", f"{mine}:{mine} 644"]
    plain = inside(box, archive, "stat -c '%u %a' /bin/sh /srv/data").splitlines()
    assert plain == [f"{box.identity.uid} 755", f"{box.identity.uid} 750"]
    (copy,) = unpacked(box)
    assert {(status.st_uid, status.st_mode & 0o6000) for status in map(os.lstat, copy.rglob("*"))} \
        == {(box.identity.uid, 0)}


def test_a_later_layer_decides_the_owner(user_box):
    upper = tar(entry("srv/data", type=tarfile.DIRTYPE, mode=0o755), entry("srv/data/file", uid=9))
    image = images.layout(user_box, tar(*images.host_programs("stat"), *owned(user_box)[0]), upper)
    assert inside(user_box, image.path, "cd /srv; stat -c '%u:%g %a' data data/file data/again",
                  "--root") == "0:0 755\n9:0 644\n105:110 600\n"
