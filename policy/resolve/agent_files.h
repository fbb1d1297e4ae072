/* The files that --add-file and --login-file name. */
#pragma once

#include "policy/layout/layout.h"

/* Whether the layout's --home holds one of the files of --login-file. */
bool agent_has_login(const struct policy *policy, const struct layout *layout);

/* Shows those files of --add-file that lie below /etc. */
void agent_add_etc_files(const struct policy *policy, struct layout *layout);
/* Writes the others into `home`, the host's directory of --home, where it lacks them. */
int agent_seed_home(const struct policy *policy, const char *home, struct problem *problem);
