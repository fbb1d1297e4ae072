/* Writes the files of an export, one at a time, into the directory that the operator named. */
#pragma once

#include "writer/project.h"
#include "writer/stamps.h"

/* Starts as EXPORT_NONE. */
struct export_run {
	char *saved;
	size_t saved_count;
	char *draft_name;
	struct walker walker;
	struct walker sources;
	struct stamps stamps;
};

#define EXPORT_NONE ((struct export_run){.walker = WALKER_NONE, .sources = WALKER_NONE})

struct export_item {
	const char *label;
	struct source source; /* may be a directory */
	bool differs;	      /* in content, from what is there */
	struct write_order order;
};

/* -ENOTDIR and -EISDIR mean that something of another type is in the way. */
int export_write(struct export_run *run, struct project *project, const struct export_item *item);
int export_end(struct export_run *run, struct project *project);
void export_run_free(struct export_run *run);
