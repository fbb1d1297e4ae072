# Vite, vitest and Next in a project with a .env; see docs/testing.md. This needs the npm registry, once.

WEB_PACKAGES := $(BUILD)/tests/web

$(WEB_PACKAGES)/installed: tests/web/package.json tests/web/package-lock.json
	@mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

.PHONY: test-web
test-web: all test-programs $(WEB_PACKAGES)/installed
	CORDON_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest \
		--noconftest --rootdir=. -c tests/e2e/pytest.ini tests/web $(PYTEST_FLAGS)
