/*
 * The file of --report. Programs read it, so a field that has shipped keeps its name and meaning.
 */
#pragma once

#include "launcher/evidence/outcome.h"

/* Does nothing without --report. */
int report_write(const struct outcome *outcome);
/* Stores the report so far, marked as unfinished, for the case that cordon is killed. */
void report_write_unfinished(const struct outcome *outcome);

/* The fields that the audit log's last line has too. */
json_t *report_ending(const struct outcome *outcome);
/* The same for a run of which nothing is known but that it was killed. */
json_t *report_unknown_ending(void);
const char *report_cause(const struct outcome *outcome);

/* null for NULL. */
json_t *json_of_walls(const struct sandbox_walls *walls);
