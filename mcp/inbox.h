/* The client's messages. They are also read during a call, which one of them may cancel. */
#pragma once

#include <jansson.h>

#include "base/wire.h"

/* Starts zeroed. */
struct inbox {
	struct wire_writer line; /* what has come of the next message */
	json_t *waiting;
	json_t *current;
	bool is_cancelled; /* the current one */
	bool has_ended;
};

#define scoped_inbox __attribute__((cleanup(inbox_free))) struct inbox

/* Waits for one, and lends it until the next call. JSON's null if unreadable; NULL at the end. */
const json_t *inbox_next(struct inbox *inbox);

/* What to poll during a call, or -1; and what to do when that is readable. */
int inbox_descriptor(const struct inbox *inbox);
void inbox_read(struct inbox *inbox);

void inbox_free(struct inbox *inbox);
