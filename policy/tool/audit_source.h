/* Reads an audit log, a line at a time, and checks its chain. docs/evidence.md has the format. */
#pragma once

#include <jansson.h>

#include "base/problem.h"

/*
 * Gives each event to `take`, which may keep a reference to it. The file may have been written by
 * anybody, so any field can be missing or of any type. After a failure, nothing that was taken
 * counts.
 */
int audit_source_read(const char *path, void (*take)(void *self, const char *event, json_t *fields),
		      void *self, struct problem *problem);

/* The field if it is a string, or else "". */
const char *audit_text(const json_t *fields, const char *key);
