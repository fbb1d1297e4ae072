/* Reads a journal of any version, as a kill or a power cut has left it. */
#pragma once

#include "layer/journal.h"

/*
 * Gives each record among a journal's bytes to `take`, and leaves out a frame that a crash cut
 * short. Sets the journal's `size` and `last_mark` as far as it got. -EPROTONOSUPPORT means a newer
 * format, and -EBADMSG damage.
 */
int journal_parse(struct journal *journal, const void *bytes, size_t size, record_reader *take,
		  void *self);
