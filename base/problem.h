/* Why something failed and what to do about it, written where the context is known. */
#pragma once

/* One line, not yet escaped. Starts zeroed. */
struct problem {
	char text[8192];
};

/* Returns `err`. The first problem is the cause of any others, so later ones do not replace it. */
__attribute__((format(printf, 3, 4))) int problem_set(struct problem *problem, int err,
						      const char *format, ...);
