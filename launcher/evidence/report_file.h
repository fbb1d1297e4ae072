/*
 * The file that holds a report. A regular one is rewritten as the run goes on, so that it is valid
 * whenever cordon is killed. Anything else gets the report once, at the end.
 */
#pragma once

#include <jansson.h>

#include "base/fd.h"
#include "base/problem.h"

/* Zeroed, it is no file. */
struct report_file {
	bool is_open;
	bool is_rewritable;
	struct host_fd fd;
};

/* Leaves the content as it is. Gives -EAGAIN if another run has the file. */
int report_file_open(struct report_file *file, const char *path, struct problem *problem);

/* What an earlier run wrote, or NULL. */
json_t *report_file_read(const struct report_file *file);

/* Takes `report`. */
int report_file_write(const struct report_file *file, json_t *report);

void report_file_close(struct report_file *file);
