/* --allow-exec and --deny-exec: which programs may start, by their content. */
#pragma once

#include "base/sha256.h"
#include "policy/policy.h"

/* A larger program cannot start while programs are hashed. */
#define EXEC_LARGEST_PROGRAM (UINT64_C(2) << 30)

enum exec_rule_kind {
	EXEC_RULE_DENY,
	EXEC_RULE_ALLOW,
	/* The system's dynamic linker. It needs no rule, but the program that it loads does. */
	EXEC_RULE_LINKER,
};

struct exec_rule {
	struct sha256 digest;
	enum exec_rule_kind kind;
	uint32_t index; /* in the policy's list of that kind */
};

/* Zeroed, it allows every program. */
struct exec_rules {
	struct exec_rule *items;
	size_t count;
};

enum exec_verdict {
	EXEC_UNLISTED, /* there are allow rules, and none is for it */
	EXEC_DENIED,
	EXEC_ALLOWED,
	EXEC_ON_NOEXEC_MOUNT, /* not a verdict of the rules: the kernel would refuse to map it */
};

struct exec_decision {
	enum exec_verdict verdict;
	const struct exec_rule *rule; /* or NULL */
	bool is_linker;
};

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

struct exec_decision exec_rules_judge(const struct exec_rules *rules, const struct sha256 *digest);
