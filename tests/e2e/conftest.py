"""Fixtures. A test that takes `box` runs once for each identity; see harness.Box."""

import os

import pytest

pytest.register_assert_rewrite("engines", "evaluating", "evidence", "faults", "harness",
                               "installing", "lab", "live", "reviewing", "scenes")

import harness  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--identity", choices=[each.name for each in harness.IDENTITIES],
                     help="leave out the runs of the other identities")


def pytest_collection_modifyitems(config, items):
    def identity_of(item):
        return getattr(item, "callspec", None) and item.callspec.params.get("identity")

    if wanted := config.getoption("identity"):
        items[:] = [item for item in items
                    if not identity_of(item) or identity_of(item).name == wanted]
    # A whole build takes minutes, so it must not be among the last to start.
    items.sort(key=lambda item: item.originalname != "test_cordon_builds_itself")


@pytest.fixture(scope="session")
def installed():
    for needed in ("cordon", "tests/bin"):
        if not (harness.BUILD / needed).exists():
            pytest.exit(f"{harness.BUILD / needed} is missing: run `make all test-programs`", 1)
    top = harness.install_build()
    yield top
    log = top / harness.RACE_LOG
    reports = log.read_text() if log.exists() else ""
    harness.remove_tree(top)
    if reports:
        pytest.fail(reports, pytrace=False)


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
