/*
 * A file inherits its group, ACL and label from the directory in which it is made, and a staged
 * file is not made where it will be. So a directory is made there and moved into the stage, and the
 * file is made in that: its template directory.
 */
#pragma once

#include "writer/transaction.h"

/* Starts zeroed. It remembers the last one, since steps come in order of path. */
struct template_dir {
	const char *model;
	uint32_t stage;
	size_t count;
	char *name; /* in the stage; NULL if there is nothing to inherit */
	bool has_default_acl;
};

#define scoped_template_dir __attribute__((cleanup(template_dir_free))) struct template_dir

/* Makes `template_dir` the right one for this step's file. */
int template_dir_prepare(struct template_dir *template_dir, struct transaction *transaction,
			 const struct step *step);
void template_dir_free(struct template_dir *template_dir);

/* Makes an empty directory in a stage, with the attributes of the host's at `model`. */
int template_dir_copy(struct transaction *transaction, const char *model, struct path_at place);

/* Removes one that was still in the project when the apply was killed. */
void template_dir_remove_strays(struct transaction *transaction);
