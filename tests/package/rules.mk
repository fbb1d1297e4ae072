# What users install. test-package builds a clone of HEAD twice, so commit first.

ACTIONLINT ?= actionlint

.PHONY: test-package lint-action
test-package:
	PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest -c tests/e2e/pytest.ini --noconftest tests/package $(PYTEST_FLAGS)

lint-action:
	tests/package/lint-action $(ACTIONLINT)
