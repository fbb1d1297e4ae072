"""Reads reports and audit logs, and checks their form on the way."""

import hashlib
import json

import jsonschema

from harness import REPOSITORY

REPORT_SCHEMA = json.loads((REPOSITORY / "docs/schemas/report.schema.json").read_text())


def read_report(path):
    report = json.loads(path.read_text())
    jsonschema.validate(report, REPORT_SCHEMA)
    assert set(report) == set(REPORT_SCHEMA["properties"])
    return report


def reported(box, *command, options=(), **keywords):
    """Runs a command, and returns the result and the report."""
    path = box.root / "report.json"
    result = box.run(*command, options=["--report", path, *options], **keywords)
    report = read_report(path)
    assert report["exit_status"] == result.returncode
    return result, report


def read_audit(path, event=None):
    """The lines, once the chain has been checked by the method that the docs give."""
    previous, lines = b"", []
    for raw in path.read_bytes().splitlines():
        lines.append(json.loads(raw))
        previous = hashlib.sha256(previous + raw[:raw.rindex(b',"hash":')]).hexdigest().encode()
        assert (lines[-1]["hash"], lines[-1]["line"]) == (previous.decode(), len(lines))
    return [line for line in lines if event in (None, line["event"])]


def digest(path):
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()
