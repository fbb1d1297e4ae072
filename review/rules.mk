# diff, apply and export are a program of their own, so that a plain run never loads libgit2.

REVIEW := $(BUILD)/libexec/cordon-review
REVIEW_OBJECTS := $(call objects,$(filter-out review/main.c,$(wildcard review/*.c)))
REVIEW_LIBS := -lgit2 -lcrypto -lz

all: $(REVIEW)

$(REVIEW): $(BUILD)/obj/review/main.o $(REVIEW_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) $(REVIEW_LIBS)

REVIEW_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_review_*.c))

$(REVIEW_TESTS): $(REVIEW_OBJECTS)
$(REVIEW_TESTS): LIBS := $(LIBRARY) $(LIBS) $(REVIEW_LIBS)
