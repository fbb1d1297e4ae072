/* What a file in targets/ needs. docs/fuzzing.md shows how to add one. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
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

/* Makes a file in memory with these bytes. Returns a path to it, which the caller frees. */
char *fuzz_file(const void *data, size_t size, struct host_fd *out);

/* One directory in memory for the life of the process, which is empty after each call. */
const char *fuzz_directory(struct host_fd *borrowed);

/* Makes or replaces a file in it. */
void fuzz_put(struct host_fd directory, const char *name, const void *data, size_t size);

/* Takes the input up to the next `separator`, and passes over that. */
struct wire_reader fuzz_take_part(struct wire_reader *in, const char *separator);
