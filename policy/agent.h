/*
 * What lets a policy describe a program such as an agent: its command, the keys that it may be
 * lent, and files of settings for it. The presets of --agent are in policy/agents/.
 */
#pragma once

#include "policy/layout/layout.h"

/* Refuses malformed values of --optional-secret, --secret-alias, --login-file and --add-file. */
int agent_check(const struct policy *policy, struct problem *problem);

/* Makes a --secret of each --optional-secret that has a value. */
void agent_adopt_secrets(struct policy *policy);

/*
 * A line that says which variables to set, if there are optional secrets, none has a value, and
 * the layout's home holds no --login-file. Else NULL. The caller frees it.
 */
char *agent_hint_no_key(const struct policy *policy, const struct layout *layout);

/* Adds the words to run to `out`, given the operands that follow the options. */
void agent_choose_command(const struct policy *policy, char *const *operands,
			  struct text_list *out);

/* Shows those files of --add-file that lie below /etc. */
void agent_add_etc_files(const struct policy *policy, struct layout *layout);
/* Writes the others into `home`, the host's directory of --home, where it lacks them. */
int agent_seed_home(const struct policy *policy, const char *home, struct problem *problem);
