/* --allow-exec and --deny-exec: which programs may start, by their content. */
#pragma once

#include "policy/policy.h"
#include "protocol/exec_rules.h"

#define scoped_exec_rules __attribute__((cleanup(exec_rules_free))) struct exec_rules

/*
 * Hashes the programs that the policy names. A bare name is looked for in `search_path`. With a
 * `system_root`, absolute paths are tried there first. Free `rules` after a failure too.
 */
int exec_rules_build(struct exec_rules *rules, const struct policy *policy, const char *search_path,
		     const char *system_root, struct problem *problem);
void exec_rules_free(struct exec_rules *rules);

/* The digest of one such path, name or sha256:HEX. Call sha256_load() first. */
int exec_rules_digest(const char *program, const char *search_path, const char *system_root,
		      struct sha256 *out);
