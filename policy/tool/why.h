/* The questions that `cordon why` answers. */
#pragma once

#include "cli/setup.h"

enum {
	WHY_ALLOWED = 0,
	WHY_DENIED = 1,
};

/* Each prints its answer, and returns the exit status. */
int why_read(const struct policy *policy, const struct setup *setup, const char *path);
int why_net(const struct policy *policy, const struct setup *setup, const char *destination);

/* Prints one line that starts with the verdict, and returns that. */
__attribute__((format(printf, 2, 3))) int why_answer(int verdict, const char *format, ...);
