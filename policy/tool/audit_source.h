/* Reads an audit log, a line at a time, and checks its chain. docs/evidence.md has the format. */
#pragma once

#include "base/problem.h"
#include "cli/fields.h"

/*
 * Gives each event to `take`, which may keep a reference to it. The file may have been written by
 * anybody, so any field can be missing or of any type. After a failure, nothing that was taken
 * counts.
 */
int audit_source_read(const char *path, void (*take)(void *self, const char *event, json_t *fields),
		      void *self, struct problem *problem);
