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
		$(LOADER_FLAGS) -fno-stack-protector -fno-jump-tables \
		-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -nostdlib -static-pie -s \
		-Wl,-z,noexecstack,-z,noseparate-code,-z,norelro,--build-id=none -o $@ $(filter %.c %.S,$^)

FILTER_TABLES := syscalls/generate/supervisor_calls.c syscalls/table/table.c
FILTER_CODE := syscalls/generate/make_filter.c syscalls/generate/number_search.c base/fd.c

ifeq ($(IS_CROSS),)
$(FILTER_MAKER): $(call objects,$(FILTER_TABLES) $(FILTER_CODE))
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lseccomp
else
# The maker runs here, but its tables have the other processor's numbers and flags. Without vector
# registers, no header brings in types that this machine's compiler lacks.
$(BUILD)/obj/%.i: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) -MMD -MP -MT $@ -MF $@.d -mgeneral-regs-only -E -o $@ $<

$(FILTER_MAKER): $(FILTER_TABLES:%.c=$(BUILD)/obj/%.i) $(FILTER_CODE)
	@mkdir -p $(@D)
	$(BUILD_CC) $(LANGUAGE) -o $@ $^ -lseccomp
endif

# LeakSanitizer needs ptrace, which a build inside a sandbox does not have.
$(BUILD)/generated/%.bpf: $(FILTER_MAKER)
	ASAN_OPTIONS=detect_leaks=0 $(FILTER_MAKER) $* >$@

$(BUILD)/obj/protocol/embedded.o: $(FILTERS)
$(BUILD)/obj/protocol/embedded.o: private override CPPFLAGS += $(call embedding,$(FILTERS))
$(BUILD)/obj/launcher/run/loader_file.o: $(LOADER)
$(BUILD)/obj/launcher/run/loader_file.o: private override CPPFLAGS += $(call embedding,$(LOADER))

# This test makes a task go just before a lock is taken.
$(BUILD)/tests/unit/test_supervisor_task: private override LDFLAGS += -Wl,--wrap=pthread_mutex_lock
