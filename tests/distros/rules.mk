# cordon on other systems than this one. docs/testing.md describes the target.

.PHONY: test-distros
test-distros: dist
	CORDON_DIST=$(abspath $(DIST)) DEBIAN_CACHE=$${DEBIAN_CACHE:-$(abspath $(BUILD))/debian} \
		PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest -c tests/e2e/pytest.ini --noconftest \
		-p lab -p origin tests/distros $(PYTEST_FLAGS)
