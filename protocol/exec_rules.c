#include "protocol/exec_rules.h"

#include <string.h>

struct exec_decision exec_rules_judge(const struct exec_rules *rules, const struct sha256 *digest)
{
	struct exec_decision decision = {0};
	bool has_allow_list = false;

	for (size_t i = 0; i < rules->count; i++) {
		const struct exec_rule *rule = &rules->items[i];

		has_allow_list |= rule->kind == EXEC_RULE_ALLOW;
		if (memcmp(&rule->digest, digest, sizeof(*digest)) != 0)
			continue;
		if (rule->kind == EXEC_RULE_DENY)
			return (struct exec_decision){EXEC_DENIED, rule, false};
		decision.is_linker |= rule->kind == EXEC_RULE_LINKER;
		decision.rule = decision.rule ? decision.rule : rule;
	}
	decision.verdict = decision.rule || !has_allow_list ? EXEC_ALLOWED : EXEC_UNLISTED;
	return decision;
}
