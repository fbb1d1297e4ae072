# The supervisor needs only libc. Its main() is in syscalls/, which sits above this folder.

$(call program,libexec/cordon-supervisor,syscalls,supervisor netstack-shim vfs layer protocol base)

# The two seccomp filters are made first, and then embedded in the launcher, as the loader is.

LOADER := $(BUILD)/generated/loader.elf
FILTERS := $(BUILD)/generated/guest.bpf $(BUILD)/generated/supervisor.bpf
FILTER_MAKER := $(BUILD)/generated/make-filter

$(LOADER): $(wildcard loader/*.[ch] arch/*.h arch/$(ARCHITECTURE)/*) base/results.h protocol/loader.h \
		protocol/lookup_cache.h protocol/name_filter.h protocol/open_ahead.h protocol/lock_lease.h \
		protocol/git_role.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIE -ffreestanding -mgeneral-regs-only -fvisibility=hidden \
		-fcf-protection=none -fno-stack-protector -fno-jump-tables \
		-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -nostdlib -static-pie -s \
		-Wl,-z,noexecstack,-z,noseparate-code,-z,norelro,--build-id=none -o $@ $(filter %.c %.S,$^)

$(FILTER_MAKER): $(call objects,$(wildcard syscalls/generate/*.c) syscalls/table/table.c base/fd.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lseccomp

# LeakSanitizer needs ptrace, which a build inside a sandbox does not have.
$(BUILD)/generated/%.bpf: $(FILTER_MAKER)
	ASAN_OPTIONS=detect_leaks=0 $(FILTER_MAKER) $* >$@

$(BUILD)/obj/protocol/embedded.o: $(FILTERS)
$(BUILD)/obj/protocol/embedded.o: private override CPPFLAGS += $(call embedding,$(FILTERS))
$(BUILD)/obj/launcher/run/loader_file.o: $(LOADER)
$(BUILD)/obj/launcher/run/loader_file.o: private override CPPFLAGS += $(call embedding,$(LOADER))

# This test makes a task go just before a lock is taken.
$(BUILD)/tests/unit/test_supervisor_task: private override LDFLAGS += -Wl,--wrap=pthread_mutex_lock
