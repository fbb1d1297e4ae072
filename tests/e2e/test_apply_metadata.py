"""The times that applied files get, and the ACLs, groups and attributes that they keep."""

import os
import shutil

import pytest

from reviewing import apply, guest, host, succeeded

MAKEFILE = "out: in\n\tcp in out\n"
OTHER_GROUP = 4242


@pytest.mark.parametrize("script", [
    "echo new > in", "echo new > t; mv t in", "mv other in",
    "echo new > in; touch -d 2001-01-01 in",
])
@pytest.mark.parametrize("command", [["apply"], ["export", "in", "."]])
def test_make_rebuilds_what_the_host_built_before(user_box, script, command):
    user_box.write("Makefile", MAKEFILE)
    user_box.write("in", "old\n")
    user_box.write("other", "new\n")
    guest(user_box, script)
    host(user_box, "make")
    succeeded(user_box.native(user_box.binary, *command))
    assert host(user_box, "make -s 2>&1; cat out") == "new\n"


@pytest.mark.parametrize("script, status", [("echo 1 > in; make", 0),
                                            ("echo 1 > in; make; sleep .02; echo 2 > in", 1)])
def test_make_finds_the_guests_files_as_the_guest_left_them(user_box, script, status):
    user_box.write("Makefile", MAKEFILE)
    guest(user_box, script)
    apply(user_box)
    assert user_box.native("make", "-q").returncode == status


def test_times_are_new_and_in_the_order_of_writing(user_box):
    user_box.write("src/moved")
    unchanged = user_box.write("mode")
    before = unchanged.stat().st_mtime_ns
    guest(user_box, "for name in z a m b; do echo 1 > $name; done; mv src lib; chmod +x mode")
    start = user_box.write("../start").stat().st_mtime_ns
    apply(user_box)
    end = user_box.write("../end").stat().st_mtime_ns
    times = [start, *((user_box.project / name).stat().st_mtime_ns
                      for name in ("lib/moved", "z", "a", "m", "b")), end]
    assert times == sorted(set(times))
    assert unchanged.stat().st_mtime_ns == before


def furnish(box, top):
    """As the administrator: the user is not in the group, which only inheritance can give."""
    for path in ("file", "plain", "locked", "team/file", "team/bare", "old/file", "free/file",
                 "site/file"):
        box.write(top / path, "old\n")
    host(box, """
        setfacl -m u:1234:rw file; setfacl -m u:1235:r locked old/file; setfacl -m g:1236:rx old
        setfattr -n user.note -v kept file locked old; chmod 444 locked
        setfacl -m u:1237:rw team/file; setfacl -dm u:1238:rwx,o::- team; setfacl -dm u:1239:r . old
    """, cwd=top)
    if os.geteuid() == 0:
        for path in ("team", "team/file", "team/bare", "site"):
            os.chown(top / path, -1, OTHER_GROUP)
    for path in ("team", "site"):
        (top / path).chmod(0o2775)


def attributes(top):
    return {str(path.relative_to(top)): (
        oct(path.lstat().st_mode), path.lstat().st_gid,
        {name: os.getxattr(path, name, follow_symlinks=False)
         for name in os.listxattr(path, follow_symlinks=False)}) for path in top.rglob("*")}


needs_acl_tools = pytest.mark.skipif(not (shutil.which("setfacl") and shutil.which("setfattr")),
                                     reason="setfacl or setfattr is not installed")


@needs_acl_tools
@pytest.mark.parametrize("script", [
    "for f in file plain team/file team/bare; do echo new >> $f; done",
    "chmod u+w locked; echo new >> locked; chmod u-w locked; chmod 640 file",
    "sed -i s/old/new/ team/file",
    "mv file team/moved; mv free/file team/other; echo new >> team/moved",
    "for d in . team free; do echo 1 > $d/new; mkdir -p $d/a/b; echo 1 > $d/a/b/f; done",
    "ln -s file team/link; (umask 77; python3 -c 'import os; os.open(\"team/key\", 64, 0o600)')",
    "mv old new; echo new >> new/file; echo 1 > new/made",
    "mv site www; echo 1 > www/made",
])
def test_acls_groups_and_attributes_end_up_as_they_would_natively(box, script):
    twin = box.root / "twin"
    for top in (box.project, twin):
        furnish(box, top)
    host(box, script, cwd=twin)
    guest(box, script)
    assert "cannot keep" not in apply(box)
    assert attributes(box.project) == attributes(twin)


@needs_acl_tools
def test_export_keeps_them_too(user_box):
    twin, out = user_box.root / "twin", user_box.root / "out"
    for top in (twin, out):
        furnish(user_box, top)
    script = "mkdir -p team; echo new > team/bare; echo new > team/new; echo new > old/file"
    host(user_box, script, cwd=twin)
    guest(user_box, "mkdir old;" + script)
    succeeded(user_box.cordon("export", "work", "*", out))
    assert attributes(out) == attributes(twin)


def test_a_label_stays_and_a_capability_does_not(box):
    if box.identity.uid != 0:
        pytest.skip("only root can set these attributes")
    file = box.write("file", "old\n")
    os.setxattr(file, "trusted.note", b"kept")
    os.setxattr(file, "security.label", b"kept")
    os.setxattr(file, "security.capability", bytes.fromhex("01000002" "00200000" + "00" * 12))
    guest(box, "echo new >> file")
    apply(box)
    assert sorted(os.listxattr(file)) == ["security.label", "trusted.note"]
