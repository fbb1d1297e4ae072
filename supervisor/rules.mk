# The loader and the two seccomp filters are made first, and then embedded in the program.

LOADER := $(BUILD)/generated/loader.elf
FILTERS := $(BUILD)/generated/guest.bpf $(BUILD)/generated/supervisor.bpf
FILTER_MAKER := $(BUILD)/generated/make-filter

$(LIBRARY): $(call objects,$(wildcard supervisor/*/*.c))

$(LOADER): $(wildcard loader/* arch/x86_64/*) protocol/loader.h vfs/answers_format.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIE -ffreestanding -mgeneral-regs-only -fvisibility=hidden \
		-fcf-protection=none -fno-stack-protector -fno-jump-tables \
		-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -nostdlib -static-pie -s \
		-Wl,-z,noexecstack,-z,noseparate-code,-z,norelro,--build-id=none -o $@ $(filter %.c %.S,$^)

$(FILTER_MAKER): $(call objects,$(wildcard syscalls/generate/*.c) syscalls/table.c base/fd.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lseccomp

# LeakSanitizer needs ptrace, which a build inside a sandbox does not have.
$(BUILD)/generated/%.bpf: $(FILTER_MAKER)
	ASAN_OPTIONS=detect_leaks=0 $(FILTER_MAKER) $* >$@

$(BUILD)/obj/supervisor/walls/embedded.o: $(LOADER) $(FILTERS)
$(BUILD)/obj/supervisor/walls/embedded.o: private override CPPFLAGS += -Wa,-I$(BUILD)/generated
