# The egress process's code is in the library, for the tests, but only its own program pulls it in.
# `cordon` is linked --as-needed, and so loads none of these libraries.

EGRESS := $(BUILD)/libexec/cordon-egress
EGRESS_MAIN := netstack-shim/egress/main.c
LIBS += -levent_core -lcares -lssl -lcrypto -lhttp_parser -lresolv -lseccomp

all: $(EGRESS)

EGRESS_SOURCES := $(wildcard netstack-shim/egress/*.c netstack-shim/egress/*/*.c)
$(LIBRARY): $(call objects,$(filter-out $(EGRESS_MAIN),$(EGRESS_SOURCES)))

$(EGRESS): $(call objects,$(EGRESS_MAIN)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)
