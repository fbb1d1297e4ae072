/* One line on standard error, if that is a terminal, once some work has taken long. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
	const char *activity;
	size_t total;
	int64_t next_showing;
	bool shown;
};

#define scoped_progress __attribute__((cleanup(progress_end))) struct progress

struct progress progress_begin(const char *activity, size_t total);
void progress_show(struct progress *progress, size_t done);
/* Erases the line. */
void progress_end(struct progress *progress);
