/*
 * The calls that the table lets reach the kernel, but this sandbox does not. The launcher chooses
 * them, and writes a few instructions that init puts before the guests' filter. A filter of their
 * own would not do, since only the filter that has the listener can notify.
 */
#pragma once

#include "base/wire.h"
#include "protocol/syscall.h"

enum narrowed_fate {
	NOT_NARROWED,
	NARROWED_SERVED,    /* by its handler, which may not continue it */
	NARROWED_IN_LOADER, /* the tracer sends the caller to loader/substitutes.c */
	NARROWED_REWRITTEN, /* the tracer turns it into another call */
	NARROWED_REFUSED,   /* by the supervisor, which tells the launcher */
	NARROWED_QUIETLY,   /* refused by the filter, since callers fall back on something else */
};

/* Zeroed, it narrows nothing. */
struct narrowing {
	struct narrowed_call {
		uint8_t fate;
		uint8_t error; /* for a refusal */
	} calls[SYSCALL_LIMIT];
};

static inline struct narrowed_call narrowing_find(const struct narrowing *narrowing, long number)
{
	return number >= 0 && number < SYSCALL_LIMIT ? narrowing->calls[number]
						     : (struct narrowed_call){0};
}

/* Appends classic BPF that ends by running on into the next instruction, or nothing at all. */
void narrowing_encode_filter(const struct narrowing *narrowing, struct wire_writer *out);

/* Whether a value of --syscalls is a path, and neither a profile's name nor a list of names. */
bool narrowing_names_file(const char *value);

/* Has getuid(2) and its like served, for a sandbox in which the kernel's answer would be wrong. */
void narrowing_serve_ids(struct narrowing *narrowing);
