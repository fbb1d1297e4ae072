/* What the launcher asks of cordon-review, which has the libraries to compare and copy trees. */
#pragma once

#include <jansson.h>

#include "cli/helper.h"
#include "state/sandbox.h"

/* The helper prints its own errors. These return -ECANCELED after one. */

/* The counts of the changes, as a JSON object that the caller owns; NULL after an error. */
json_t *review_summary(const struct sandbox *sandbox);
/* The same at the end of a run, after which the sandbox's layer is completed if need be. */
json_t *review_settle(const struct sandbox *sandbox, struct helper_bounds bounds);
json_int_t summary_count(const json_t *summary, const char *kind);
/* Whether it counts nothing but ignored files and bookkeeping, which may be none. */
bool summary_is_only_ignored(const json_t *summary);
/* Such as "2 added, 1 modified". The caller frees it. */
char *summary_describe(const json_t *summary);

/*
 * A line about a sandbox's work outside the target. If `files` of that were written, it has a
 * command that copies them out. The caller frees it.
 */
char *review_advise_on_outside(const struct sandbox *sandbox, size_t files);
/* Says that line, if the summary counts any such work. */
void summary_say_outside(const json_t *summary, const struct sandbox *sandbox);
/* How many files were written or removed there. */
json_int_t summary_count_outside(const json_t *summary);

/* Whether the host's HEAD has left the sandbox's behind, and the line that says so. */
bool review_host_has_moved(const struct sandbox *sandbox);
char *review_advise_on_sync(const struct sandbox *sandbox);

bool review_was_interrupted(const struct sandbox *sandbox);
/*
 * Completes an interrupted apply, if there is one, in a locked sandbox. Returns -ENOENT if that was
 * the end of the sandbox.
 */
int review_recover(struct sandbox *sandbox);

/* `request` is GLOB:DIR. It fails too if nothing matches, or if a file is left out. */
int review_export(const struct sandbox *sandbox, const char *request);
