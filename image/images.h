/* `cordon images`. */
#pragma once

#include "cli/command.h"

extern const struct command images_command;
