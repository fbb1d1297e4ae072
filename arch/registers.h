/*
 * The registers of a task in a ptrace stop. A port defines `struct registers`, the registers_*()
 * functions over them, and the order in which DWARF numbers them.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A call as a task makes it. `next` is the address after the instruction. */
struct call_site {
	long number;
	uint64_t arguments[6];
	uint64_t next;
	uint64_t stack;
};

#ifdef __x86_64__
#include "arch/x86_64/registers.h"
#else
#include "arch/aarch64/registers.h"
#endif
