/* The latest run's rules of --deny-read, which `diff`, `export` and the next run need. */
#pragma once

#include "protocol/deny_rules.h"

/* In a sandbox's directory. -EBADMSG means damage. */
int seals_save(const struct seals *seals, struct host_fd sandbox);
int seals_load(struct host_fd sandbox, struct seals *seals);
