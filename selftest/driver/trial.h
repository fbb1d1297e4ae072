/*
 * One run of one probe. It takes place in a keeper: a process with a session of its own, which
 * makes the canaries, starts the sandbox, watches, and then removes everything, even if the driver
 * dies.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "selftest/driver/options.h"

enum trial_kind {
	TRIAL_CONTROL, /* no sandbox */
	TRIAL_SANDBOXED,
	TRIAL_WITHOUT_INPUT, /* sandboxed, without the standard input that was refused */
};

struct trial {
	char failure[256]; /* why the trial shows nothing, or empty */
	char breach[256];  /* what happened to a canary, or empty */
	bool started;
	bool finished;
	bool input_refusable;
	char output[16384]; /* any bytes, as the sandbox and the probe printed them */
	size_t output_size;
	char report[8192]; /* cordon's, or empty */
};

/* If a signal asks the driver to end meanwhile, it does so once the keeper has cleaned up. */
void trial_run(const struct options *options, const struct probe *probe, enum trial_kind kind,
	       struct trial *out);
