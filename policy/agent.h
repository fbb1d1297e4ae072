/*
 * What lets a policy describe a program such as an agent: its command, the keys that it may be
 * lent, and files of settings for it. The presets of --agent are in policy/agents/.
 */
#pragma once

#include "policy/policy.h"

/* Refuses malformed values of --optional-secret, --secret-alias, --login-file and --add-file. */
int agent_check(const struct policy *policy, struct problem *problem);

/* Makes a --secret of each --optional-secret that has a value. */
void agent_adopt_secrets(struct policy *policy);

/*
 * A line that says which variables to set, if there are optional secrets and none has a value. Else
 * NULL. The caller frees it.
 */
char *agent_hint_no_key(const struct policy *policy);

/* Adds the words to run to `out`, given the operands that follow the options. */
void agent_choose_command(const struct policy *policy, char *const *operands,
			  struct text_list *out);
