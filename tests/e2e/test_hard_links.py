"""A project's file that has several names is one file, in later runs and after `apply`."""

import pytest

from reviewing import apply, guest, host, names, stopped

SETUP = "mkdir -p d/e; echo 1 >a; ln a b; ln a d/e/c"
SHOW = """for f in $(find . -type f | sort); do
              echo $f $(stat -c %a $f; cat $f; find . -samefile $f | sort)
          done"""


@pytest.mark.parametrize("script, listed", [
    ("echo 2 >>a", ["M a", "M b", "M d/e/c"]),
    ("echo 2 >d/e/c", ["M a", "M b", "M d/e/c"]),
    ("chmod 600 a", ["M a", "M b", "M d/e/c"]),
    ("echo 2 >>a; rm a", ["D a", "M b", "M d/e/c"]),
    ("rm b; echo 2 >>a", ["M a", "D b", "M d/e/c"]),
    ("echo 2 >new; mv new a", ["M a"]),
    ("echo 2 >>a; echo 3 >new; mv new a", ["M a", "M b", "M d/e/c"]),
    ("mv d moved; echo 2 >>a", None),
    ("mv a z", None),
    ("touch a; : <>b", []),
])
@pytest.mark.parametrize("looks_first", [False, True])
def test_all_names_end_as_on_linux(user_box, script, listed, looks_first):
    model = user_box.root / "model"
    model.mkdir()
    expected = host(user_box, f"{SETUP}; {script}; {SHOW}", cwd=model)
    host(user_box, SETUP)
    guest(user_box, script)
    if looks_first:
        assert guest(user_box, SHOW) == expected
    assert listed is None or names(user_box) == listed
    apply(user_box)
    assert host(user_box, SHOW) == expected


def test_a_name_outside_the_project_keeps_the_old_file(user_box):
    host(user_box, "echo 1 >a; ln a b; ln a ../outside")
    guest(user_box, "echo 2 >>a")
    apply(user_box)
    assert host(user_box, "cat ../outside; test a -ef b; cat b") == "1\n1\n2\n"


def test_a_withheld_name_keeps_the_old_file(user_box):
    host(user_box, "echo 1 >a; ln a secret")
    user_box.sh("echo 2 >>a", options=("--name", "work", "--deny-read", "secret"))
    assert names(user_box) == ["M a"]


def test_the_hosts_edit_through_another_name_is_a_conflict(user_box):
    host(user_box, "echo 1 >a; ln a b")
    guest(user_box, "echo 2 >>a")
    host(user_box, "echo 3 >>b")
    assert "changed on the host" in stopped(user_box)


def test_a_name_that_was_left_out_keeps_its_change(user_box):
    host(user_box, "echo 1 >a; ln a b")
    guest(user_box, "echo 2 >>a")
    apply(user_box, "a")
    assert names(user_box) == ["M b"]
    assert guest(user_box, "cat a b") == "1\n2\n1\n2\n"


def test_unchanged_names_follow_the_host(user_box):
    host(user_box, "echo 1 >a; ln a b")
    guest(user_box, ": <>a; cat b")
    host(user_box, "echo 2 >a")
    assert guest(user_box, "cat a b; test a -ef b") == "2\n2\n"
