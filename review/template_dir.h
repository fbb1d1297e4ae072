/*
 * A file inherits its group, ACL and label from the directory in which it is made, and a staged
 * file is not made where it will be. So a directory is made there and moved into the stage, and the
 * file is made in that: its nursery.
 */
#pragma once

#include "review/transaction.h"

/* Starts zeroed. It remembers the last one, since steps come in order of path. */
struct nursery {
	const struct delta *model;
	uint32_t stage;
	size_t count;
	char *name; /* in the stage; NULL if there is nothing to inherit */
	bool has_default_acl;
};

#define scoped_nursery __attribute__((cleanup(nursery_free))) struct nursery

/* Makes `nursery` the right one for this step's file. */
int nursery_prepare(struct nursery *nursery, struct transaction *transaction,
		    const struct step *step);
void nursery_free(struct nursery *nursery);

/* Stages the new place of a moved directory, with the attributes of the old. */
int nursery_stage_directory(struct transaction *transaction, const struct step *step);

/* Removes one that was still in the project when the apply was killed. */
void nursery_remove_strays(struct transaction *transaction);
