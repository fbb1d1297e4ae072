# One program is the driver, the canary process and, copied into each target, the probe.

SELFTEST := $(BUILD)/libexec/cordon-selftest
SELFTEST_SOURCES := $(wildcard selftest/*.c selftest/*/*.c) base/fd.c base/wire.c

all: $(SELFTEST)

$(SELFTEST): $(call objects,$(SELFTEST_SOURCES))
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -ljansson -lrt
