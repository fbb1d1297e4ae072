/*
 * The unwinder's answer to a snapshot of protocol/unwinding.h: a u8 of 0, and then the frames,
 * innermost first. The supervisor passes it on to the launcher unread.
 */
#pragma once

#include "base/wire.h"

struct stack_frame {
	const char *module;   /* empty if unknown */
	const char *function; /* empty if unknown */
	uint64_t offset;      /* in the function */
	uint64_t address;     /* as linked */
};

void stack_frames_begin(struct wire_writer *out);
void stack_frames_put(struct wire_writer *out, const struct stack_frame *frame);

/* Reads past the start. Returns false if there is no answer. */
bool stack_frames_open(struct wire_reader *in);

/* Returns false after the last whole frame. The strings point into the reader's buffer. */
bool stack_frames_next(struct wire_reader *in, struct stack_frame *out);
