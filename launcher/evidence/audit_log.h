/*
 * The file of --audit: JSON Lines, each chained to the one before. docs/evidence.md has the format.
 */
#pragma once

#include <jansson.h>

#include "protocol/audit_chain.h"

/* Zeroed, it is no log, and takes no lines. */
struct audit {
	bool is_open;
	struct host_fd file;
	uint64_t lines;
	uint64_t written;	 /* bytes, by this run */
	struct sha256_text last; /* empty before the first line */
	bool lacks_exit;	 /* as it was found: the last run was killed */
	int error;		 /* the first failure to write; nothing is written after it */
};

/* Goes on from the last line, if there is one. No other run can open the file meanwhile. */
int audit_open(struct audit *audit, const char *path, struct problem *problem);

/* Writes the `exit` that `lacks_exit` is about, which is no line of this run. Takes `fields`. */
void audit_end_earlier_run(struct audit *audit, json_t *fields);

/* Takes `fields`, an object. Text that a guest chose must come from json_of_text(). */
void audit_write(struct audit *audit, const char *event, json_t *fields);

/* Returns the first error, also of making the lines durable. */
int audit_close(struct audit *audit);
