/* Compares what files hold. */
#pragma once

#include "review/merged.h"

/* Two regular files or two links. What cannot be read counts as different. */
bool content_equal(struct merged_tree *merged, const struct merged_file *left,
		   const struct merged_file *right);

/* Whether `whole` is `start` and perhaps more. */
bool content_extends(struct merged_tree *merged, const struct merged_file *whole,
		     const struct merged_file *start);
