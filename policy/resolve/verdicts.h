/* Applies the rule of policy/withhold/ to the files that one layout shows. */
#pragma once

#include "policy/layout/layout.h"
#include "policy/withhold/rule.h"
#include "protocol/verdicts.h"

struct verdicts;

/* The layout is borrowed, and must not change until verdicts_free(). */
struct verdicts *verdicts_new(const struct layout *layout);
void verdicts_free(struct verdicts **owner);

/*
 * Decides on the host's file at `path`, which is open as `file`. If guests get a copy, appends its
 * content to `copy`. The answer's `size` and `hash` are left to the caller.
 */
struct verdict_answer verdicts_judge(struct verdicts *verdicts, const char *path,
				     struct host_fd file, struct wire_writer *copy);

/*
 * Appends the files that the secret names in the directory at `path` stand for. If a file is there,
 * appends at least those that bear on it, which can take a while. Returns false if it was
 * cancelled.
 */
bool verdicts_survey(struct verdicts *verdicts, const char *path, struct file_ids *found);
bool verdicts_know_all_links(const struct verdicts *verdicts);
/* From any thread: the next read needs a new search for links. */
void verdicts_expire_links(struct verdicts *verdicts);
/* Ends the wait of verdicts_survey(), from another thread. */
void verdicts_cancel(struct verdicts *verdicts);

/*
 * If --dotenv would stand in for the withheld file, the words that offer it, to be put before
 * "allow it with"; else "". It does not wait for a search for distant links.
 */
const char *verdicts_offer(const struct layout *layout, const char *path);

/* What a run would answer about the regular file at the resolution's end. */
enum verdict verdicts_predict(const struct layout *layout, const struct resolution *resolution);
