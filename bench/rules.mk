# Benchmarks. None of them is a test, and CI runs none.

$(BUILD)/bench/traffic: $(BUILD)/obj/bench/traffic.o
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

.PHONY: bench-network
bench-network: all $(BUILD)/bench/traffic
	bench/network --build $(BUILD)

.PHONY: bench-review
bench-review: all
	bench/review --build $(BUILD)
