/* Lists of NAME=VALUE, ended by NULL, as in `environ`. */
#pragma once

#include <stdbool.h>

bool variable_has_name(const char *variable, const char *name);

/* The value of `name`, or NULL. */
const char *environment_get(char *const *variables, const char *name);
