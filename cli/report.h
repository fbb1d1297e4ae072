/* The file of --report. Programs read it, so a field that has shipped keeps its name and meaning.
 */
#pragma once

#include "cli/outcome.h"

int report_write(struct host_fd file, const struct outcome *outcome);
