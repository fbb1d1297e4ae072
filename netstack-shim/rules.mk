# The egress process is the only one that reaches the host's network.

EGRESS_LIBS := -levent_core -lcares -lssl -lcrypto -lhttp_parser -lresolv -lseccomp

$(call program,libexec/cordon-egress,netstack-shim/egress,policy/net protocol base,$(EGRESS_LIBS))

# What guests are told of their network interfaces never changes, so the build works it out.

ANSWER_MAKER := $(BUILD)/generated/make-answers

$(ANSWER_MAKER): $(call objects,netstack-shim/generate/make_answers.c netstack-shim/interface_table.c base/wire.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/generated/generated_answers.h: $(ANSWER_MAKER)
	ASAN_OPTIONS=detect_leaks=0 $< >$@

$(BUILD)/obj/netstack-shim/interfaces.o: $(BUILD)/generated/generated_answers.h
