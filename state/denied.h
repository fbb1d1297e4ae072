/* The latest run's rules of --deny-read, which `diff`, `export` and the next run need. */
#pragma once

#include "protocol/deny_rules.h"

/* In a sandbox's directory. -EBADMSG means damage. */
int deny_rules_save(const struct deny_rules *deny_rules, struct host_fd sandbox);
int deny_rules_load(struct host_fd sandbox, struct deny_rules *deny_rules);
