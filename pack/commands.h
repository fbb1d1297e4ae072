/* The commands of cordon-pack. Each has a file of its name here. */
#pragma once

#include "cli/command.h"

extern const struct command pack_command;
extern const struct command unpack_command;
