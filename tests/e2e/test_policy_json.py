"""A policy in JSON means what JSON says, also where YAML would read it otherwise."""

import json

import pytest

import harness

ODD = "\U0001f600 \x7f \x85 \x9f \u2028  \u2029 \ufeff \uffff / \\ \" \b\f\t # é"
POLICY = {"rm": True, "env": {"ODD": ODD, "L" * 1100: "long"}}
SHOW = 'printf %s "$ODD" | od -An -tx1; env | grep -c ^LLL'


@pytest.mark.parametrize("content", [
    json.dumps(POLICY).encode(),
    json.dumps(POLICY, ensure_ascii=False, separators=(",", ":")).replace("/", "\\/").encode(),
    ("\t" + json.dumps(POLICY, indent="\t", separators=("\r\n,", "\r\n\t:\t")) + "\n\t").encode(),
    json.dumps(POLICY).encode("utf-8-sig"),
    json.dumps(POLICY).encode("utf-16"),
    ("\ufeff" + json.dumps(POLICY, ensure_ascii=False)).encode("utf-16-be"),
], ids=["escaped", "raw", "spaced", "bom", "utf-16", "utf-16-be"])
def test_any_spelling_gives_the_same_values(user_box, content):
    path = user_box.write(user_box.root / "policy.json", "")
    path.write_bytes(content)
    *odd, long_names = user_box.output("sh", "-c", SHOW, options=["--policy", path]).split()
    assert (bytes.fromhex("".join(odd)).decode(), long_names) == (ODD, "1")


def test_any_spelling_of_a_number(user_box):
    path = user_box.write(user_box.root / "policy.json",
                          '{"timeout": 1E+2, "pids": 50.0, "env": {"V": 1.10}}')
    assert user_box.output("sh", "-c", "echo $V", options=["--rm", "--policy", path]) == "1.10\n"


@pytest.mark.parametrize("third_line, complaint", [
    ('"name": "\\ud83d"', ":3: a string holds half of a surrogate pair"),
    ('"name": "a\\u0000"', ":3: a value holds a NUL"),
    ('"nmae": "a"', ":3: unknown key 'nmae'"),
])
def test_an_error_names_its_line(user_box, third_line, complaint):
    path = user_box.write(user_box.root / "policy.json",
                          '{\n"env": ["A=\\ud83d\\ude00"],\n' + third_line + "}")
    assert complaint in harness.one_line(user_box.run("true", options=["--policy", path]), 125)
