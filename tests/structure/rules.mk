# The checks that hold the structure. docs/testing.md describes the targets.

CHECK_STRUCTURE = $(PYTHON) -B tests/structure/check.py --build $(BUILD)

.PHONY: test-structure test-structure-checks lines update-structure
test-structure: all
	$(CHECK_STRUCTURE)

lines: all
	@$(CHECK_STRUCTURE) --show lines

update-structure: all
	$(CHECK_STRUCTURE) --update

test: test-structure-checks
test-structure-checks:
	$(PYTHON) -B -m pytest -q -p no:cacheprovider tests/structure
