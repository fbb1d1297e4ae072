/* Compares the content of two open files. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

/* Compares the first `size` bytes, and reads no hole that both have. Their positions may move. */
bool files_have_same_bytes(struct host_fd left, struct host_fd right, uint64_t size);
