# The GitHub Action under act, and the GitLab template under gitlab-ci-local. This needs root, for a
# network namespace, and micromamba, conda-forge and the npm registry for the first run.

ENGINE_PREFIX ?= $(abspath $(BUILD))/tests/engines

# The versions are those that docs/ci.md names. The Action declares Node.js 24.
$(ENGINE_PREFIX)/installed:
	rm -rf $(@D)/conda
	umask 022 && micromamba create -q -y -p $(@D)/conda -c conda-forge act=0.2.87 nodejs=24
	umask 022 && PATH=$(@D)/conda/bin:$$PATH npm install --prefix $(@D) --ignore-scripts \
		--no-audit --no-fund gitlab-ci-local@4.75.1
	touch $@

.PHONY: test-engines
test-engines: all test-programs $(ENGINE_PREFIX)/installed
	CORDON_BUILD=$(abspath $(BUILD)) ENGINE_PREFIX=$(ENGINE_PREFIX) \
		$(PYTHON) -B -m pytest tests/e2e/real_engines.py $(PYTEST_FLAGS)
