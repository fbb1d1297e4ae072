/* Compares what files hold. */
#pragma once

#include "review/merged.h"

/* Compares the first `size` bytes, and reads no hole that both have. Their positions may move. */
bool content_same_bytes(struct host_fd left, struct host_fd right, uint64_t size);

/* Two regular files or two links. What cannot be read counts as different. */
bool content_equal(struct merged_tree *merged, const struct merged_file *left,
		   const struct merged_file *right);

/* Whether `whole` is `start` and perhaps more. */
bool content_extends(struct merged_tree *merged, const struct merged_file *whole,
		     const struct merged_file *start);
