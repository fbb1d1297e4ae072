/*
 * How the loader changes a call site. A port defines site_lead_to_stub(), which makes a site jump
 * to the trampoline with an index, and returns whether it could. The site must be writable. Only
 * loader/trampolines.c includes this.
 */
#pragma once

#include "arch/call_site.h"
#include "arch/loader.h"
#include "arch/machine.h"

enum {
	GO_INDEX = TRAMPOLINE_COUNT
};

/* The site that leads to Go's trampoline, or 0. */
__attribute__((visibility("hidden"))) extern uint64_t go_call;

static inline bool protect_code(uint64_t start, uint64_t end, int protection)
{
	start &= ~(uint64_t)(PAGE_BYTES - 1);
	return kernel_call(SYS_mprotect, (long)start, (long)(end - start), protection, 0, 0, 0) ==
	       0;
}

#ifdef __x86_64__
#include "arch/x86_64/patching.h"
#else
#include "arch/aarch64/patching.h"
#endif
