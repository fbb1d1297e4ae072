/* Replaces a journal, atomically. The data that the new one names must be synced. */
#pragma once

#include "layer/journal.h"

/* A failure is sticky, and rewrite_finish() reports it. */
struct rewrite {
	struct journal fresh;
	int error;
};

/* `frozen` is the layer below the new journal, unless its id is 0. */
struct rewrite rewrite_begin(struct host_fd directory, const struct frozen_layer *frozen);
void rewrite_add(struct rewrite *rewrite, struct record record);
int rewrite_finish(struct rewrite *rewrite);
