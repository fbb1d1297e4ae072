# `make` leaves the program at build/cordon. BUILD=DIR builds elsewhere; SANITIZE=address,undefined
# instruments everything but the loader, which has no C library; WERROR=1 makes warnings errors.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
# A newer compiler or library may warn about anything, and that must not stop a user's build.
ifeq ($(WERROR),1)
WARNINGS += -Werror
endif
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DCORDON_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection -fcf-protection -U_FORTIFY_SOURCE
ifdef SANITIZE
INSTRUMENT := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer -DCORDON_SANITIZED
else
HARDENING += -D_FORTIFY_SOURCE=2
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(INSTRUMENT) $(CPPFLAGS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(INSTRUMENT) $(CFLAGS) -pthread -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LIBRARY_SOURCES := $(filter-out launcher/main.c,$(wildcard \
	$(addsuffix /*.c,base cli policy trace mcp supervisor syscalls vfs netstack-shim)))
LIBRARY := $(BUILD)/libcordon.a
LIBS := -ljansson

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/cordon

$(BUILD)/cordon: $(BUILD)/obj/cli/main.o $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS)

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(wildcard */rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
