/*
 * Finds the names in a `.env` file. The format has no standard, and no library reads all of its
 * dialects. What is a name to one of them may be part of a value, and so a secret, to another:
 *
 *     KEY='first\'
 *     second=line'
 *
 * Node and the shells end that value on the first line, and python-dotenv on the second. So this
 * reads only as far as Node, the dotenv package, python-dotenv, Compose and the shells leave no
 * doubt where each value ends.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	DOTENV_LONGEST_NAME = 127
};

struct dotenv_variable {
	char name[DOTENV_LONGEST_NAME + 1];
	bool is_exported;
	bool is_empty;
};

typedef void dotenv_visitor(void *self, const struct dotenv_variable *variable);

/* Visits the variables in order. Returns the number of the first line that is in doubt, or 0. */
size_t dotenv_parse(const char *content, size_t size, dotenv_visitor *visit, void *self);
