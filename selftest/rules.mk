# One program is the driver, the canary process and, copied into each target, the probe.

$(eval $(call LIBRARY_RULE,selftest))
$(call program,libexec/cordon-selftest,selftest,protocol base,-ljansson -lrt)

# Nothing refers to a probe, which registers itself, so the linker would not take it from a library.
$(BUILD)/libexec/cordon-selftest $(BUILD)/static/libexec/cordon-selftest: $(call objects,\
	$(wildcard selftest/probes/*.c selftest/probes/$(ARCHITECTURE)/*.c))
