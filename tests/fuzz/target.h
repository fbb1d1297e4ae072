/* What a file in targets/ needs. docs/fuzzing.md shows how to add one. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "tests/unit/support_vfs.h" /* for REQUIRE() too */

/* libFuzzer's interface. A target defines the first, and may define the second. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* The input up to its first NUL, which the caller frees. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return must_have(strndup((const char *)data, size));
}

/* One rig for the life of the process, in memory since every input writes to it. */
struct rig *fuzz_rig(void);
