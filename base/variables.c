#include "base/variables.h"

#include <string.h>

#include "base/text.h"

bool variable_has_name(const char *variable, const char *name)
{
	return text_starts(variable, name) && variable[strlen(name)] == '=';
}

const char *environment_get(char *const *variables, const char *name)
{
	for (; variables && *variables; variables++)
		if (variable_has_name(*variables, name))
			return *variables + strlen(name) + 1;
	return NULL;
}
