# --with and the real package managers. This needs micromamba, conda-forge and the npm registry.

.PHONY: test-managers
test-managers: all test-programs
	CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e/real_managers.py $(PYTEST_FLAGS)
