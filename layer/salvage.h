/* Reads what is left of a damaged layer. Nothing here writes to the sandbox. */
#pragma once

#include "base/text.h"
#include "layer/tree.h"

/* Where guests and `export` find the backing files that have lost their names. */
#define LOST_AND_FOUND "/lost+found"

/* Starts zeroed. Its paths are absolute, and as guests saw them. */
struct losses {
	bool in_journal;	  /* records are missing, so any name may be out of date */
	struct text_list files;	  /* whose content is gone */
	struct text_list origins; /* the host's files that those were made from */
};

void losses_free(struct losses *losses);

/*
 * As layer_open(), for a sandbox that is not running. It takes every record that is whole and fits
 * those before it. A name whose content is gone shows what is below again.
 */
int layer_salvage(struct host_fd sandbox, struct layer **out, struct losses *losses);
