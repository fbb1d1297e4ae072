/* What cordon-emulator may ask of the guest whose call is in hand. */
#pragma once

#include "protocol/emulator.h"

/* The `serve` of a `struct emulator_question`. `task` is a `struct task`. */
int64_t guest_meet_need(void *task, struct emulator_frame need, const void *data,
			struct wire_writer *out);
