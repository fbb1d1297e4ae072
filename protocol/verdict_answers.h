/* The launcher's answers to the questions of protocol/verdicts.h. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"
#include "protocol/verdicts.h"

/* Sends `copy` along if the verdict has one. A copy that cannot be made turns it into a denial. */
int verdict_send(struct host_fd channel, struct verdict_answer answer,
		 const struct wire_writer *copy);

/* `count` is at most MOST_ALIASES_AT_ONCE. */
int verdict_send_aliases(struct host_fd channel, enum links_extent extent,
			 const struct file_id *aliases, size_t count);
