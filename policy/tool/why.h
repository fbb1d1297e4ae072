/* The questions that `cordon why` answers. */
#pragma once

#include "policy/resolve/resolve.h"

enum {
	WHY_ALLOWED = 0,
	WHY_DENIED = 1,
};

struct answer {
	int status; /* one of those, or STATUS_FAILED */
	char text[8192];
};

struct answer why_read(const struct policy *policy, const struct resolved_policy *resolved,
		       const char *path);
struct answer why_exec(const struct policy *policy, const struct resolved_policy *resolved,
		       const char *program);
struct answer why_net(const struct policy *policy, const struct resolved_policy *resolved,
		      const char *destination);

__attribute__((format(printf, 2, 3))) struct answer why_answer(int status, const char *format, ...);
