/*
 * The lines of the audit log that a guest can cause over and over. Each different one is written
 * once, and its repeats are counted. Each kind has a cap of its own, so that a flood of one kind
 * hides no other, and the log says when a cap is reached.
 */
#pragma once

#include "base/id_map.h"
#include "launcher/evidence/audit_log.h"

/* Starts zeroed. */
struct facts {
	struct id_map by_hash;
	struct id_map forks; /* for each pid, the line of its latest */
	json_t *kinds; /* for each, how many different ones were written, or offered past its cap */
};

/* As audit_write(). Repeats have the same event and fields, but for a `stack`. */
void facts_write(struct facts *facts, struct audit *audit, const char *event, json_t *fields);
/* After its line. What a new process does repeats nothing of an earlier one with its pid. */
void facts_note_fork(struct facts *facts, const struct audit *audit, pid_t pid);
/* Writes the final counts. */
void facts_finish(struct facts *facts, struct audit *audit);
void facts_free(struct facts *facts);
