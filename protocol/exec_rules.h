/* The rules of --allow-exec and --deny-exec, as digests of programs. */
#pragma once

#include "base/sha256.h"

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

struct exec_decision exec_rules_judge(const struct exec_rules *rules, const struct sha256 *digest);
