# `make` leaves the program at build/cordon. BUILD=DIR builds elsewhere; SANITIZE=address,undefined
# instruments everything but the loader, which has no C library; WERROR=1 makes warnings errors.
# `make ARCH=arm64 BUILD=build/arm64 SYSROOT=DIR` builds for the other processor.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

include arch/rules.mk

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
# A newer compiler or library may warn about anything, and that must not stop a user's build.
ifeq ($(WERROR),1)
WARNINGS += -Werror
endif
# `char` is unsigned on some processors, and what is stored or sorted must not depend on that.
LANGUAGE := -std=gnu11 -fsigned-char -D_GNU_SOURCE -DCORDON_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(BRANCH_PROTECTION) -U_FORTIFY_SOURCE
ifdef SANITIZE
INSTRUMENT := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer -DCORDON_SANITIZED
else
HARDENING += -D_FORTIFY_SOURCE=2
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(INSTRUMENT) $(CPPFLAGS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(INSTRUMENT) $(CFLAGS) -pthread -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)

# A compiler cache does not see what `.incbin` takes, so the command names the files' checksum.
embedding = -Wa,-I$(BUILD)/generated -frandom-seed=$(firstword $(shell cat $(1) | cksum))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# A folder is a library of the .c files in and below it, except for a main.c and these subfolders.
# Each of them is a program, or a library that some program takes without the rest of its folder.
SEPARATE_FOLDERS := netstack-shim/egress policy/net policy/withhold policy/tool policy/risk \
	mcp/files trace/unwinder syscalls/generate
LIBRARY_FOLDERS := base cli protocol state policy trace mcp launcher review writer image emulator \
	coredump meter audit pack layer vfs netstack-shim supervisor syscalls $(SEPARATE_FOLDERS)

sources = $(filter-out $(1)/main.c $(addsuffix /%,$(filter-out $(1),$(SEPARATE_FOLDERS))),\
	$(wildcard $(1)/*.c $(1)/*/*.c))
libraries = $(patsubst %,$(BUILD)/lib/%.a,$(1))

.PHONY: all clean
.DELETE_ON_ERROR:
all:

define LIBRARY_RULE
$(call libraries,$(1)): $(call objects,$(call sources,$(1)))
	@mkdir -p $$(@D)
	rm -f $$@
	$$(AR) rcsT $$@ $$^
endef
$(foreach folder,$(LIBRARY_FOLDERS),$(eval $(call LIBRARY_RULE,$(folder))))

# $(call program,PATH,FOLDER,LIBRARIES,SYSTEM LIBRARIES) links FOLDER/main.c. A library may use only
# those after it. The linker's list of what it took goes to $(BUILD)/linked/. Each program has a
# static twin for the archive, which packaging/rules.mk links.
define PROGRAM_RULE
all: $(BUILD)/$(1)
$(BUILD)/$(1): $(call objects,$(2)/main.c) $(call libraries,$(2) $(3))
	@mkdir -p $$(@D) $(BUILD)/linked
	$$(LINK) -o $$@ $$(filter %.o,$$^) $$(filter %.a,$$^) $(4) -Wl,--trace,--trace \
		>$(BUILD)/linked/$$(@F)

static: $(BUILD)/static/$(1)
$(BUILD)/static/$(1): $(call objects,$(2)/main.c) $(call libraries,$(2) $(3) packaging/static)
	$$(call link_static,$(4))
endef
program = $(eval $(call PROGRAM_RULE,$(strip $(1)),$(strip $(2)),$(3),$(4)))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(filter-out arch/rules.mk,$(wildcard */rules.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
