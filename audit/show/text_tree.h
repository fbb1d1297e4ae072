/* The tree of processes as text, each with the first of its files and hosts. */
#pragma once

#include <stdio.h>

#include "audit/show/story.h"

/* Commands are cut to about `width`. */
void text_tree_write(const struct story *story, size_t width, FILE *out);
