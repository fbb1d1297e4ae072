/* The launcher's own signals. They are blocked, never ignored, or the command would ignore them. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

struct caught_signal {
	int number;
	bool from_terminal;
};

/* Blocks, for good, whatever could end or stop the launcher. `out` is readable when one waits. */
int signals_catch(struct host_fd *out);

/* Returns false when none waits. Skips those that cordon was started to ignore. */
bool signals_next(struct host_fd signals, struct caught_signal *out);

bool signal_is_ignored(int number);

/*
 * Stops this process, or its whole group, as a terminal would. Returns when continued, or at
 * `deadline`, or at once if there is no shell that could continue it.
 */
void signals_suspend(bool whole_group, uint64_t deadline);
