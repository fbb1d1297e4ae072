# The unwinder reads files that guests have made, so it is a program of its own.

UNWINDER := $(BUILD)/libexec/cordon-unwind

all: $(UNWINDER)

$(UNWINDER): $(call objects,$(wildcard trace/unwinder/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lunwind-generic -lunwind -lelf -lseccomp
