# The Python package. It is a client of the program, so it needs no build of that.

PYTHON ?= /usr/bin/python3

.PHONY: wheel
wheel:
	@mkdir -p $(BUILD)/python
	@$(PYTHON) -B python/packaging/backend.py $(BUILD)/python
