# Tests and linters. docs/testing.md describes the targets.

# Debian's own interpreter, because the one on PATH may not see Debian's pytest.
PYTHON ?= /usr/bin/python3
PYTEST_FLAGS ?=
JOBS ?= $(shell nproc)
# The end-to-end tests wait for about a third of their time.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
# How far clang's analyzer follows the paths of one function. This is its own default.
ANALYZER_STEPS ?= 225000

.PHONY: test test-unit test-e2e test-slow test-property test-frozen test-sanitized test-programs
test: test-unit test-e2e

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(wildcard tests/unit/support_*.c tests/unit/reset/*.c))

# A test takes what it needs from all of them.
TESTED := $(call libraries,$(LIBRARY_FOLDERS))
TESTED_LIBS = -Wl,--start-group $(TESTED) -Wl,--end-group \
	$(EGRESS_LIBS) $(REVIEW_LIBS) -lyaml -larchive

$(BUILD)/lib/tests/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/lib/tests/support.a $(TESTED)
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter-out $(TESTED),$^) $(TESTED_LIBS) -lcmocka

test-unit: $(UNIT_TESTS)
	@failed=0; for test in $^; do $$test || failed=1; done; exit $$failed

SANITIZED := BUILD=$(BUILD)/sanitized SANITIZE=address,undefined CFLAGS='-Og -g'

test-sanitized:
	$(MAKE) $(SANITIZED) test-unit

# What the end-to-end tests run: tests/e2e/*.c around cordon, and tests/guest/*.c inside it.
TEST_BIN := $(BUILD)/tests/bin
HOST_PROGRAMS := $(patsubst tests/e2e/%.c,$(TEST_BIN)/%,$(wildcard tests/e2e/*.c))

$(HOST_PROGRAMS): $(TEST_BIN)/%: $(BUILD)/obj/tests/e2e/%.o
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

# The npm packages of a suite that has a package.json.
$(BUILD)/tests/%/installed: tests/%/package.json tests/%/package-lock.json
	@mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

test-programs: $(HOST_PROGRAMS)
include $(wildcard tests/*/rules.mk)

# By default a worker is dealt hundreds of tests at once, and may finish minutes after the others.
PYTEST = CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e -n $(TEST_JOBS) \
	--dist loadgroup $(PYTEST_FLAGS)

test-e2e: all test-programs
	$(PYTEST) -m 'not slow and not disks'

test-slow: all test-programs
	$(PYTEST) -m slow

test-property: all test-programs
	SEQUENCES=$(or $(SEQUENCES),10000) $(PYTEST) -k test_property

# A test that reaches into a sandbox's directory for its files must turn the switch off.
FROZEN_TESTS := test_property or test_apply.py or test_apply_git or test_apply_live or test_bases or \
	test_branching or test_diff.py or test_hard_links or test_large_files or test_sync.py or test_undo

test-frozen: all test-programs
	CORDON_TEST_FREEZE=1 $(PYTEST) -m 'not slow and not disks' -k '$(FROZEN_TESTS)'

LINTED_C := $(shell find * -name '*.[ch]' -not -path 'build/*' -not -path '$(BUILD)/*')
FORMATTED := $(LINTED_C) audit/show/page.js
LINTED_SHELL := $(shell grep -rlsE '^.!.*\<(ba)?sh$$' .ci examples/evaluate packaging scripts tests) packaging/manual/cordon.bash
BENCH_SCRIPTS := $(shell grep -ls '^.!.*python' bench/*)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(LINTED_C)))

.PHONY: lint lint-format lint-tidy lint-shell lint-python format
# The build comes first, because some sources include generated headers.
lint: all
	$(MAKE) --no-print-directory -j$(JOBS) -k -O lint-format lint-shell lint-python lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-shell:
	shellcheck -x $(LINTED_SHELL)

lint-python:
	$(PYTHON) -m flake8 . $(BENCH_SCRIPTS)
	$(PYTHON) -m mypy --strict --scripts-are-modules --cache-dir=$(BUILD)/mypy \
		bench/*.py $(BENCH_SCRIPTS) python/cordon python/packaging/*.py python/tests/*.py examples/*/*.py
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy packaging/manual/*.py
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy tests/structure/*.py

lint-tidy: $(TIDY_STAMPS)

TIDY_TARGET := $(if $(IS_CROSS),--target=$(TRIPLE)) $(if $(SYSROOT),--sysroot=$(SYSROOT))

# Between them, these use all of a port's headers.
PORT_USERS := supervisor/tracer.c supervisor/ptrace/suspend.c supervisor/fastpath/call_sites.c \
	loader/loader.c loader/trampolines.c coredump/threads.c image/runnable.c review/relayed_calls.c
CROSS_SYSROOT ?= $(BUILD)/cross/sysroot

.PHONY: check-arm64 check-port
check-port: all $(PORT_USERS:%.c=$(BUILD)/tidy/%.ok)
	$(CHECK_STRUCTURE) --only budgets

$(CROSS_SYSROOT)/.packages:
	scripts/unpack-debian $(@D) arm64 bookworm $$(sed -n 's/^build//p' scripts/packages | \
		grep -o '[^ ]*-dev')

# Without optimisation it takes a third of the time.
check-arm64: $(CROSS_SYSROOT)/.packages
	$(MAKE) ARCH=arm64 BUILD=$(BUILD)/cross/arm64 SYSROOT=$(CROSS_SYSROOT) WERROR=1 CFLAGS=-O0 check-port

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(LINTED_C)) $(wildcard .clang-tidy */*/.clang-tidy */*/*/.clang-tidy)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(TIDY_TARGET) $(CPPFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)
	@touch $@

format:
	clang-format -i $(FORMATTED)
