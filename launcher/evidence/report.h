/*
 * The file of --report. Programs read it, so a field that has shipped keeps its name and meaning.
 */
#pragma once

#include "launcher/evidence/outcome.h"

int report_write(struct host_fd file, const struct outcome *outcome);

/* The fields that the audit log's last line has too. */
json_t *report_ending(const struct outcome *outcome);
const char *report_cause(const struct outcome *outcome);

/* null for NULL. */
json_t *json_of_walls(const struct sandbox_walls *walls);
