/*
 * The rule for what is withheld by default. A run, `why` and the review all decide by it.
 * docs/withheld.md states it for users.
 */
#pragma once

#include <stdatomic.h>

#include "base/fd.h"
#include "base/vector.h"
#include "base/wire.h"
#include "policy/withhold/dotenv.h"
#include "policy/withhold/link_survey.h"
#include "protocol/candidates.h"
#include "protocol/deny_rules.h"
#include "protocol/verdicts.h"

/* The host's regular file that a verdict is wanted on. */
struct withhold_subject {
	const char *path;
	struct host_fd file; /* open for reading */
	/* Outside the project, the shown tree that holds it: no repository above that counts. */
	const char *tree;
};

/* Appends what the latest commit has for the file. Returns false if Git does not track it. */
typedef bool committed_reader(void *self, const struct withhold_subject *subject,
			      struct wire_writer *out);

struct withhold_rule {
	struct candidates candidates;
	const struct deny_rules *denied; /* borrowed: the rules of --deny-read */
	struct dotenv dotenv;		 /* its content is borrowed */
	committed_reader *read_committed;
	void *self;
	/* From a path's hash, or an inode, to the kind that the file is by another name. */
	struct id_map aliases;
	struct link_survey links;
	unsigned passed_files;	  /* that had no need of that */
	atomic_bool is_cancelled; /* another thread sets it to end a wait for the search */
};

struct file_ids {
	VECTOR_FIELDS(struct file_id);
};

/* Whether the operator's umask lets others read new files. */
bool withhold_rule_shares_files(void);

void withhold_rule_init(struct withhold_rule *out, const struct deny_rules *denied,
			committed_reader *read_committed, void *self);
void withhold_rule_free(struct withhold_rule *rule);

/*
 * Notes the files that secret names in `directory` stand for: by a symbolic link, a hard link or
 * an include of Git's. Appends each to `found`, which may be NULL.
 */
void withhold_rule_survey(struct withhold_rule *rule, const char *directory,
			  struct file_ids *found);

/*
 * The same for the top of the project and the directories nearest to it, as many as cost no time.
 * A link in one of those can lead to a file that guests reach without passing the link.
 */
void withhold_rule_survey_project(struct withhold_rule *rule, const char *top,
				  struct file_ids *found);

/*
 * Comes before the content of the host's file at `path` is given out. A link at any depth of the
 * project might lead to it, so this starts a search of the whole project. It waits for the search
 * unless the file is known to hold no secret. `top` may be NULL. Returns false if it was cancelled.
 */
bool withhold_rule_await_links(struct withhold_rule *rule, const char *top, const char *path,
			       struct file_ids *found);

/* Whether the file needs a verdict at all. */
bool withhold_rule_suspects(const struct withhold_rule *rule, const char *path, mode_t mode,
			    uint64_t size, struct file_id id);

/* Whether --dotenv would stand in for the host's file, if that is withheld. */
bool withhold_rule_is_dotenv(const struct withhold_rule *rule, const char *path);

/* Whether a secret name elsewhere is known to stand for the file. */
bool withhold_rule_knows_link_to(const struct withhold_rule *rule, const char *path,
				 struct file_id id);

/* For the verdicts that come with a copy, appends its content to `copy`, which may fail. */
enum verdict withhold_rule_judge(struct withhold_rule *rule, const struct withhold_subject *subject,
				 struct wire_writer *copy);
