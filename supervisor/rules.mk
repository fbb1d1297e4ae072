# The loader and the two seccomp filters are made first, and then embedded in the program.

LOADER := $(BUILD)/generated/loader.elf
FILTERS := $(BUILD)/generated/guest.bpf $(BUILD)/generated/supervisor.bpf
FILTER_MAKER := $(BUILD)/generated/make-filter

$(LOADER): supervisor/loader/loader.c $(wildcard supervisor/loader/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Os -fPIE -ffreestanding -fno-stack-protector -fno-jump-tables \
		-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -nostdlib -static-pie -s \
		-Wl,-z,noexecstack,-z,noseparate-code,-z,norelro,--build-id=none -o $@ $<

$(FILTER_MAKER): $(call objects,$(wildcard supervisor/generate/*.c) syscalls/table.c base/fd.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lseccomp

# LeakSanitizer needs ptrace, which a build inside a sandbox does not have.
$(BUILD)/generated/%.bpf: $(FILTER_MAKER)
	ASAN_OPTIONS=detect_leaks=0 $(FILTER_MAKER) $* >$@

$(BUILD)/obj/supervisor/embedded.o: $(LOADER) $(FILTERS)
$(BUILD)/obj/supervisor/embedded.o: private override CPPFLAGS += -Wa,-I$(BUILD)/generated
