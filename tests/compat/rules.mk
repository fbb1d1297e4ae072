# Other people's test suites and real work, natively and inside; see docs/deviations.md.

COMPAT_FLAGS ?=

.PHONY: compat
compat: all test-programs
	CORDON_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B tests/compat/compare.py $(COMPAT_FLAGS)
