/* The commands whose work, and whose help, cordon-policy does. */
#pragma once

#include "cli/command.h"

extern const struct command policy_entry;
extern const struct command why_entry;
extern const struct command learn_entry;
