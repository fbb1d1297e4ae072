# Fuzzing. docs/fuzzing.md describes the targets.

FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?=

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c tests/unit/support_vfs*.c tests/unit/reset/*.c)
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_PROGRAMS := $(addprefix $(BUILD)/fuzz-,$(FUZZ_TARGETS))

$(BUILD)/libfuzzed.a: $(call objects,$(FUZZ_SOURCES))
	rm -f $@
	$(AR) rcs $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/targets/%.o $(BUILD)/libfuzzed.a $(TESTED)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter-out $(TESTED),$^) $(TESTED_LIBS)

.PHONY: fuzz test-fuzz fuzz-programs
fuzz-programs:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=fuzzer-no-link,address,undefined \
		CFLAGS='-O1 -g -Wno-missing-field-initializers' \
		$(addprefix $(FUZZ_BUILD)/fuzz-,$(FUZZ_TARGETS))

fuzz: $(addprefix fuzz-long-,$(FUZZ_TARGETS))
test-fuzz: $(addprefix fuzz-short-,$(FUZZ_TARGETS))

fuzz-long-%: fuzz-programs
	tests/fuzz/run-target $(FUZZ_BUILD) $* $(FUZZ_BUILD)/corpus/$* \
		-max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS)

fuzz-short-%: fuzz-programs
	rm -rf $(FUZZ_BUILD)/short/$*
	tests/fuzz/run-target $(FUZZ_BUILD) $* $(FUZZ_BUILD)/short/$* -max_total_time=2 -seed=1

CALLS ?= 10000000
CALLS_FLAGS ?=
CALLS_BUILD := $(BUILD)/sanitized
CALLS_GUEST := $(BUILD)/tests/random-calls

$(CALLS_GUEST): $(wildcard tests/fuzz/calls/* syscalls/table/* protocol/*.h) tests/guest/own_call.h base/fd.c \
		syscalls/profile/profile.c syscalls/profile/calls.def
	@mkdir -p $(@D)
	$(GUEST_COMPILE) -static -o $@ $(filter %.c,$^)

RANDOM_CALLS = PYTHONPATH=tests/e2e $(PYTHON) -B tests/fuzz/random_calls.py \
	$(CALLS_BUILD)/cordon $(CALLS_GUEST) $(TEST_BIN)/container

.PHONY: fuzz-calls test-calls calls-programs
calls-programs: $(CALLS_GUEST) $(TEST_BIN)/container
	$(MAKE) $(SANITIZED) all

fuzz-calls: calls-programs
	$(RANDOM_CALLS) --calls $(CALLS) $(CALLS_FLAGS)

test-calls: calls-programs
	$(RANDOM_CALLS) --calls 60000 --seed 3
