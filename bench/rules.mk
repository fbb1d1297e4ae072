# Benchmarks. None of them is a test, and CI runs none. docs/performance.md has their figures.

BENCH_FLAGS ?=
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

.PHONY: bench bench-branching bench-broker bench-limits bench-network bench-prepared bench-review \
	bench-walls
bench: all $(BENCH_PROGRAMS)
	python3 -B bench/everyday --build $(BUILD) $(BENCH_FLAGS)

bench-branching bench-broker bench-limits bench-network bench-prepared bench-review bench-walls: bench-%: \
		all $(BENCH_PROGRAMS)
	python3 -B bench/$* --build $(BUILD) $(BENCH_FLAGS)

SOAK_MINUTES ?= 60

.PHONY: soak
soak: all
	python3 -B bench/soak --build $(BUILD) --minutes $(SOAK_MINUTES) $(BENCH_FLAGS)
