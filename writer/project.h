/* What cordon-write may touch, as the operator's command has fixed it, and the tests of that. */
#pragma once

#include "base/glob.h"
#include "base/problem.h"
#include "base/walker.h"
#include "protocol/writing.h"

struct project {
	struct write_site site;
	struct write_grant grant;
	struct globs allowed;
	struct host_fd sandbox;
	struct problem problem;
};

/* Whether a path is absolute, and has no empty name, `.` or `..`. */
bool path_is_plain(const char *path);
/* Whether it is such a path in the target or its linked repository, and not in the state. */
bool project_covers(const struct project *project, const char *path);
/* Relative to the target; a linked repository is `.git`. The caller frees it. */
char *project_label(const struct project *project, const char *path);

/* Whether a file may be made from this. With `is_allowed`, --allow-risky names that file. */
bool project_offers(const struct project *project, const struct source *source, bool is_allowed);
/* Whether the text of a link at `path` leads out of `top`, or into a `.git`, as it is written. */
bool link_leaves(const char *top, const char *path, const char *text);

/* Reports a request that no sound cordon-review makes. Returns -EPERM. */
int project_refuse(struct project *project, const char *path, const char *reason);
/* Sets the problem to "cannot VERB 'PATH'" and the cause, and returns `err`. */
int project_fail(struct project *project, int err, const char *verb, const char *path);
