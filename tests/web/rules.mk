# Vite, vitest and Next in a project with a .env, and pages in Chromium; see docs/testing.md.
# This needs the npm registry, once.

WEB_PACKAGES := $(BUILD)/tests/web

.PHONY: test-web
test-web: all test-programs $(WEB_PACKAGES)/installed
	CORDON_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest \
		--noconftest --rootdir=. -c tests/e2e/pytest.ini tests/web $(PYTEST_FLAGS)
