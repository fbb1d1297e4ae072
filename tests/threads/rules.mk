# The supervisor under ThreadSanitizer, with its lock order asserted. docs/testing.md has more.

THREADS_BUILD := $(BUILD)/threads
THREADS_SUPERVISOR := $(THREADS_BUILD)/libexec/cordon-supervisor

ifeq ($(SANITIZE),thread)
$(BUILD)/libexec/cordon-supervisor: $(call objects,tests/threads/runtime.c)
endif

THREADS_TESTS := compat cores egress_operator exec host_edits host_watches limits locks syncing trace withheld

.PHONY: test-threads threads-supervisor
threads-supervisor:
	$(MAKE) BUILD=$(THREADS_BUILD) SANITIZE=thread CFLAGS='-Og -g' $(THREADS_SUPERVISOR)

test-threads: all test-programs threads-supervisor
	CORDON_BUILD=$(abspath $(BUILD)) CORDON_SUPERVISOR=$(abspath $(THREADS_SUPERVISOR)) \
		$(PYTHON) -B -m pytest $(patsubst %,tests/e2e/test_%.py,$(THREADS_TESTS)) \
		-n $(TEST_JOBS) --identity user -m 'not slow and not disks' $(PYTEST_FLAGS)
