# The tests on Debian's own kernels, under emulation. docs/testing.md describes the variables.

VM_KERNEL ?= bookworm
VM_COMMAND ?= tests/vm/suite
VM_KERNEL_DIR := $(BUILD)/vm/$(notdir $(VM_KERNEL))

$(VM_KERNEL_DIR)/vmlinuz: tests/vm/fetch-kernel
	tests/vm/fetch-kernel $(VM_KERNEL) $(@D)

.PHONY: test-vm test-hosts
test-vm test-hosts: export PYTEST_FLAGS := $(PYTEST_FLAGS)
test-vm: export VM_COMMAND := $(VM_COMMAND)
test-vm: all test-programs $(VM_KERNEL_DIR)/vmlinuz
	@tests/vm/boot $(BUILD) $(VM_KERNEL_DIR) "$$VM_COMMAND"

test-hosts: all test-programs
	@tests/vm/hosts $(BUILD) $(HOSTS)
