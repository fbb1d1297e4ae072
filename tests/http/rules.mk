# Whether llhttp and http-parser give the same verdicts. This needs both.

MUTANTS ?= 1000000
HTTP_SAMPLES = $(wildcard tests/fuzz/seeds/broker/* $(FUZZ_BUILD)/corpus/broker/*)
HTTP_VERDICTS := $(BUILD)/tests/http/llhttp $(BUILD)/tests/http/http_parser

$(HTTP_VERDICTS): $(BUILD)/tests/http/%: netstack-shim/egress/http/library.c \
		$(call objects,tests/http/verdicts.c tests/unit/support_http.c) \
		$(call libraries,netstack-shim/egress policy/net base)
	@mkdir -p $(@D)
	$(COMPILE) $(if $(filter llhttp,$*),-DCORDON_LLHTTP) -c -o $@.o $<
	$(LINK) -o $@ $@.o $(filter %.o %.a,$^) -l$* -levent_core -lcrypto

.PHONY: test-http-libraries
test-http-libraries: $(HTTP_VERDICTS)
	@for program in $^; do $$program $(MUTANTS) $(HTTP_SAMPLES) >$$program.txt || exit; done
	cmp $(addsuffix .txt,$^)
	@echo "the same verdicts on $$(wc -l <$<.txt) inputs"
