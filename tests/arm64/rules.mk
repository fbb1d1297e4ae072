# The tests on arm64, cross-compiled and run under emulation. docs/testing.md describes them.

ARM64_BUILD ?= $(BUILD)/arm64
ARM64_ROOT ?= $(BUILD)/vm/arm64-root
ARM64_KERNELS ?= $(BUILD)/vm/arm64-kernels
ARM64_PAGES ?= 4k 16k
ARM64_PARTS ?= unit cases selftest review calls
ARM64_COMMAND ?=
ARM64_CC ?= aarch64-linux-gnu-gcc

# Each is a suite and a flavour. Debian has no kernel with pages of 64 KiB.
ARM64_KERNEL_4k := bookworm arm64
ARM64_KERNEL_16k := trixie arm64-16k

$(ARM64_KERNELS)/%/vmlinuz:
	$(if $(ARM64_KERNEL_$*),,$(error no kernel has pages of '$*'; write ARM64_PAGES=4k or 16k))
	tests/vm/fetch-kernel $(word 1,$(ARM64_KERNEL_$*)) $(@D) $(word 2,$(ARM64_KERNEL_$*))

$(ARM64_ROOT)/.made: tests/arm64/make-root scripts/packages
	tests/arm64/make-root $(@D)
	touch $@

.PHONY: test-arm64 arm64-programs unit-programs random-calls
unit-programs: $(UNIT_TESTS)
random-calls: $(BUILD)/tests/random-calls

arm64-programs: $(ARM64_ROOT)/.made
	$(MAKE) ARCH=arm64 BUILD=$(ARM64_BUILD) SYSROOT=$(ARM64_ROOT) CC='$(ARM64_CC)' \
		all test-programs unit-programs random-calls

test-arm64: export PYTEST_FLAGS := $(PYTEST_FLAGS)
test-arm64: export ARM64_PARTS := $(ARM64_PARTS)
test-arm64: export ARM64_COMMAND := $(ARM64_COMMAND)
test-arm64: all test-programs arm64-programs $(ARM64_PAGES:%=$(ARM64_KERNELS)/%/vmlinuz)
	@VM_ARM64_ROOT=$(ARM64_ROOT) tests/arm64/run $(BUILD) $(ARM64_BUILD) \
		$(ARM64_PAGES:%=$(ARM64_KERNELS)/%)
