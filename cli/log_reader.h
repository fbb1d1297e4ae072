/* Reads an audit log a line at a time, and checks its chain on the way. */
#pragma once

#include <jansson.h>

#include "base/wire.h"
#include "protocol/audit_chain.h"

/* Starts zeroed, but for the first two fields, which are borrowed. */
struct log_reader {
	struct host_fd file;
	const char *expected; /* the last hash; or NULL */

	json_t *fields; /* of the latest line; NULL if that is no event */
	uint64_t lines;
	uint64_t runs;
	struct sha256_text last;
	int error;	   /* of reading the file */
	const char *fault; /* what is wrong with the first bad line; no later one is checked */
	uint64_t fault_line;
	uint64_t killed;     /* the start of the latest run that a later one has closed; or 0 */
	uint64_t open_since; /* the line of a start that has had no exit; or 0 */
	uint64_t unfinished; /* the first such, before the last run */
	bool has_expected;

	struct wire_writer line;
	bool is_in_long_line;
	char block[65536];
	size_t block_size;
	size_t block_used;
};

#define scoped_log_reader __attribute__((cleanup(log_reader_free))) struct log_reader

/* Returns false at the end, and after an error. */
bool log_reader_next(struct log_reader *reader);

/* Why what was read is not a whole log, for the caller to free; or NULL. */
char *log_reader_flaw(const struct log_reader *reader);

void log_reader_free(struct log_reader *reader);
