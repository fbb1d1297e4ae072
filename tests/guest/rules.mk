# The programs that run inside the sandbox. They pass bad pointers and flags on purpose, so they are
# built without the checks that would stop them first.

GUEST_COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -U_FORTIFY_SOURCE -O1 -g -pthread
GUEST_OBJECTS := $(call objects,tests/guest/runner.c tests/guest/check.c tests/guest/files.c \
	tests/guest/processes.c tests/guest/network.c $(wildcard tests/guest/cases/*.c))

$(GUEST_OBJECTS): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(GUEST_COMPILE) -MMD -MP -c -o $@ $<

$(TEST_BIN)/compat: $(GUEST_OBJECTS)
	@mkdir -p $(@D)
	$(GUEST_COMPILE) -o $@ $^

# One source, linked in every way that the loader has to tell apart.
SUBJECT_pie := -fPIE -pie
SUBJECT_fixed := -fno-PIE -no-pie
SUBJECT_static := -static
SUBJECT_static-pie := -fPIE -static-pie
SUBJECT_aligned := -fPIE -pie -Wl,-z,max-page-size=0x40000
SUBJECT_execstack := -Wl,-z,execstack
SUBJECT_lost := -Wl,--dynamic-linker=/missing/ld.so
SUBJECTS := $(addprefix $(TEST_BIN)/subject-,pie fixed static static-pie aligned execstack lost)

$(SUBJECTS): $(TEST_BIN)/subject-%: tests/guest/subject.c
	@mkdir -p $(@D)
	$(GUEST_COMPILE) -s $(SUBJECT_$*) -o $@ $<

test-programs: $(TEST_BIN)/compat $(SUBJECTS)
