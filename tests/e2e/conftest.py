"""Fixtures. A test that takes `box` runs once for each identity; see harness.Box."""

import os
import shutil

import pytest

pytest.register_assert_rewrite("harness", "lab", "reviewing")

import harness  # noqa: E402


@pytest.fixture(scope="session")
def installed():
    """A copy of the build that every user can run, wherever the checkout lies."""
    for needed in ("cordon", "tests/bin"):
        if not (harness.BUILD / needed).exists():
            pytest.exit(f"{harness.BUILD / needed} is missing: run `make all test-programs`", 1)
    os.umask(0o022)
    top = harness.public_directory()
    shutil.copy(harness.BUILD / "cordon", top)
    shutil.copytree(harness.BUILD / "tests/bin", top / "tests")
    if (harness.BUILD / "libexec").exists():
        shutil.copytree(harness.BUILD / "libexec", top / "libexec")
    for path in harness.walk(top):
        path.chmod(0o755)
    yield top
    harness.remove_tree(top)


@pytest.fixture(scope="session", params=harness.IDENTITIES, ids=lambda identity: identity.name)
def identity(request):
    if request.param is harness.ROOT and os.geteuid() != 0:
        pytest.skip("only root can start cordon as root")
    return request.param


@pytest.fixture
def box(identity, installed):
    made = harness.Box(identity, installed)
    yield made
    made.remove()


@pytest.fixture
def user_box(installed):
    """For the few tests that cannot depend on who runs them, or are too slow to run thrice."""
    made = harness.Box(harness.USER, installed)
    yield made
    made.remove()
