/* The thread that opens granted files for the supervisor, as in protocol/granted.h. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

struct reader_thread;

/* It can open only `paths` and what lies below them. `socket` gets the supervisor's end. */
int reader_thread_start(const struct text_list *paths, struct host_fd *socket,
			struct reader_thread **out);

/* Does nothing if `*owner` is NULL. */
void reader_thread_stop(struct reader_thread **owner);
