/* The x86-64 call sites that the stub can take over: an instruction as long as a jump, then
 * `syscall`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SITE_JUMP_BYTES = 5,
	SITE_BYTES = SITE_JUMP_BYTES + 2,
	/* Other threads see one store within such a line whole, or not at all. */
	SITE_LINE_BYTES = 64,
};

enum site_kind {
	SITE_UNKNOWN,
	SITE_FIXED,    /* mov $NUMBER, %eax */
	SITE_VARIABLE, /* mov 8(%rsp), %r9, as in glibc's syscall(2) */
};

static inline enum site_kind site_kind_of(const uint8_t bytes[SITE_BYTES], long number)
{
	uint64_t code = 0;

	for (int i = SITE_BYTES; i-- > 0;)
		code = code << 8 | bytes[i];
	if (code == (0x050f00000000b8 | (uint64_t)number << 8))
		return SITE_FIXED;
	return code == 0x050f08244c8b4c ? SITE_VARIABLE : SITE_UNKNOWN;
}

static inline bool site_straddles_lines(uint64_t start)
{
	return start % SITE_LINE_BYTES > SITE_LINE_BYTES - SITE_JUMP_BYTES;
}
