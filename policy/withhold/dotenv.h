/* The stand-ins of --dotenv: what guests read in place of a withheld file of variables. */
#pragma once

#include "base/text.h"
#include "base/wire.h"

enum dotenv_mode {
	DOTENV_DENY,
	DOTENV_EMPTY,
	DOTENV_MASKED,
	DOTENV_FILE,
};

enum {
	DOTENV_MOST_BYTES = 1 << 20
};

/* Zeroed, it gives no stand-in. */
struct dotenv {
	enum dotenv_mode mode;
	char *content; /* of DOTENV_FILE */
	size_t size;
};

/* `value` is that of the option, or NULL. */
enum dotenv_mode dotenv_mode_of(const char *value);

/* Appends the stand-in for a file that has this content. */
void dotenv_stand_in(const struct dotenv *dotenv, const char *content, size_t size,
		     struct wire_writer *out);

/*
 * Appends the masked form, which is made from the variables' names, and from whether each is empty
 * and exported. Returns the number of the line at which it had to give up, or 0.
 */
size_t dotenv_mask(const char *content, size_t size, struct wire_writer *out);
