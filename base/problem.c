#include "base/problem.h"

#include <stdarg.h>
#include <stdio.h>

int problem_set(struct problem *problem, int err, const char *format, ...)
{
	va_list arguments;

	if (problem->text[0])
		return err;
	va_start(arguments, format);
	(void)vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return err;
}
